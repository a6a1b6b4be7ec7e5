"""The files of an edition in TEI or HTML+RDFa, made one at a time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from django.db.models import F

from annotations.formats import documents as formats
from annotations.formats.core.records import Convention, Format, FormatError, ParsedDocument
from annotations.models import Batch, Decision, Document, Entity, Mention, Project
from annotations.services.database.project_tables import snapshot
from annotations.services.documents import documents
from annotations.services.exports import read_back
from annotations.services.exports.catalogue import Catalogue
from annotations.services.exports.difference import Difference
from annotations.services.imports import storing
from annotations.services.imports.identities import Key, qid_in
from annotations.services.imports.revising import IN_PLAY
from linking.progress import Progress

SUFFIXES: dict[Format, str] = {"tei": ".xml", "html": ".html"}
# How many linked files are read to learn how an edition writes its links.
CONVENTION_SAMPLE = 25
MAX_NAME_BYTES = 200


@dataclass
class Output:
    path: str
    data: bytes
    source: bytes | None = None
    """The imported bytes of which this is the next state; None for a file that we made."""
    converted: bool = False
    reading: ParsedDocument | None = None
    """Set where it is at hand."""

    @property
    def changed(self) -> bool:
        return self.source not in (None, self.data)


class EditionFiles:
    """Iterate once. What could not be written is then in `problems`."""

    def __init__(self, project: Project, target: Format, progress: Progress) -> None:
        self.project, self.target, self.progress = project, target, progress
        self.catalogue = Catalogue(project)
        self.problems: list[str] = []
        self._registered: dict[int, Entity] = {}
        self._conventions: dict[str, Convention | None] = {}

    def __iter__(self) -> Iterator[Output]:
        found = self.project.documents.annotate(length=F("current__length")).order_by("path")
        others = list(found.exclude(path=self.catalogue.register_path))
        # A list of names has no text to convert, and other files point into it as it is.
        native = {
            d.pk
            for d in others
            if d.format == self.target
            or (d.format == "tei" and not d.length and documents.read(d).entries)
        }
        paths = output_paths(others, native, SUFFIXES[self.target], self.catalogue.register_path)
        touched = self._touched()
        for done, document in enumerate(others):
            self.progress("Exporting", done, len(others))
            try:
                if document.pk in native and document.path not in touched:
                    data = documents.content(document)
                    yield Output(paths[document.pk], data, data)
                else:
                    yield self._written(document, paths[document.pk], document.pk in native)
            except FormatError as error:
                self.problems.append(str(error))
        yield from self._register()

    def _touched(self) -> set[str]:
        """The paths of the documents in which anything has happened, apart from their import."""
        decisions = Decision.objects.filter(batch__project=self.project).exclude(
            batch__kind=Batch.Kind.IMPORT, batch__note=F("mention__document__path")
        )
        paths = set(decisions.values_list("mention__document__path", flat=True).distinct())
        if endorsed := self.catalogue.endorsed:
            links = self.project.mentions.values_list("entity", "document__path").distinct()
            paths |= {path for entity, path in links.iterator() if entity in endorsed}
            paths |= {key.scope for pk in endorsed for key in self.catalogue.keys[pk]}
        return paths

    def _written(self, document: Document, path: str, native: bool) -> Output:
        data, reading, mentions = self._state(document)
        convention = None
        if native and not reading.convention:
            convention = self._convention(document.format)
        difference = Difference(self.catalogue, document, reading, convention)
        edits = difference.edits(mentions)
        self._registered |= {entity.pk: entity for entity in difference.in_our_register()}
        write = formats.to_tei if self.target == "tei" else formats.to_rdfa
        # Pointers into other files are relative to where the file will lie.
        origin = path if document.format == "text" else document.path
        written = (formats.write if native else write)(data, origin, edits, reading.format)
        for change, reason in written.refused:
            name = reading.text[change.start : change.end]
            self.problems.append(f"{document.path}: “{name}” is not written. {reason}")
        if written.data != data:
            target = reading.format if native else self.target
            reading = read_back.check(origin, reading, edits, written, target)
        return Output(path, written.data, data if native else None, not native, reading)

    def _state(self, document: Document) -> tuple[bytes, ParsedDocument, list[Mention]]:
        """The source and its mentions as they stood at one moment, with offsets that fit."""
        mentions = Mention.with_vanished.filter(IN_PLAY, document=document).order_by(
            "start", "-end"
        )
        if self.project.write_resp:
            mentions = mentions.select_related("decision__batch")
        with snapshot():
            current = Document.objects.filter(pk=document.pk).values_list(
                "current", "format", "current__content", "current__text"
            )
            document.current_id, document.format, content, text = current.get()
            found = list(mentions)
        reading = formats.read(bytes(content), document.path, documents.format_of(document))
        if reading.text != text:
            revision = storing.refresh(document, bytes(content), reading)
            self.problems += [f"{document.path}: {line}" for line in revision.details()]
            return self._state(document)
        for mention in found:
            if mention.entity_id in self.catalogue.entities:
                mention.entity = self.catalogue.entities[mention.entity_id]
        return bytes(content), reading, found

    def _convention(self, format: str) -> Convention | None:
        if format not in self._conventions:
            linked = self.project.mentions.filter(markup__0__isnull=False).values("document")
            sample = self.project.documents.filter(format=format, pk__in=linked).order_by("path")
            votes = Counter(documents.read(d).convention for d in sample[:CONVENTION_SAMPLE])
            self._conventions[format] = votes.most_common(1)[0][0] if votes else None
        return self._conventions[format]

    def _register(self) -> Iterator[Output]:
        """Our register, if anything points into it. One that came back stays while it is right."""
        catalogue, path = self.catalogue, self.catalogue.register_path
        document = self.project.documents.filter(path=path).first()
        source, listed = documents.content(document) if document else None, {}
        for entry in documents.read(document).entries if document else ():
            id = entry.identifiers[0].value if entry.identifiers else ""
            listed[id] = entry.label, qid_in(entry.identifiers)
            self._registered |= {e.pk: e for e in catalogue.owning(Key("register", id))}
        wanted = {catalogue.id_of(e): (e.label, e.qid) for e in self._registered.values()}
        if source is not None and wanted.items() <= listed.items():
            yield Output(path, source, source)
        elif wanted:
            yield Output(path, catalogue.write(self._registered.values()), source)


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
