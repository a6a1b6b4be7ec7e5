"""Making a project from an archive. Rows are renumbered on the way in."""

import re
import uuid
import zlib
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import orjson
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import BinaryField, Field, Model

from annotations.models import Entity, ModelVersion, Project
from annotations.models.projects import ARRIVING
from annotations.models.shared import ModelFile
from annotations.services.database import bulk, project_tables
from annotations.services.database.project_tables import Table
from annotations.services.projects import archive_upgrades, projects
from annotations.services.projects.archive import fields, model_member, read_blob, table_member
from annotations.services.projects.archive_fields import ARCHIVED, ENTITY_KEYS, ROW_NUMBERS
from linking.errors import DelicateError
from linking.progress import Progress, silent
from linking.sequences import chunks

ROWS_AT_ONCE = 500


def read(
    path: Path, name: str = "", same_people: bool = False, progress: Progress = silent
) -> Project:
    """Make a new project from an archive, whole or not at all.

    With `same_people`, accounts that have the members' user names take their places.
    """
    try:
        with archive_upgrades.opened(path, progress) as (archive, members):
            return _Reader(archive, members, name, same_people).read(progress)
    except (
        *(BadZipFile, zlib.error, KeyError, TypeError, ValueError),
        *(ValidationError, IntegrityError),
    ) as error:
        raise DelicateError(
            f"{path}: not a project archive, or a damaged one ({error})."
        ) from error


class _Reader:
    def __init__(self, archive: ZipFile, members: list[list[str]], name: str, same_people: bool):
        self.archive, self.members, self.name = archive, members, name
        self.users = dict(User.objects.values_list("username", "pk")) if same_people else {}
        self.numbers: dict[Table, dict[int, int]] = defaultdict(dict)
        self.finished: set[Table] = set()
        # Keys to rows still to come, and times that an insert would overwrite with the present.
        self.later: dict[Field[Any, Any], list[tuple[int, Any]]] = defaultdict(list)

    def read(self, progress: Progress) -> Project:
        """In many transactions, so that other projects' editors can save meanwhile."""
        project = self._project()
        try:
            self._rows(progress)
            self._fill_in()
            self._models(project)
            return self._publish(project)
        except BaseException:
            project_tables.delete(project)
            raise

    def _rows(self, progress: Progress) -> None:
        for done, table in enumerate(tables := list(ARCHIVED)[1:]):
            progress("Reading the archive", done, len(tables))
            with self.archive.open(table_member(table)) as lines:
                size = (
                    20 if any(isinstance(f, BinaryField) for f in fields(table)) else ROWS_AT_ONCE
                )
                while rows := [orjson.loads(line) for line in islice(lines, size)]:
                    made = table._base_manager.bulk_create([self._row(table, r) for r in rows])
                    self.numbers[table] |= {r["id"]: m.pk for r, m in zip(rows, made, strict=True)}
            self.finished.add(table)

    def _project(self) -> Project:
        row = orjson.loads(self.archive.read(table_member(Project)))
        project = self._row(Project, row)
        assert isinstance(project, Project)
        project.name, project.slug = self.name or project.name, f"{ARRIVING}{uuid.uuid4().hex}"
        projects.free_slug(project.name)
        project.former_members += [m for m in self.members if m not in project.former_members]
        project.save()
        self.numbers[Project][row["id"]] = project.pk
        self.finished.add(Project)
        return project

    @transaction.atomic
    def _publish(self, project: Project) -> Project:
        projects.establish(None, project)
        for username, role in self.members:
            if username in self.users:
                project.memberships.get_or_create(
                    user_id=self.users[username], defaults={"role": role}
                )
        return project

    def _row(self, table: Table, row: dict[str, Any]) -> Model:
        values: dict[str, Any] = {}
        for field in fields(table):
            value = row.get(field.attname)
            if isinstance(field, BinaryField):
                value = read_blob(self.archive, field, row["id"])
            elif field.related_model is User:
                value = self.users.get(row[f"{field.name}__username"])
            elif value is None:
                pass
            elif counted := ROW_NUMBERS.get((table, field.name)):
                value = max(
                    (n for old, n in self.numbers[counted].items() if old <= value), default=0
                )
            elif field.related_model in self.finished:
                value = self.numbers[field.related_model][value]
            elif field.is_relation or getattr(field, "auto_now_add", False):
                self.later[field].append((row["id"], value))
                continue
            elif field.name not in ENTITY_KEYS.get(table, ()):
                value = field.to_python(value)
            elif Entity in self.finished:
                value = self._rekey(value)
            elif value:
                self.later[field].append((row["id"], value))
            values[field.attname] = value
        return table(**values)

    def _rekey(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._rekey(item) for item in value]
        if isinstance(value, str) and re.fullmatch("E[0-9]+", value):
            return Entity.key_of(self.numbers[Entity].get(int(value[1:]), 0), "")
        return value

    def _fill_in(self) -> None:
        for field, pairs in self.later.items():
            own, target = self.numbers[field.model], field.related_model
            renumber = self.numbers[target].__getitem__ if isinstance(target, type) else self._rekey
            for some in chunks(pairs, ROWS_AT_ONCE):
                bulk.update([field], ((own[pk], [renumber(value)]) for pk, value in some))

    def _models(self, project: Project) -> None:
        present = set(self.archive.namelist())
        for archived, pk in self.numbers[ModelVersion].items():
            version = project.model_versions.get(pk=pk)
            if (member := model_member(archived)) in present:
                version.file = f"{uuid.uuid4().hex}.npz"
                version.path.parent.mkdir(exist_ok=True)
                version.path.write_bytes(self.archive.read(member))
            version.active = version.active and bool(version.file)
            version.save()
            ModelFile.keep(version)
