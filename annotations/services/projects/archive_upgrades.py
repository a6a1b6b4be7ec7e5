"""Bringing an older archive up to date.

The chain of upgrades is the database's own. The archive's rows go into a scratch database as it was
at the archive's migration, which is migrated and archived again. So a change to the models is
written once, and an archive cannot come out otherwise than a database does.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import orjson
from django.apps.registry import Apps
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField, Model
from django.db.utils import ConnectionHandler
from django.test import override_settings
from django.utils import timezone

from annotations.models import Project
from annotations.services.database.project_tables import Table
from annotations.services.projects import archive
from annotations.services.projects.scratch import scratch_folder
from linking.errors import DelicateError
from linking.progress import Progress

# What the manifest of format 1 left unsaid.
FORMAT_1 = {
    "migration": "0002_group_index_with_names",
    "tables": "project entity identifier document documentversion mention batch decision "
    "entitychange entitychange_identifiers sample opinion reading modelversion exportedfile schema",
}


@contextmanager
def opened(path: Path, progress: Progress) -> Iterator[tuple[ZipFile, list[list[str]]]]:
    """An archive in the present format, and its members as [username, role]."""
    with ZipFile(path) as given:
        manifest = FORMAT_1 | orjson.loads(given.read("manifest.json"))
        if manifest["archive"] != "delicate-project":
            raise KeyError("archive")
        migration = manifest["migration"]
        known = ("annotations", migration) in MigrationLoader(None).disk_migrations
        if manifest["format"] > archive.FORMAT or not known:
            raise DelicateError(f"{path}: a later release made this archive. Upgrade first.")
        if (manifest["format"], migration) == (archive.FORMAT, archive.last_migration()):
            yield given, manifest["members"]
            return
        progress("Upgrading the archive", 0, 0)
        with scratch_folder(settings.DELICATE_HOME) as folder:
            with _installation_in(folder), (folder / "upgraded.zip").open("wb") as out:
                _load(given, manifest["tables"].split(), _migrate(migration))
                _migrate(archive.last_migration())
                [project] = Project.objects.all()
                archive.write(project, out)
            with ZipFile(folder / "upgraded.zip") as upgraded:
                yield upgraded, manifest["members"]


@contextmanager
def _installation_in(home: Path) -> Iterator[None]:
    """Stand in for the default database and the home, which are what migrations work on."""
    database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": home / "scratch.sqlite3",
        "OPTIONS": {"timeout": 5, "init_command": "PRAGMA synchronous=OFF"},
    }
    real = connections[DEFAULT_DB_ALIAS]
    scratch = ConnectionHandler({DEFAULT_DB_ALIAS: database})[DEFAULT_DB_ALIAS]
    connections[DEFAULT_DB_ALIAS] = scratch
    try:
        with closing(scratch), override_settings(DELICATE_HOME=home):
            yield
    finally:
        connections[DEFAULT_DB_ALIAS] = real


def _migrate(name: str) -> Apps:
    executor = MigrationExecutor(connection)
    targets = [*executor.loader.graph.leaf_nodes("auth"), ("annotations", name)]
    return executor.migrate(targets).apps


@transaction.atomic
def _load(given: ZipFile, tables: list[str], apps: Apps) -> None:
    """Store the rows under their own numbers, through the models of their time."""
    users: dict[str, int] = {}
    for table in (apps.all_models["annotations"][name] for name in tables):
        for field in table._meta.concrete_fields:
            field.auto_now_add = False  # type: ignore[attr-defined]
        with given.open(archive.table_member(table)) as lines:
            rows = (_row(given, table, orjson.loads(line), users) for line in lines)
            while some := list(islice(rows, 100)):
                table._base_manager.bulk_create(some)
    user = apps.get_model("auth", "User")
    user.objects.bulk_create(user(pk=pk, username=name) for name, pk in users.items())


def _row(given: ZipFile, table: Table, row: dict[str, Any], users: dict[str, int]) -> Model:
    values: dict[str, Any] = {}
    for field in table._meta.concrete_fields:
        if isinstance(field, BinaryField):
            values[field.attname] = archive.read_blob(given, field, row["id"])
        elif name := row.get(f"{field.name}__username"):
            values[field.attname] = users.setdefault(name, len(users) + 1)
        elif field.attname in row:
            values[field.attname] = row[field.attname]
    if table._meta.model_name == "project":
        values |= {"slug": "project", "created_at": timezone.now()}
    if table._meta.model_name == "modelversion" and hasattr(table, "file"):
        values["file"] = _unpack_model(given, row)
    return table(**values)


def _unpack_model(given: ZipFile, row: dict[str, Any]) -> str:
    """Format 1 kept a model under the name of its file, which is not to be trusted as a path."""
    member = archive.model_member(row["id"])
    stored = f"models/{row['file']}" if "file" in row else member
    if stored not in given.namelist():
        return ""
    file = Path(settings.DELICATE_HOME, member)
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(given.read(stored))
    return file.name
