"""Importing files, folders, zips and tables. One that fails never stops the others."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from django.contrib.auth.models import User
from django.db.models import F, Max, Min
from django.utils import timezone

from annotations.formats import documents as formats
from annotations.formats import sources
from annotations.formats.core.records import FormatError, NotTei
from annotations.formats.documents import SUFFIXES
from annotations.formats.encoding import profile
from annotations.formats.sources import Source
from annotations.formats.tables import eneide
from annotations.models import ExportedFile, Job, JobFile, Project, Role
from annotations.services.accounts import access
from annotations.services.documents import documents, languages
from annotations.services.imports import (
    decision_rows,
    healing,
    import_rows,
    profiles,
    settling,
    storing,
)
from annotations.services.imports.import_report import Report
from annotations.services.imports.known_paths import KnownPaths
from annotations.services.imports.register_files import RegisterImport
from annotations.services.jobs import jobs, kinds
from annotations.services.jobs.jobs import Again
from annotations.services.knowledge import wikidata
from annotations.services.suggestions import freshness
from linking import tables
from linking.errors import DelicateError
from linking.progress import Progress, silent

MAX_UPLOAD_BYTES = 250 * 2**20
STEP_SECONDS = 3.0
READ = (*SUFFIXES, *tables.SUFFIXES, ".json", ".zip")
# One file cannot be cut into steps, so an upload that may hold a long one joins the long queue.
LONG_UPLOAD_BYTES = 2**20
# How long an import waits for the last file of its upload, if the server stops while storing them.
_UPLOAD_SECONDS = 600


def import_paths(
    user: User | None,
    project: Project,
    paths: Iterable[Path],
    replace: bool = False,
    progress: Progress = silent,
) -> Report:
    """`replace` lets a different text take the place of the document at its path."""
    access.require(user, project, Role.LEAD)
    found = [source for path in paths for source in sources.on_disk(path)]
    run = _Run(user, project, found, Report(), replace, False, progress)
    for index in range(len(run.sources)):
        progress("Importing", *run.position(index))
        run.take(index, progress)
    return run.finish()


def import_decisions(
    user: User | None,
    project: Project,
    source: Path | bytes,
    name: str = "",
    progress: Progress = silent,
    complete: bool = False,
) -> Report:
    """Take in annotation rows. Raises DelicateError when the file as a whole cannot be used."""
    access.require(user, project, Role.LEAD)
    report = Report()
    name = name or (source.name if isinstance(source, Path) else "annotations.csv")
    decision_rows.store_decisions(user, project, source, name, report, progress, complete)
    if isinstance(source, Path) and not report.warnings:
        _allow_overwriting(project, source)
    return report


def _allow_overwriting(project: Project, table: Path) -> None:
    """An exported table that was filled in and taken in whole holds nothing that we lack."""
    exported = ExportedFile.objects.filter(project=project, path=table.name)
    ours = {*eneide.ANNOTATION_COLUMNS, "status", "entity_id"}
    if exported.exists() and set(eneide.open_table(table).columns) <= ours:
        digest = documents.digest(table.read_bytes())
        ExportedFile.objects.get_or_create(project=project, path=table.name, sha256=digest)


def start(
    user: User | None, project: Project, files: Iterable[tuple[str, bytes]], replace: bool = False
) -> Job:
    """Queue the import of uploaded files, named as `sources.uploaded` expects."""
    access.require(user, project, Role.LEAD)
    # The files are stored one by one, so that a large upload never holds the database for long.
    job = jobs.enqueue(
        kinds.Import(replace=replace), project, user, files=(), delay=_UPLOAD_SECONDS
    )
    try:
        for name, content in files:
            check_upload(name, len(content))
            JobFile.objects.create(job=job, name=name, content=content)
            if len(content) > LONG_UPLOAD_BYTES:
                job.queue = kinds.LONG
    except BaseException:
        job.delete()
        raise
    job.not_before = timezone.now()
    job.save(update_fields=["not_before", "queue"])
    jobs.wake(job.queue)
    return job


def check_upload(name: str, size: int) -> None:
    if len(name) > sources.MAX_PATH or "\0" in name:
        raise DelicateError(f"{name[:100]!r}: a path has at most {sources.MAX_PATH} characters.")
    if size > MAX_UPLOAD_BYTES:
        raise DelicateError(
            f"{name}: an uploaded file may hold at most {MAX_UPLOAD_BYTES >> 20} MB. "
            "The command import_documents takes larger zips."
        )


def report_of(job: Job) -> Report:
    return Report.load(job.result.get("report", {}))


@jobs.handles(kinds.Import)
def run_job(job: Job, given: kinds.Import, progress: Progress) -> Again | None:
    assert job.project
    found = [
        source
        for pk, name in job.files.order_by("pk").values_list("pk", "name")
        for source in sources.uploaded(name, partial(_uploaded_bytes, pk))
    ]
    run = _Run(job.user, job.project, found, report_of(job), given.replace, True, progress)
    until = time.monotonic() + STEP_SECONDS
    for index in range(job.result.get("done", 0), len(run.sources)):
        progress("", *run.position(index))
        run.take(index, progress)
        job.result["done"] = index + 1
        if time.monotonic() > until:
            run.registers.flush()
            job.result["report"] = run.report.dump()
            return Again()
    job.result["report"] = run.finish().dump()
    progress("", len(found), len(found))
    languages.follow_texts(job.project)
    jobs.enqueue(kinds.Detect(), job.project)
    jobs.enqueue(kinds.Suggest(), job.project)
    wikidata.request_identifiers(job.project)
    # Kept first: a step that is repeated after this finds no files, and must not lose the report.
    job.save(update_fields=["result"])
    job.files.all().delete()
    return None


def _uploaded_bytes(pk: int) -> bytes:
    return bytes(JobFile.objects.values_list("content", flat=True).get(pk=pk))


class _Run:
    def __init__(
        self,
        user: User | None,
        project: Project,
        found: Sequence[Source],
        report: Report,
        replace: bool,
        decisions: bool,
        progress: Progress,
    ) -> None:
        """With `decisions`, a table of annotations is taken in as well."""
        self.user, self.project, self.report = user, project, report
        self.replace, self.decisions = replace, decisions
        # Each kind comes after what it needs. A TEI file has two turns: as a register, if it is
        # one, and then as a document.
        sorted_out = [(_kind(source), source) for source in found]
        sorted_out += [("register", source) for kind, source in sorted_out if kind == "document"]
        self.sources = sorted(sorted_out, key=_turn)
        self.first = {source.path: source for _, source in reversed(self.sources)}
        healing.heal(project, report, progress)
        self.registers = RegisterImport(project, report, progress)
        self.known = KnownPaths(project, self.registers, self.first.keys())

    def position(self, index: int) -> tuple[int, int]:
        """How far it has come, in files."""
        return index * len(self.first) // len(self.sources), len(self.first)

    def take(self, index: int, progress: Progress) -> None:
        kind, source = self.sources[index]
        if kind == "register":
            with suppress(DelicateError):  # It is reported in the file's second turn.
                self._register(source)
            return
        self.registers.flush()
        try:
            if kind == "document":
                self._document(source, progress)
            elif kind == "profile":
                profiles.correct(self.user, self.project, profile.load(source.read(), source.path))
                self.report.profile = source.path
            elif kind == "other":
                self._other(source)
            else:
                self._table(source, kind, progress)
        except DelicateError as error:
            if isinstance(error, NotTei | tables.NoSuchColumns) and not source.named:
                self.report.passed_over += 1
                self.report.warn(f"{error} Passed over.")
            else:
                self.report.failures.append(str(error))

    def finish(self) -> Report:
        report, kinds_met = self.report, {kind for kind, _ in self.sources}
        self.registers.flush()
        met = report.added + report.updated + report.unchanged + report.register_files
        if not (met or report.failures or kinds_met & {"metadata", "annotations", "profile"}):
            report.failures.append("There is no TEI, HTML, text or paragraphs CSV file to import.")
        if report.added:
            self._warn_of_twins()
        if met:
            settling.settle(self.project, self.known.paths_of_this_import(), report)
        if report.entries:
            freshness.mark_stale(self.project.mentions.exclude(suggested=""))
        return report

    def _warn_of_twins(self) -> None:
        """A folder imported once by itself and once within its parent would be there twice."""
        files = self.project.documents.exclude(format="text").values("current__sha256")
        groups = files.annotate(first=Min("path"), last=Max("path")).exclude(first=F("last"))
        for first, last in groups.values_list("first", "last"):
            if first in self.first or last in self.first:
                self.report.warn(f"{first} and {last} are the same file under two paths.")

    def _register(self, source: Source) -> None:
        data = source.read()
        if self.first[source.path] is not source or not formats.may_be_register(data):
            return
        path = self.known.path_for(source.path, data)
        if self.registers.is_unchanged(path, data):
            self.report.unchanged += 1
        elif path not in self.known.documents and (reading := formats.read(data, path)).is_register:
            self.registers.add(path, data, reading, self.replace)

    def _document(self, source: Source, progress: Progress) -> None:
        data, first = source.read(), self.first[source.path]
        if not data.strip():
            raise FormatError(source.path, "the file is empty.")
        if first is not source and first.read() != data:
            raise FormatError(
                source.path,
                "two different files have this path, and the first was taken. "
                "To keep both, import the folder that holds both.",
            )
        if (path := self.known.path_for(source.path, data)) != source.path:
            self.report.warn(f"{source.path} is taken for {path}, which the project has.")
        if not self.registers.is_unchanged(path, data):
            arguments = path, data, self.report, self.replace
            storing.store(self.user, self.project, *arguments, progress=progress)

    def _table(self, source: Source, kind: str, progress: Progress) -> None:
        report, data, path = self.report, source.read(), source.path
        exported = ExportedFile.objects.filter(project=self.project, sha256=documents.digest(data))
        if not source.named and exported.exists():
            report.passed_over += 1
            report.warn(f"{path} is an export of this project, and holds nothing new. Passed over.")
        elif kind == "annotations" and self.decisions:
            decision_rows.store_decisions(self.user, self.project, data, path, report, progress)
        elif kind == "annotations":
            advice = f"{path} holds annotations: take them in with import_decisions."
            (report.failures.append if source.named else report.warn)(advice)
        else:
            self._texts_or_dates(data, path, kind, progress)

    def _texts_or_dates(self, data: bytes, path: str, kind: str, progress: Progress) -> None:
        report, needed = self.report, ("text",) * (kind == "texts")
        table = eneide.open_table(data, *needed, name=path, warn=report.warn)
        eneide.warn_of_unread_columns(table, path, report.warn)
        if not (rows := eneide.documents_in(table, report.warn)):
            raise FormatError(path, "there is no row to import under the header.")
        if kind == "metadata":
            report.described += import_rows.describe(self.project, rows, path, report)
        else:
            arguments = rows, path, report, self.replace, progress
            import_rows.store_texts(self.user, self.project, *arguments)

    def _other(self, source: Source) -> None:
        if source.is_table:
            eneide.open_table(source.read(), "text", name=source.path)
        elif not source.named:
            self.report.passed_over += 1
            if source.is_zip:
                self.report.warn(f"{source.path}: passed over. Import a zip by itself.")
        else:
            source.read()
            raise FormatError(source.path, f"only files that end in {', '.join(READ)} are read.")


_KINDS = ("profile", "register", "document", "texts", "metadata", "annotations", "other")


def _turn(item: tuple[str, Source]) -> int:
    return _KINDS.index(item[0])


def _kind(source: Source) -> str:
    name = PurePosixPath(source.path).name.lower()
    if name == profile.PROFILE_FILE or (source.named and name.endswith(".json")):
        return "profile"
    if not source.is_table:
        return "document" if source.is_document else "other"
    try:
        columns = eneide.open_table(source.read(), name=source.path).columns
    except DelicateError:
        # It is read again in its turn, so that its fault is reported.
        return "texts" if name.startswith(("paragraphs", "metadata")) else "other"
    if "start_pos" in columns:
        return "annotations"
    if "text" in columns or name.startswith("paragraphs"):
        return "texts"
    return "metadata" if {"title", "publication_date"} & set(columns) else "other"
