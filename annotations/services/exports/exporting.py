"""Writing a project out: into a folder, or as a zip to download."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from django.contrib.auth.models import User
from django.db.models import Count, Max

from annotations.formats.core.records import Format
from annotations.formats.encoding.profile import PROFILE_FILE, REGISTER_FILE, dump
from annotations.formats.tables import corpus as corpus_format
from annotations.models import ExportedFile, Job, JobFile, Project, Role
from annotations.services.accounts import access
from annotations.services.documents import documents
from annotations.services.exports import tables
from annotations.services.exports.catalogue import register_file
from annotations.services.exports.edition_files import EditionFiles, Output
from annotations.services.exports.folder import Folder
from annotations.services.imports import healing, profiles
from annotations.services.imports.import_report import Report
from annotations.services.jobs import jobs, kinds
from annotations.services.publishing import formats as publishing
from linking.errors import DelicateError
from linking.progress import Progress, silent

EDITIONS: dict[str, Format] = {"tei": "tei", "rdfa": "html"}
FORMATS = {
    "tei": "TEI",
    "rdfa": "HTML with RDFa",
    "csv": "CSV",
    "register": "Register",
    "corpus": "Corpus",
    "profile": "Encoding profile",
    **publishing.FORMATS,
}
BATCH_BYTES = 4 * 2**20


@dataclass
class Result:
    files: int = 0
    changed: int = 0
    """How many differ from the files that were imported."""
    removed: list[str] = field(default_factory=list)
    """Register files that an earlier export made for entries that are no longer wanted."""
    problems: list[str] = field(default_factory=list)
    """The files and links that were not written, each with the reason."""
    notes: list[str] = field(default_factory=list)
    """What the lead should know, though nothing failed."""


def outputs(
    project: Project,
    format: str,
    result: Result,
    length_filter: bool = False,
    progress: Progress = silent,
) -> Iterator[Output]:
    """Each file of an export. `result` is filled in on the way."""
    check_format(format)
    healing.heal(project, Report(), progress)
    found: Iterable[Output]
    if format in EDITIONS:
        found = EditionFiles(project, EDITIONS[format], progress)
    elif format == "csv":
        found = (Output(*file) for file in tables.files(project))
    elif format == "register":
        found = [Output(REGISTER_FILE, register_file(None, project))]
    elif format == "profile":
        found = [Output(PROFILE_FILE, dump(profiles.of(project)))]
    elif format in publishing.FORMATS:
        published = publishing.files(project, format, result.notes, progress)
        # As conversions, so that an import of their folder does not take them for documents.
        found = (Output(*file, converted=True) for file in published)
    else:
        files = corpus_format.files(tables.corpus_documents(project), length_filter)
        found = (Output(*file) for file in files)
    for output in found:
        result.files += 1
        result.changed += output.changed
        yield output
    if isinstance(found, EditionFiles):
        result.problems += found.problems


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise DelicateError(f"“{format}” is not one of the formats: {', '.join(FORMATS)}.")


def _receipt(project: Project, output: Output) -> ExportedFile:
    return ExportedFile(
        project=project,
        path=output.path,
        sha256=documents.digest(output.data),
        converted=output.converted,
        source_sha256=output.made_from,
    )


def _keep_receipts(project: Project, found: Iterable[Output]) -> None:
    """The same bytes may come of a later version of their source, so a receipt is renewed."""
    ExportedFile.objects.bulk_create(
        [_receipt(project, output) for output in found],
        update_conflicts=True,
        unique_fields=["project", "sha256", "path"],
        update_fields=["source_sha256"],
    )


def to_folder(
    user: User | None,
    project: Project,
    format: str,
    folder: Path,
    length_filter: bool = False,
    progress: Progress = silent,
) -> Result:
    """A file that is neither the imported one nor an export of this project is left as it is."""
    access.require(user, project, Role.LEAD)
    receipts = ExportedFile.objects.filter(project=project)
    target, result = Folder(folder, set(receipts.values_list("path", "sha256"))), Result()
    for some in _in_batches(outputs(project, format, result, length_filter, progress)):
        # Receipts come first, so that an export that is killed knows its files again.
        _keep_receipts(project, (output for output in some if output.is_new))
        for output in some:
            try:
                target.write(output.path, output.data, output.source, output.made_from)
            except (OSError, DelicateError) as error:
                result.files -= 1
                result.changed -= output.changed
                cause = f"{error.strerror}." if isinstance(error, OSError) else error
                result.problems.append(f"{folder / output.path}: {cause}")
    if format == "tei" and not result.problems:
        made = receipts.filter(source_sha256="").values_list("path", flat=True)
        result.removed = target.remove_unwritten(set(made))
    return result


def _in_batches(found: Iterator[Output]) -> Iterator[list[Output]]:
    batch, size = [], 0
    for output in found:
        batch.append(output)
        size += len(output.data) + 10_000
        if size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def zipped(project: Project, found: Iterable[Output]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for some in _in_batches(iter(found)):
            _keep_receipts(project, (output for output in some if output.is_new))
            for output in some:
                archive.writestr(output.path, output.data)
                archive.filelist[-1].external_attr = 0o100644 << 16
    return buffer.getvalue()


def prepare(project: Project, progress: Progress) -> str:
    """Bring the project into the state that is to be exported, and return its fingerprint."""
    healing.heal(project, Report(), progress)
    return fingerprint(project)


def fingerprint(project: Project) -> str:
    """Changes with anything that an export is made of."""
    state = [
        project.batches.aggregate(Max("pk"), Count("pk")),
        project.register_files.aggregate(Max("pk"), Count("pk")),
        list(
            project.documents.order_by("pk").values_list(
                "pk", "current", "title", "date", "date_end"
            )
        ),
        Project.objects.values_list("pointers", "write_resp", "write_cert").get(pk=project.pk),
        profiles.of(project),
    ]
    return documents.digest(repr(state).encode())


def start(user: User | None, project: Project, format: str, length_filter: bool = False) -> Job:
    """Queue an export. An edition goes out through the release check."""
    access.require(user, project, Role.LEAD)
    check_format(format)
    if format in EDITIONS:
        return jobs.enqueue(kinds.ReleaseCheck(format=format), project, user)
    return jobs.enqueue(kinds.Export(format=format, length_filter=length_filter), project, user)


@jobs.handles(kinds.Export)
def run_job(job: Job, given: kinds.Export, progress: Progress) -> None:
    assert job.project
    format, result = given.format, Result()
    found = outputs(job.project, format, result, given.length_filter, progress)
    state = prepare(job.project, progress)
    if format in ("register", "profile"):
        keep_files(job, {output.path: output.data for output in found})
    else:
        keep_files(job, {zip_name(job): zipped(job.project, found)})
    job.result = asdict(result) | {"fingerprint": state}


def zip_name(job: Job) -> str:
    assert job.project
    return f"{job.project.slug}-{job.arguments['format']}.zip"


def keep_files(job: Job, files: dict[str, bytes]) -> None:
    """They take the place of the last download of their kind, which can always be made again."""
    earlier = {"job__project": job.project, "job__arguments__format": job.arguments["format"]}
    JobFile.objects.filter(job__kind=job.kind, job__lte=job, **earlier).delete()
    for name, content in files.items():
        JobFile.objects.create(job=job, name=name, content=content)
