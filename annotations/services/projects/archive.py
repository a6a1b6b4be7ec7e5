"""A project as one zip, which any installation of this or a later release can open.

It holds `manifest.json`, a JSON Lines file for each table, every version of every source byte for
byte, and the trained models. Rows are renumbered on the way in.
"""

import io
import re
import uuid
import zlib
from bisect import bisect_right
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import orjson
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import BinaryField, Field, Model

from annotations import models
from annotations.models import Batch, Entity, Job, Mention, ModelVersion, Project, Role
from annotations.models.projects import ARRIVING
from annotations.services.accounts import access
from annotations.services.database import bulk, project_tables
from annotations.services.database.project_tables import Table
from annotations.services.jobs import jobs
from annotations.services.projects import projects
from linking.errors import DelicateError
from linking.progress import Progress, silent
from linking.sequences import chunks

FORMAT = 1
ROWS_AT_ONCE = 500
# Derived data, work in progress, and what only means something beside this server's accounts.
LEFT_OUT = (
    models.Suggestion,
    models.Tally,
    Job,
    models.JobFile,
    models.Invitation,
    models.Membership,
)
AFRESH: dict[Table, dict[str, Any]] = {
    Project: {"followed_batch": 0, "basis": "", "open_reconciliation": False},
    Mention: {"stale": 1, "suggested": "", "probability": 0},
    Entity: {"candidates": [], "candidates_stale": True},
    # Its name may be that of a file here, which belongs to another project.
    ModelVersion: {"file": ""},
}
# Columns in which a register entry without a QID is named by its row number.
ENTITY_KEYS = ("rejected", "shown", "correspondents", "first_answer", "second_answer")


def _tables() -> list[Table]:
    """The register comes early, since other rows name its entries."""
    kept = [table for table in project_tables.tables() if table not in LEFT_OUT]
    return sorted(kept, key=lambda table: (table is not Project, table is not Entity))


def _member(table: Table) -> str:
    return f"tables/{table._meta.model_name}.jsonl"


def _blob(field: "Field[Any, Any]", pk: int) -> str:
    return f"files/{field.model._meta.model_name}/{pk}.{field.name}"


