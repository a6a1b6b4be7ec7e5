"""A copy of the whole installation, taken and put back while it runs.

The knowledge base is left out: it is large, and can be built again.
"""

import os
import shutil
import sqlite3
import subprocess
import uuid
import zlib
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import orjson
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from annotations.models import Project
from annotations.services.projects.scratch import scratch_folder
from linking.errors import DelicateError

FORMAT = 1


def write(out: Path) -> None:
    if out.exists():
        raise DelicateError(f"{out}: there is already a file of that name.")
    manifest = {
        "archive": "delicate-backup",
        "format": FORMAT,
        "database": connection.vendor,
        "migrations": sorted(MigrationLoader(connection).applied_migrations),
    }
    with scratch_folder(out.parent) as folder:
        dump, draft = folder / "database", folder / "backup.zip"
        if connection.vendor == "sqlite":
            _copy_sqlite(connection.settings_dict["NAME"], dump)
        else:
            _postgres("pg_dump", "--no-owner", "--no-privileges", "--file", str(dump))
        draft.touch(mode=0o600)
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("manifest.json", orjson.dumps(manifest))
            archive.write(dump, "database")
            # After the database, so that every model that it names is here.
            for file in sorted((settings.DELICATE_HOME / "models").glob("*.npz")):
                archive.write(file, f"models/{file.name}")
        draft.replace(out)


def restore(path: Path) -> Path | None:
    """Replace everything, in one transaction. Returns a backup of what was there, if one is had."""
    home = settings.DELICATE_HOME
    with scratch_folder(home) as folder:
        _unpack(path, folder)
        kept = _keep_present_state()
        if (folder / "models").is_dir():
            shutil.copytree(folder / "models", home / "models", dirs_exist_ok=True)
        dump = folder / "database"
        if connection.vendor == "sqlite":
            _copy_sqlite(dump, connection.settings_dict["NAME"])
        else:
            tables = map(connection.ops.quote_name, connection.introspection.table_names())
            drop = f"DROP TABLE {', '.join(tables)} CASCADE"
            one_go = ["--no-psqlrc", "--single-transaction", "--set", "ON_ERROR_STOP=1"]
            _postgres("psql", *one_go, "--command", drop, "--file", str(dump))
    return kept


def tell_workers() -> None:
    """What they remember of each project's decisions may no longer be so."""
    Project.objects.update(epoch=uuid.uuid4())


def _keep_present_state() -> Path | None:
    if not Project.objects.exists():
        return None
    kept = (
        settings.DELICATE_HOME / "backups" / f"before-restore-{timezone.now():%Y%m%d-%H%M%S-%f}.zip"
    )
    write(kept)
    return Path(kept)


def _unpack(path: Path, folder: Path) -> None:
    try:
        with ZipFile(path) as archive:
            manifest = orjson.loads(archive.read("manifest.json"))
            if manifest["archive"] != "delicate-backup":
                raise KeyError("it is a project archive; use import_project")
            known = MigrationLoader(None).disk_migrations
            if manifest["format"] > FORMAT or any(
                tuple(m) not in known for m in manifest["migrations"]
            ):
                raise DelicateError(f"{path}: a later release made this backup. Upgrade first.")
            if manifest["database"] != connection.vendor:
                raise DelicateError(
                    f"{path}: this is a backup of {manifest['database']}. To change database, "
                    "move each project with export_project and import_project."
                )
            archive.getinfo("database")
            archive.extractall(folder)
    except (BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise DelicateError(f"{path}: not a backup, or a damaged one ({error}).") from error


def _copy_sqlite(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def _postgres(program: str, *arguments: str) -> None:
    if not shutil.which(program):
        raise DelicateError(f"{program} is needed: install PostgreSQL's client programs.")
    client, variables = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    *server, database = client[1:]
    done = subprocess.run(
        [program, *server, *arguments, "--dbname", database],
        env=os.environ | (variables or {}),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise DelicateError(f"{program} failed: {done.stderr.strip()}")
