"""Taking in one file: a new document, a new version of one, or nothing."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise

from django.contrib.auth.models import User
from django.db.models import F

from annotations.formats import documents as formats
from annotations.formats.core.anchors import plain
from annotations.formats.core.records import FormatError, Name, ParsedDocument
from annotations.models import (
    Batch,
    Document,
    DocumentVersion,
    ExportedFile,
    Mention,
    Origin,
    Project,
    State,
)
from annotations.services.documents import documents, removal
from annotations.services.history import history
from annotations.services.imports import declaring, profiles, revising
from annotations.services.imports.identities import Resolver
from annotations.services.imports.import_report import Report, Revision
from annotations.services.imports.register_files import RegisterImport, is_own_export
from annotations.services.register import declarations
from annotations.services.suggestions import freshness
from linking.progress import Progress, silent
from linking.sequences import chunks

# Review waits while a transaction holds the lock, so a long file is stored in several.
NAMES_AT_ONCE = 1000
# The share of the shorter text that two versions of one document have in common.
SAME_TEXT, SAME_TEXT_UNDER_ANOTHER_HEADING = 0.5, 0.8


def store(
    user: User | None,
    project: Project,
    path: str,
    data: bytes,
    report: Report,
    replace: bool = False,
    reading: ParsedDocument | None = None,
    progress: Progress = silent,
) -> None:
    """Safe to repeat, whether or not an earlier call ran to its end."""
    stored = project.documents.filter(path=path).annotate(
        sha256=F("current__sha256"),
        finished=F("current__finished"),
    )
    known, digest = stored.first(), documents.digest(data)
    if known and known.finished and _is_unchanged(known, known.sha256, data, digest):
        report.unchanged += 1
        return
    # letter.txt, exported as letter.xml beside it, is no second document.
    ours = {"project": project, "sha256": digest, "converted": True}
    if not known and ExportedFile.objects.filter(**ours).exists():
        report.passed_over += 1
        return
    reading = reading or formats.read(data, path)
    if reading.is_register and (not known or replace or not documents.read(known).text):
        registers = RegisterImport(project, report, progress)
        registers.add(path, data, reading, replace)
        registers.flush()
        removal.make_way(project, [known] if known else [])
        return
    file = _FileImport(user, project, path, data, reading, report, progress)
    if known and known.sha256 == digest:
        file.resume(known)
    elif known:
        _take_returned(user, known)
        file.revise(known, replace)
    else:
        file.add()
    _warn(project, path, reading, report)


def _is_unchanged(document: Document, stored: str, data: bytes, digest: str) -> bool:
    """Whether these are the stored bytes or an export of them, which is noted as returned."""
    version = DocumentVersion.objects.filter(pk=document.current_id or 0)
    if digest == stored:
        if version.exclude(returned=None).exists():
            version.update(returned=None)
        return True
    return is_own_export(document.project, document.path, digest, stored) and bool(
        version.update(returned=data)
    )


def _take_returned(user: User | None, document: Document) -> None:
    """Changes by hand are those since the export that was last imported, so that comes first."""
    version = DocumentVersion.objects.filter(pk=document.current_id or 0)
    if data := bytes(version.values_list("returned", flat=True).get() or b""):
        reading = formats.read(data, document.path, documents.format_of(document))
        _FileImport(user, document.project, document.path, data, reading, Report()).revise(
            document, True
        )


def _warn(project: Project, path: str, reading: ParsedDocument, report: Report) -> None:
    for warning in reading.warnings:
        report.warn(warning if warning.startswith(path) else f"{path}: {warning}")
    for href in reading.includes[:20]:
        # The entries of an included register are found in its own file.
        if not project.register_files.filter(path__endswith=posixpath.basename(href)).exists():
            report.warn(f"{path}: The included file “{href}” was not read as part of it.")


def refresh(document: Document, data: bytes, reading: ParsedDocument) -> Revision:
    """Move the mentions to the text that this release reads from the very same bytes."""
    file = _FileImport(None, document.project, document.path, data, reading, Report())
    return file.revise(document, replace=True)


def read_again(document: Document, report: Report) -> Revision:
    """Store what this release reads from a document's bytes, and keep every decision."""
    data = documents.content(document)
    reading = formats.read(data, document.path, documents.format_of(document))
    file = _FileImport(None, document.project, document.path, data, reading, report)
    return file.revise(document, replace=True, in_place=True)