def write(project: Project, out: IO[bytes], progress: Progress = silent) -> None:
    with project_tables.snapshot(), ZipFile(out, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        members = project.memberships.order_by("pk").values_list("user__username", "role")
        manifest = {"archive": "delicate-project", "format": FORMAT, "members": list(members)}
        archive.writestr("manifest.json", orjson.dumps(manifest))
        for done, table in enumerate(tables := _tables()):
            progress("Writing the archive", done, len(tables))
            _write_table(archive, table, project)
        for version in project.model_versions.exclude(file=""):
            if version.path.exists():
                archive.write(version.path, f"models/{version.file}")


def _write_table(archive: ZipFile, table: Table, project: Project) -> None:
    rows = project_tables.rows(table, project)
    columns = []
    for field in table._meta.concrete_fields:
        if isinstance(field, BinaryField):
            for pk, content in rows.values_list("pk", field.name).iterator(20):
                archive.writestr(_blob(field, pk), bytes(content or b""))
        else:
            columns.append(
                f"{field.name}__username" if field.related_model is User else field.attname
            )
    with archive.open(_member(table), "w", force_zip64=True) as lines:
        for row in rows.values(*columns).iterator(200):
            lines.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def request(user: User | None, project: Project) -> Job:
    access.require(user, project, Role.LEAD)
    return jobs.enqueue("archive", project, user)


def run_job(job: Job, progress: Progress) -> None:
    assert job.project
    write(job.project, out := io.BytesIO(), progress)
    with transaction.atomic():
        job.project.jobs.filter(kind="archive", pk__lt=job.pk).delete()
        job.files.all().delete()
        job.files.create(name=f"{job.project.slug}.delicate.zip", content=out.getvalue())


def newest(project: Project) -> Job | None:
    return project.jobs.filter(kind="archive", status=Job.Status.DONE).first()


def read(
    path: Path, name: str = "", same_people: bool = False, progress: Progress = silent
) -> Project:
    """Make a new project from an archive, whole or not at all.

    With `same_people`, accounts that have the members' user names take their places.
    """
    try:
        with ZipFile(path) as archive:
            manifest = orjson.loads(archive.read("manifest.json"))
            if manifest["archive"] != "delicate-project":
                raise KeyError("archive")
            if manifest["format"] > FORMAT:
                raise DelicateError(f"{path}: a later release made this archive. Upgrade first.")
            return _Reader(archive, manifest["members"], name, same_people).read(progress)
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
            project_tables.delete(None, project)
            raise

    def _rows(self, progress: Progress) -> None:
        for done, table in enumerate(tables := _tables()[1:]):
            progress("Reading the archive", done, len(tables))
            with self.archive.open(_member(table)) as lines:
                size = 20 if table is models.DocumentVersion else ROWS_AT_ONCE
                while rows := [orjson.loads(line) for line in islice(lines, size)]:
                    made = table._base_manager.bulk_create([self._row(table, r) for r in rows])
                    self.numbers[table] |= {r["id"]: m.pk for r, m in zip(rows, made, strict=True)}
            self.finished.add(table)

    def _project(self) -> Project:
        row = orjson.loads(self.archive.read(_member(Project)))
        project = self._row(Project, row)
        assert isinstance(project, Project)
        project.name, project.slug = self.name or project.name, f"{ARRIVING}{uuid.uuid4().hex}"
        project.epoch = uuid.uuid4()
        projects.free_slug(project.name)
        project.former_members += [m for m in self.members if m not in project.former_members]
        project.save()
        self.later.clear()  # It dates from today, by which an abandoned import is known.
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
        for field in table._meta.concrete_fields:
            value = row.get(field.attname)
            if field.primary_key:
                continue
            if isinstance(field, BinaryField):
                value = self.archive.read(_blob(field, row["id"]))
            elif field.related_model is User:
                value = self.users.get(row[f"{field.name}__username"])
            elif value is None:
                pass
            elif field.related_model in self.finished:
                value = self.numbers[field.related_model][value]
            elif field.is_relation or getattr(field, "auto_now_add", False):
                self.later[field].append((row["id"], value))
                continue
            else:
                value = self._rekey(value) if field.name in ENTITY_KEYS else field.to_python(value)
            values[field.attname] = value
        return table(**values | AFRESH.get(table, {}))

    def _rekey(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._rekey(item) for item in value]
        if isinstance(value, str) and re.fullmatch("E[0-9]+", value):
            return Entity.key_of(self.numbers[Entity].get(int(value[1:]), 0), "")
        return value

    def _fill_in(self) -> None:
        for field, pairs in self.later.items():
            own, targets = self.numbers[field.model], self.numbers.get(field.related_model)  # type: ignore[arg-type]
            for some in chunks(pairs, ROWS_AT_ONCE):
                bulk.update([field], ((own[pk], [targets[v] if targets else v]) for pk, v in some))

    def _models(self, project: Project) -> None:
        batches, present = list(self.numbers[Batch]), set(self.archive.namelist())
        for line in self.archive.read(_member(ModelVersion)).splitlines():
            row = orjson.loads(line)
            version = project.model_versions.get(pk=self.numbers[ModelVersion][row["id"]])
            seen = bisect_right(batches, version.batch)
            version.batch = self.numbers[Batch][batches[seen - 1]] if seen else 0
            if (member := f"models/{row['file']}") in present:
                version.file = f"{uuid.uuid4().hex}.npz"
                version.path.parent.mkdir(exist_ok=True)
                version.path.write_bytes(self.archive.read(member))
            version.active = version.active and bool(version.file)
            version.save()
