"""Writing a project out: into a folder, or as a zip to download."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from shutil import copymode

from django.contrib.auth.models import User
from django.db.models import F, Q

from annotations.formats.core.records import Format
from annotations.formats.tables import corpus as corpus_format
from annotations.formats.tables import eneide
from annotations.models import ExportedFile, Job, JobFile, Origin, Project, Role, State
from annotations.models.mentions import UNDECIDED
from annotations.services.accounts import access
from annotations.services.documents import documents
from annotations.services.exports.catalogue import Catalogue, register_file
from annotations.services.exports.edition_files import EditionFiles, Output
from annotations.services.imports.identities import REGISTER_FILE
from annotations.services.jobs import jobs, kinds
from annotations.services.suggestions import corpus
from linking import records
from linking.errors import DelicateError
from linking.files import replacing
from linking.progress import Progress, silent

EDITIONS: dict[str, Format] = {"tei": "tei", "rdfa": "html"}
FORMATS = {
    "tei": "TEI",
    "rdfa": "HTML with RDFa",
    "csv": "CSV",
    "register": "Register",
    "corpus": "Corpus",
}


@dataclass
class Result:
    files: int = 0
    changed: int = 0
    """How many differ from the files that were imported."""
    problems: list[str] = field(default_factory=list)
    """The files and links that were not written, each with the reason."""


def outputs(
    project: Project,
    format: str,
    result: Result,
    length_filter: bool = False,
    progress: Progress = silent,
) -> Iterator[Output]:
    """Each file of an export. `result` is filled in on the way."""
    check_format(format)
    found: Iterable[Output]
    if format in EDITIONS:
        found = EditionFiles(project, EDITIONS[format], progress)
    elif format == "csv":
        found = _tables(project)
    elif format == "register":
        found = [Output(REGISTER_FILE, register_file(None, project))]
    else:
        files = corpus_format.files(corpus.decided_documents(project), length_filter)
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


def _tables(project: Project) -> Iterator[Output]:
    found = project.documents.filter(current__length__gt=0).order_by("path")
    rows = found.values_list("path", "current__text", "date", "date_end", "title")
    texts = (
        records.Document(path, text, (), start, end, title)
        for path, text, start, end, title in rows.iterator(100)
    )
    yield Output("paragraphs.csv", eneide.write_paragraphs(texts))
    yield Output("annotations.csv", eneide.write_annotations(_annotations(project)))


def _annotations(project: Project) -> Iterator[eneide.Annotation]:
    catalogue = Catalogue(project)
    proposal = Q(origin=Origin.DETECTOR, state__in=UNDECIDED)
    mentions = project.mentions.exclude(proposal | Q(state=State.NOT_NAME))
    rows = mentions.order_by("document__path", "start", F("end").desc()).values_list(
        "document__path", "start", "end", "surface", "type", "state", "status", "entity"
    )
    for path, start, end, surface, type, state, status, pk in list(rows):
        identifier = entity_id = ""
        if pk:
            entity = catalogue.entities.get(pk) or project.entities.get(pk=pk)
            identifier, entity_id = entity.qid or records.NIL, catalogue.id_of(entity)
        elif state == State.NIL:
            identifier = records.NIL
        else:
            status = "open" if state in UNDECIDED else state
        yield eneide.Annotation(path, start, end, surface, type, identifier, status, entity_id)


def _receipt(project: Project, output: Output) -> ExportedFile:
    digest = documents.digest(output.data)
    return ExportedFile(
        project=project, path=output.path, sha256=digest, converted=output.converted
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
    folder.mkdir(parents=True, exist_ok=True)
    root, result = folder.resolve(), Result()
    ours = set(ExportedFile.objects.filter(project=project).values_list("path", "sha256"))
    receipts = []
    try:
        for output in outputs(project, format, result, length_filter, progress):
            try:
                _write(root, output, ours)
                receipts.append(_receipt(project, output))
            except (OSError, DelicateError) as error:
                result.files -= 1
                result.changed -= output.changed
                cause = f"{error.strerror}." if isinstance(error, OSError) else error
                result.problems.append(f"{folder / output.path}: {cause}")
    finally:
        ExportedFile.objects.bulk_create(receipts, ignore_conflicts=True)
    return result


def _write(root: Path, output: Output, ours: set[tuple[str, str]]) -> None:
    target = (root / output.path).resolve()
    if not target.is_relative_to(root):
        raise DelicateError("not written, since a link there leads out of the folder.")
    there = target.read_bytes() if target.exists() else None
    if there == output.data:
        return
    known = (
        there is None or there == output.source or (output.path, documents.digest(there)) in ours
    )
    if not known:
        raise DelicateError(
            "not overwritten, since it has changed since it was imported. Import it first."
            if output.source is not None
            else "not overwritten, since it is not as an export of this project left it. "
            "Import it first if it holds your changes, then move it away."
        )
    with replacing(target) as draft:
        draft.write_bytes(output.data)
        if there is not None:
            copymode(target, draft)


def zipped(project: Project, found: Iterable[Output]) -> bytes:
    buffer, receipts = io.BytesIO(), []
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for output in found:
            archive.writestr(output.path, output.data)
            archive.filelist[-1].external_attr = 0o100644 << 16
            receipts.append(_receipt(project, output))
    ExportedFile.objects.bulk_create(receipts, ignore_conflicts=True)
    return buffer.getvalue()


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
    if format == "register":
        keep_files(job, {REGISTER_FILE: next(found).data})
    else:
        keep_files(job, {zip_name(job): zipped(job.project, found)})
    job.result = asdict(result)


def zip_name(job: Job) -> str:
    assert job.project
    return f"{job.project.slug}-{job.arguments['format']}.zip"


def keep_files(job: Job, files: dict[str, bytes]) -> None:
    """They take the place of the last download of their kind, which can always be made again."""
    earlier = {"job__project": job.project, "job__arguments__format": job.arguments["format"]}
    JobFile.objects.filter(job__kind=job.kind, job__lte=job, **earlier).delete()
    for name, content in files.items():
        JobFile.objects.create(job=job, name=name, content=content)
