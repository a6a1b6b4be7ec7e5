"""Taking in files that hold entries and no text. Small ones are stored many at a time."""

from typing import NamedTuple

from annotations.formats import documents as formats
from annotations.formats.core.records import FormatError, ParsedDocument
from annotations.models import ExportedFile, Project
from annotations.models.documents import RegisterFile
from annotations.models.register import Declaration
from annotations.services.documents import documents
from annotations.services.imports import declaring
from annotations.services.imports.import_report import Report
from annotations.services.register import declarations
from linking.progress import Progress, silent
from linking.sequences import chunks


class _Arrived(NamedTuple):
    file: RegisterFile
    entries: list[declaring.Declared]


def is_own_export(project: Project, path: str, digest: str, source: str) -> bool:
    """Whether these bytes are an export of the stored file, and so say nothing new.

    The stored file then stays the one that exports start from, so an undo gives its very bytes.
    """
    receipts = ExportedFile.objects.filter(project=project, sha256=digest, path=path)
    return receipts.filter(source_sha256=source).exists()


class RegisterImport:
    """Call `flush` when done."""

    def __init__(self, project: Project, report: Report, progress: Progress = silent) -> None:
        self.project, self.report, self.progress = project, report, progress
        self.stored = dict(project.register_files.values_list("path", "sha256"))
        self._returned = set(
            project.register_files.exclude(returned=None).values_list("path", flat=True)
        )
        made = ExportedFile.objects.filter(project=project, source_sha256="")
        self._made = set(made.values_list("path", "sha256"))
        self._waiting: list[_Arrived] = []
        self._entries = 0

    def is_unchanged(self, path: str, data: bytes) -> bool:
        """Whether it is a stored register file, or one that an export wrote."""
        digest, stored = documents.digest(data), self.stored.get(path)
        if stored is None:
            return (path, digest) in self._made
        if digest != stored and not is_own_export(self.project, path, digest, stored):
            return False
        if digest != stored or path in self._returned:
            returned = None if digest == stored else data
            self.project.register_files.filter(path=path).update(returned=returned)
            self._returned.add(path)
        return True

    def add(self, path: str, data: bytes, reading: ParsedDocument, replace: bool = False) -> None:
        entries = declaring.declared_in(path, reading)
        if path in self.stored and not replace and not self.is_same_register(path, entries):
            raise FormatError(
                path,
                "the project has a register with other entries under this path. To keep both, "
                "import the folder that holds both. To replace it, use --replace or tick "
                "“Replace different texts”.",
            )
        if path in self._returned:
            # Changes by hand are those since the export that was last imported.
            self._returned.remove(path)
            if returned := self.project.register_files.values_list("returned", flat=True).get(
                path=path
            ):
                self.add(path, bytes(returned), formats.read(bytes(returned), path), replace=True)
                self.flush()
                self.report.register_files -= 1
        file = RegisterFile(
            project=self.project, path=path, sha256=documents.digest(data), content=data
        )
        self._waiting.append(_Arrived(file, entries))
        self._entries += len(entries) + 1
        for warning in reading.warnings:
            self.report.warn(f"{path}: {warning}")
        if self._entries >= declaring.ENTRIES_AT_ONCE:
            self.flush()

    def is_same_register(self, path: str, entries: list[declaring.Declared]) -> bool:
        """Whether it keeps at least half of the shorter list's ids."""
        rows = Declaration.objects.filter(project=self.project, path=path)
        old, new = set(rows.values_list("own_id", flat=True)), {item.place[1] for item in entries}
        return not old or (bool(new) and 2 * len(old & new) >= min(len(old), len(new)))

    def flush(self) -> None:
        """A file is stored after its entries, so an import that is cut short can be repeated."""
        arrived, self._waiting, self._entries = self._waiting, [], 0
        entries = [item for file in arrived for item in file.entries]
        known = [a for a in arrived if a.file.path in self.stored]
        for file, items in known:
            with self.project.locked():
                kept = {item.place[1] for item in items}
                self.report.entries += declarations.forget_others(self.project, file.path, kept)
        for number, some in enumerate(chunks(entries, declaring.ENTRIES_AT_ONCE)):
            if number > 1:
                self.progress("Storing entries", number * declaring.ENTRIES_AT_ONCE, len(entries))
            with self.project.locked():
                declaring.declare(self.project, some, self.report)
        if arrived:
            files = {file.path: file for file, _ in arrived}
            with self.project.locked():
                self.project.register_files.filter(path__in=files).delete()
                RegisterFile.objects.bulk_create(files.values())
            self.stored |= {path: file.sha256 for path, file in files.items()}
            self.report.register_files += len(files)
