from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.management import base
from annotations.services.projects import backup


class Command(base.Command):
    help = "Put a backup in the place of everything. What it replaces is backed up first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        kept = backup.restore(options["file"])
        base.migrate()
        backup.tell_workers()
        self.say(
            f"Restored {options['file']}." + (f" What it replaced is in {kept}." if kept else "")
        )
