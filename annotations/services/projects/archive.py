"""A project as one zip, which any installation of this or a later release can open.

It holds `manifest.json`, a JSON Lines file for each table, every version of every source byte for
byte, and the trained models. The manifest names the migration that its tables follow.
"""

import io
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import orjson
from django.contrib.auth.models import User
from django.db import transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField, Field

from annotations.models import Job, Project, Role
from annotations.services.accounts import access
from annotations.services.database import project_tables
from annotations.services.database.project_tables import Table
from annotations.services.facsimiles import uploads
from annotations.services.jobs import jobs, kinds
from annotations.services.projects.archive_fields import ARCHIVED
from linking.errors import DelicateError
from linking.progress import Progress, silent

FORMAT = 2
# A download is held in memory, and then in one row of the database.
MAX_IMAGE_BYTES = 400 * 2**20


def last_migration() -> str:
    return MigrationLoader(None).graph.leaf_nodes("annotations")[0][1]


def fields(table: Table) -> list["Field[Any, Any]"]:
    return [field for field in table._meta.concrete_fields if field.name in ARCHIVED[table]]


def table_member(table: Table) -> str:
    return f"tables/{table._meta.model_name}.jsonl"


def _blob_member(field: "Field[Any, Any]", pk: int) -> str:
    return f"files/{field.model._meta.model_name}/{pk}.{field.name}"


def read_blob(archive: ZipFile, field: "Field[Any, Any]", pk: int) -> bytes | None:
    member = _blob_member(field, pk)
    return None if field.null and member not in archive.NameToInfo else archive.read(member)


def model_member(pk: int) -> str:
    return f"models/{pk:d}.npz"


def write(project: Project, out: IO[bytes], progress: Progress = silent) -> None:
    with project_tables.snapshot(), ZipFile(out, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        members = project.memberships.order_by("pk").values_list("user__username", "role")
        manifest = {
            "archive": "delicate-project",
            "format": FORMAT,
            "migration": last_migration(),
            "tables": " ".join(str(table._meta.model_name) for table in ARCHIVED),
            "members": list(members),
        }
        archive.writestr("manifest.json", orjson.dumps(manifest))
        for done, table in enumerate(ARCHIVED):
            progress("Writing the archive", done, len(ARCHIVED))
            _write_table(archive, table, project)
        for version in project.model_versions.exclude(file=""):
            if version.path.exists():
                archive.write(version.path, model_member(version.pk))


def _write_table(archive: ZipFile, table: Table, project: Project) -> None:
    rows = project_tables.rows(table, project)
    columns = ["id"]
    for field in fields(table):
        if isinstance(field, BinaryField):
            for pk, content in rows.values_list("pk", field.name).iterator(10):
                if content is not None:
                    archive.writestr(_blob_member(field, pk), bytes(content))
        else:
            columns.append(
                f"{field.name}__username" if field.related_model is User else field.attname
            )
    with archive.open(table_member(table), "w", force_zip64=True) as lines:
        for row in rows.values(*columns).iterator(200):
            lines.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def request(user: User | None, project: Project) -> Job:
    access.require(user, project, Role.LEAD)
    if uploads.totals(project)["size"] > MAX_IMAGE_BYTES:
        raise DelicateError(
            f"With over {MAX_IMAGE_BYTES >> 20} MB of images, an archive is too large to download. "
            "Ask the operator to run export_project."
        )
    return jobs.enqueue(kinds.Archive(), project, user)


@jobs.handles(kinds.Archive)
def run_job(job: Job, _: kinds.Archive, progress: Progress) -> None:
    assert job.project
    write(job.project, out := io.BytesIO(), progress)
    with transaction.atomic():
        job.project.jobs.filter(kind=kinds.Archive.name, pk__lt=job.pk).delete()
        job.files.all().delete()
        job.files.create(name=f"{job.project.slug}.delicate.zip", content=out.getvalue())


def newest(project: Project) -> Job | None:
    return project.jobs.filter(kind=kinds.Archive.name, status=Job.Status.DONE).first()
