"""The files of an edition in TEI or HTML+RDFa, made one at a time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from django.db.models import F

from annotations.formats import documents as formats
from annotations.formats.core.records import Format, FormatError, ParsedDocument
from annotations.formats.encoding.profile import REGISTER_FILE
from annotations.models import Batch, Decision, Document, DocumentVersion, Mention, Project
from annotations.services.database.project_tables import snapshot
from annotations.services.documents import documents
from annotations.services.exports import read_back
from annotations.services.exports.catalogue import Catalogue
from annotations.services.exports.difference import Difference, Provenance
from annotations.services.exports.lists import Lists
from annotations.services.exports.spelling import Speller
from annotations.services.imports import storing
from annotations.services.imports.revising import IN_PLAY
from linking.progress import Progress
from linking.sequences import chunks

SUFFIXES: dict[Format, str] = {"tei": ".xml", "html": ".html"}
MAX_NAME_BYTES = 200


@dataclass
class Output:
    path: str
    data: bytes
    source: bytes | None = None
    """The bytes that were last imported under this path; None for a file that we made."""
    converted: bool = False
    reading: ParsedDocument | None = None
    """Set where it is at hand."""
    made_from: str | None = None
    """The checksum of the stored file that it was made from; empty for a new register file."""
    is_register: bool = False

    @property
    def changed(self) -> bool:
        return self.source not in (None, self.data)

    @property
    def is_new(self) -> bool:
        """Whether these bytes are other than those of the stored file."""
        return self.made_from != documents.digest(self.data)


class _Stored(NamedTuple):
    content: bytes
    returned: bytes | None
    sha256: str

    def output(self, path: str, data: bytes | None = None, **more: Any) -> Output:
        source = bytes(self.returned or self.content)
        return Output(path, data or bytes(self.content), source, made_from=self.sha256, **more)


class EditionFiles:
    """Iterate once. What could not be written is then in `problems`."""

    def __init__(self, project: Project, target: Format, progress: Progress) -> None:
        self.project, self.target, self.progress = project, target, progress
        self.catalogue = Catalogue(project)
        self.lists = Lists(self.catalogue)
        self.problems: list[str] = []

    def __iter__(self) -> Iterator[Output]:
        registers = set(self.project.register_files.values_list("path", flat=True))
        # A document that holds the edition's list comes after those that add to the list.
        homes = {encoding.list for encoding in self.catalogue.profile.types.values()}
        found = [d for d in self.project.documents.order_by("path") if d.path not in registers]
        found.sort(key=lambda document: document.path in homes)
        native = {document.pk for document in found if document.format == self.target}
        paths = output_paths(found, native, SUFFIXES[self.target], REGISTER_FILE, *registers)
        touched = self._touched() | homes
        for done, document in enumerate(found):
            self.progress("Exporting", done, len(found))
            with self._noting_problems():
                if document.pk in native and document.path not in touched:
                    version = DocumentVersion.objects.filter(pk=document.current_id or 0)
                    yield _Stored(*version.values_list(*_Stored._fields).get()).output(
                        document.path
                    )
                else:
                    yield self._written(
                        document, paths[document.pk], document.pk in native, document.path in homes
                    )
        yield from self._registers({document.path for document in found})

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except FormatError as error:
            self.problems.append(str(error))

    def _touched(self) -> set[str]:
        """The paths of the documents in which anything has happened, apart from their import."""
        catalogue, mentions = self.catalogue, self.project.mentions
        decisions = Decision.objects.filter(batch__project=self.project).exclude(
            batch__kind=Batch.Kind.IMPORT, batch__note=F("mention__document__path")
        )
        paths = set(decisions.values_list("mention__document__path", flat=True).distinct())
        if catalogue.changed:
            links = mentions.values_list("entity", "document__path").distinct()
            paths |= {path for entity, path in links.iterator() if entity in catalogue.changed}
        if merged := [catalogue.get(pk).own_id for pk in catalogue.merged_by_hand]:
            # A name of several entries is linked to only the first.
            several = mentions.filter(markup__1__isnull=False).values_list(
                "start_tag", "document__path"
            )
            paths |= {
                path for tag, path in several.iterator() if any(id and id in tag for id in merged)
            }
        return paths | self.lists.edited.keys()

    def _written(self, document: Document, path: str, native: bool, is_home: bool) -> Output:
        stored, reading, mentions, provenance = self._state(document)
        # Pointers into other files are relative to where the file will lie.
        origin = path if document.format == "text" else document.path
        as_tei = self.target == "tei" and (native or self.catalogue.profile.has_own_ids)
        speller = Speller(self.catalogue, origin, reading, as_tei)
        edits = Difference(speller, document, mentions, provenance).edits()
        data = bytes(stored.content)
        self.lists.note(speller)
        if native and self.target == "tei":
            additions = self.lists.additions().get(path, ()) if is_home else ()
            data, reading = self.lists.written(data, speller, additions)
        write = formats.to_tei if self.target == "tei" else formats.to_rdfa
        written = (formats.write if native else write)(data, origin, edits, reading.format)
        for change, reason in written.refused:
            name = reading.text[change.start : change.end]
            self.problems.append(f"{document.path}: “{name}” is not written. {reason}")
        if written.data != data:
            target = reading.format if native else self.target
            reading = read_back.check(origin, reading, edits, written, target)
        if native:
            return stored.output(path, written.data, reading=reading)
        return Output(path, written.data, converted=True, reading=reading)

    def _state(
        self, document: Document
    ) -> tuple[_Stored, ParsedDocument, list[Mention], Provenance]:
        """The source and its mentions as they stood at one moment, with offsets that fit."""
        mentions = Mention.with_vanished.filter(IN_PLAY, document=document)
        columns = (f"current__{name}" for name in ("text", *_Stored._fields))
        with snapshot():
            current = Document.objects.filter(pk=document.pk).values_list(
                "current", "format", *columns
            )
            document.current_id, document.format, text, *values = current.get()
            signed = mentions.select_related("decision") if self.project.write_resp else mentions
            found, provenance = list(signed.order_by("start", "-end")), Provenance(mentions)
        stored = _Stored(*values)
        reading = formats.read(bytes(stored.content), document.path, documents.format_of(document))
        if reading.text != text:
            revision = storing.refresh(document, bytes(stored.content), reading)
            self.problems += [f"{document.path}: {line}" for line in revision.details()]
            return self._state(document)
        return stored, reading, found, provenance

    def _registers(self, documents: set[str]) -> Iterator[Output]:
        """The register files, and new ones for entries that have no file to go into."""
        files = self.project.register_files.order_by("path")
        for path in self.lists.edited:
            # A merge may need a new entry in another file, so all merges are looked at first.
            with self._noting_problems():
                if content := files.filter(path=path).values_list("content", flat=True).first():
                    self.lists.updates(self._speller(path, bytes(content)))
        additions = {p: new for p, new in self.lists.additions().items() if p not in documents}
        for pks in chunks(list(files.values_list("pk", flat=True)), 200):
            for path, *values in files.filter(pk__in=pks).values_list("path", *_Stored._fields):
                stored, new = _Stored(*values), additions.pop(path, ())
                with self._noting_problems():
                    data = bytes(stored.content)
                    if new or path in self.lists.edited:
                        data, _ = self.lists.written(data, self._speller(path, data), new)
                    yield stored.output(path, data, is_register=True)
        for path, entries in additions.items():
            with self._noting_problems():
                yield Output(
                    path, self.lists.new_file(path, entries), made_from="", is_register=True
                )

    def _speller(self, path: str, data: bytes) -> Speller:
        return Speller(self.catalogue, path, formats.read(data, path, "tei"), as_tei=True)


def output_paths(
    found: Sequence[Document], native: set[int], suffix: str, *reserved: str
) -> dict[int, str]:
    """Files keep their paths. A conversion gets one of its own, safe whatever its doc_id is."""
    paths = {document.pk: document.path for document in found if document.pk in native}
    safe = {d.pk: _safe_stem(d.path) for d in found if d.pk not in native}
    files = {path.casefold() for path in (*paths.values(), *reserved)}
    everything = (*paths.values(), *safe.values())
    taken = files | {
        str(up).casefold() for path in everything for up in PurePosixPath(path).parents
    }
    numbers: dict[str, int] = defaultdict(lambda: 1)
    for pk, stem in safe.items():
        path = stem + suffix
        while path.casefold() in taken:
            numbers[stem] += 1
            path = f"{stem}-{numbers[stem]}{suffix}"
        taken.add(path.casefold())
        paths[pk] = path
    return paths


def _safe_stem(doc_id: str) -> str:
    """A relative path that every system can hold, less its suffix."""
    path = re.sub(r"^[a-zA-Z][\w+.-]*://", "", doc_id)
    if (suffix := PurePosixPath(path).suffix).lower() in formats.SUFFIXES:
        path = path.removesuffix(suffix)
    parts = [
        re.sub(r'[\x00-\x1f<>:"|?*#]', "_", part).strip(". ") for part in re.split(r"[/\\]", path)
    ]
    parts = [re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", r"\1_", p) for p in parts if p]
    short = [part.encode()[:MAX_NAME_BYTES].decode(errors="ignore") for part in parts]
    return "/".join(short)[-800:].lstrip("/. ") or "document"
