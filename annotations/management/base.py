"""What every command does before and around its own work."""

from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock
from tqdm import tqdm

from annotations.errors import explain
from annotations.services.knowledge import sharing


def migrate() -> None:
    """Create the database, or bring it up to this release."""
    with FileLock(settings.DELICATE_HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)


class Command(BaseCommand):
    """Prepares the database, offers a progress bar, and turns failures into plain messages."""

    requires_system_checks: list[str] = []
    needs_database = True
    _bar: Any = None

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.needs_database:
                migrate()
                sharing.try_catch_up()
            return super().execute(*args, **options)
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None
        except Exception as error:
            if message := explain(error):
                raise CommandError(message) from error
            raise
        finally:
            self._close_bar()

    def progress(self, stage: str, done: int, total: int) -> None:
        """A linking.progress.Progress that draws on a terminal and nowhere else."""
        if self._bar is None or self._stage != stage:
            self._close_bar()
            self._stage: str = stage
            self._bar = tqdm(
                desc=stage, initial=done, disable=None, unit="", unit_scale=total > 9999
            )
        self._bar.total = total or None
        self._bar.update(done - self._bar.n)

    def say(self, message: str) -> None:
        self._close_bar()
        self.stdout.write(message)

    def warn(self, message: str) -> None:
        self._close_bar()
        self.stderr.write(f"Warning: {message}", style_func=self.style.WARNING)

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