class _FileImport:
    def __init__(
        self,
        user: User | None,
        project: Project,
        path: str,
        data: bytes,
        reading: ParsedDocument,
        report: Report,
        progress: Progress = silent,
    ) -> None:
        self.user, self.project, self.path, self.data = user, project, path, data
        self.reading, self.report, self.progress = reading, report, progress

    def add(self) -> None:
        entries = self._declare_most()
        document = Document(project=self.project, path=self.path, title=self.reading.title)
        with self._action() as batch:
            if self.project.documents.filter(path=self.path).exists():
                raise self._overtaken()
            if self.project.register_files.filter(path=self.path).delete()[0]:
                self._forget_entries()
            document.save()
            declaring.declare(self.project, entries, self.report)
            self._store_version(batch, document, DocumentVersion(number=1), self.reading.names)
        self._add_rest(document, self.reading.names[NAMES_AT_ONCE:])
        self.report.added += 1

    def resume(self, document: Document) -> None:
        tagged = set(document.mentions.values_list("tag_start", "tag_end"))
        self._add_rest(document, [n for n in self.reading.names if (n.start, n.end) not in tagged])
        self.report.added += 1

    def revise(self, document: Document, replace: bool, in_place: bool = False) -> Revision:
        """`in_place` makes no new version if the text is the same."""
        version = DocumentVersion.objects.defer("blocks").get(pk=document.current_id or 0)
        content, format = bytes(version.content), documents.format_of(document)
        old = self.reading if content == self.data else formats.read(content, self.path, format)
        if not is_same_document(old, self.reading):
            if not replace:
                raise FormatError(
                    self.path,
                    "the project has a different text under this path. To keep both, import the "
                    "folder that holds both. To replace the earlier text, use --replace or tick "
                    "“Replace different texts”.",
                )
            with self.project.locked():
                # Its ids stood for the people of the other text.
                declarations.forget_others(self.project, self.path)
        entries, same_text = self._declare_most(), version.text == self.reading.text
        reviser = revising.Reviser(document, version.text, old, self.reading)
        with self._action() as batch:
            document.refresh_from_db()
            if document.current_id != version.pk:
                raise self._overtaken()
            self._forget_entries()
            declaring.declare(self.project, entries, self.report)
            names = reviser.apply(batch)
            if document.title == old.title:
                document.title = self.reading.title
            document.complete &= (same_text or in_place) and not reviser.revision.reopened
            if not (in_place and same_text):
                version = DocumentVersion(number=version.number + 1, outdated=in_place)
            self._store_version(batch, document, version, names)
        self._add_rest(document, names[NAMES_AT_ONCE:])
        reviser.revision.added = len(names)
        self.report.revised(reviser.revision)
        return reviser.revision

    def _action(self) -> AbstractContextManager[Batch]:
        return history.action(self.project, self.user, Batch.Kind.IMPORT, self.path)

    def _overtaken(self) -> FormatError:
        return FormatError(self.path, "another import has just changed it. Import it again.")

    def _resolver(self, batch: Batch, names: Sequence[Name]) -> Resolver:
        pointers = (pointer for name in names for pointer in name.pointers)
        return Resolver(batch, self.path, self.reading, pointers)

    def _forget_entries(self) -> None:
        kept = {item.place[1] for item in declaring.declared_in(self.path, self.reading)}
        self.report.entries += declarations.forget_others(self.project, self.path, kept)

    def _declare_most(self) -> Sequence[declaring.Declared]:
        """Register all but the last few entries, which go in together with the document."""
        entries = declaring.declared_in(self.path, self.reading)
        *most, last = list(chunks(entries, declaring.ENTRIES_AT_ONCE)) or [()]
        for number, some in enumerate(most):
            self.progress("Storing entries", number * declaring.ENTRIES_AT_ONCE, len(entries))
            with self.project.locked():
                declaring.declare(self.project, some, self.report)
        return last

    def _store_version(
        self, batch: Batch, document: Document, version: DocumentVersion, names: Sequence[Name]
    ) -> None:
        reading, finished, is_new = self.reading, len(names) <= NAMES_AT_ONCE, not version.pk
        version.document, version.finished = document, finished
        version.content, version.sha256 = self.data, documents.digest(self.data)
        version.text, version.length = reading.text, len(reading.text)
        version.blocks = [[b.start, b.end, b.kind, b.anchor] for b in reading.blocks]
        version.parts, version.unsafe = reading.parts, list(reading.unsafe)
        version.unannotated = (
            profiles.unannotated(reading.parts, profiles.of(self.project)) if reading.parts else []
        )
        version.save()
        document.current, document.format = version, reading.format
        if is_new:
            # The detector keeps away until all the tagged names are there.
            document.detected = not (reading.text and finished)
            document.tagging = document.tagging if document.tagging_fixed else ""
        document.language = reading.language[:12].lower() or document.language
        heading = document.date, document.date_end, document.header_names
        if not document.date_fixed:
            documents.put_date(document, reading.date, reading.date_end, reading.date_source)
        people = [[c.role, c.name, revising.listed(c.pointers)] for c in reading.correspondents]
        if people != document.header_names:
            document.header_names, document.correspondents = people, []
            document.senders = document.places = []
        document.save()
        if version.number > 1 and heading != (document.date, document.date_end, people):
            freshness.mark_stale(document.mentions.all())
        self._add_names(
            self._resolver(batch, names[:NAMES_AT_ONCE]), document, names[:NAMES_AT_ONCE]
        )

    def _add_rest(self, document: Document, names: Sequence[Name]) -> None:
        version = DocumentVersion.objects.filter(pk=document.current_id or 0)
        same = self.project.documents.filter(pk=document.pk, current=document.current_id)
        for number, some in enumerate(chunks(names, NAMES_AT_ONCE)):
            self.progress("Storing names", number * NAMES_AT_ONCE, len(names))
            with self._action() as batch:
                if not same.exists():
                    raise self._overtaken()
                self._add_names(self._resolver(batch, some), document, some)
                if some[-1] is names[-1]:
                    version.update(finished=True)
                    same.update(detected=False)

    def _add_names(self, resolver: Resolver, document: Document, names: Sequence[Name]) -> None:
        mentions = [self._mention(document, name) for name in names]
        links = [
            resolver.link(n.pointers, m.surface, n.type)
            for n, m in zip(names, mentions, strict=True)
        ]
        resolver.save()
        for mention, link in zip(mentions, links, strict=True):
            mention.type = mention.type or (link.entity.type if link.entity else "")
        Mention.objects.bulk_create(mentions)
        rows = [
            history.decision(mention, link.state, revising.status_of(name), link.entity)
            for name, mention, link in zip(names, mentions, links, strict=True)
            if link.state != State.OPEN
        ]
        history.record(resolver.batch, rows)
        self.report.names += len(mentions)
        self.report.links += len(rows)

    def _mention(self, document: Document, name: Name) -> Mention:
        mention = Mention(
            project=self.project,
            document=document,
            type=name.type,
            origin=Origin.MARKUP,
            tag_start=name.start,
            tag_end=name.end,
            markup=revising.markup_of(name),
            start_tag="" if name.automatic else name.start_tag,
        )
        return mention.place(self.reading.text, name.start, name.end)


def is_same_document(old: ParsedDocument, new: ParsedDocument) -> bool:
    """Whether one is a correction, an excerpt or an extension of the other."""
    before, after = (re.findall(r"\w+", plain(r.text).casefold()) for r in (old, new))
    if before == after or not before:
        return True
    shorter = min(len(before), len(after))
    words = (Counter(before) & Counter(after)).total()
    pairs = (Counter(pairwise(before)) & Counter(pairwise(after))).total()
    shared = pairs / (shorter - 1) if shorter > 1 else words
    if shorter < 20:
        # One corrected word spoils most of a few pairs.
        shared = max(shared, (2 * words - 0.5) / (len(before) + len(after)))
    heading = any(a and b and a != b for a, b in ((old.title, new.title), (old.date, new.date)))
    return shared >= (SAME_TEXT_UNDER_ANOTHER_HEADING if heading else SAME_TEXT)
