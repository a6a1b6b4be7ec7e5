"""Taking in one file: a new document, a new version of one, or nothing."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace as changed
from itertools import pairwise

from django.contrib.auth.models import User
from django.db.models import F

from annotations.formats import documents as formats
from annotations.formats.core.anchors import plain
from annotations.formats.core.records import Entry, FormatError, Name, ParsedDocument, Pointer
from annotations.models import (
    Batch,
    Document,
    DocumentVersion,
    ExportedFile,
    Identifier,
    Mention,
    Origin,
    Project,
    State,
)
from annotations.services.documents import documents
from annotations.services.history import history
from annotations.services.imports import revising
from annotations.services.imports.identities import Resolver
from annotations.services.imports.import_report import Report, Revision
from linking.progress import Progress, silent
from linking.sequences import chunks

# Review waits while a transaction holds the lock, so a long file is stored in several.
NAMES_AT_ONCE = 1000
ENTRIES_AT_ONCE = 250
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
        sha256=F("current__sha256"), finished=F("current__finished")
    )
    known, digest = stored.first(), documents.digest(data)
    if known and known.sha256 == digest and known.finished:
        report.unchanged += 1
        return
    # letter.txt, exported as letter.xml beside it, is no second document.
    ours = {"project": project, "sha256": digest, "path": path, "converted": True}
    if not known and ExportedFile.objects.filter(**ours).exists():
        report.passed_over += 1
        return
    reading = reading or formats.read(data, path)
    file = _FileImport(user, project, path, data, reading, report, progress)
    if known and known.sha256 == digest:
        file.resume(known)
    elif known:
        file.revise(known, replace)
    else:
        file.add()
    for warning in file.reading.warnings:
        report.warn(warning if warning.startswith(path) else f"{path}: {warning}")


def refresh(document: Document, data: bytes, reading: ParsedDocument) -> Revision:
    """Move the mentions to the text that this release reads from the very same bytes."""
    file = _FileImport(None, document.project, document.path, data, reading, Report())
    return file.revise(document, replace=True)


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
        entries = self._declare_most(self.reading.entries)
        document = Document(project=self.project, path=self.path, title=self.reading.title)
        with self._action() as batch:
            if self.project.documents.filter(path=self.path).exists():
                raise self._overtaken()
            document.save()
            resolver = self._resolver(batch, entries, self.reading.names)
            self._new_version(resolver, document, 1, self.reading.names)
        self._add_rest(document, self.reading.names[NAMES_AT_ONCE:])
        self.report.added += 1

    def resume(self, document: Document) -> None:
        tagged = set(document.mentions.values_list("tag_start", "tag_end"))
        self._add_rest(document, [n for n in self.reading.names if (n.start, n.end) not in tagged])
        self.report.added += 1

    def revise(self, document: Document, replace: bool) -> Revision:
        version = DocumentVersion.objects.defer("blocks").get(pk=document.current_id or 0)
        old = formats.read(bytes(version.content), self.path, documents.format_of(document))
        known = set(old.entries)
        if not _is_same_document(old, self.reading):
            if not replace:
                raise FormatError(
                    self.path,
                    "the project has a different text under this path. To keep both, import the "
                    "folder that holds both. To replace the earlier text, use --replace or tick "
                    "“Replace different texts”.",
                )
            # Its ids stood for the people of the other text.
            Identifier.objects.filter(project=self.project, scope=self.path).delete()
            known = set()
        entries = self._declare_most([e for e in self.reading.entries if e not in known])
        reviser = revising.Reviser(document, version.text, old, self.reading)
        with self._action() as batch:
            document.refresh_from_db()
            if document.current_id != version.pk:
                raise self._overtaken()
            self._resolver(batch, entries).save()
            names = reviser.apply(batch)
            if document.title == old.title:
                document.title = self.reading.title
            document.complete &= version.text == self.reading.text and not reviser.revision.reopened
            self._new_version(self._resolver(batch, (), names), document, version.number + 1, names)
        self._add_rest(document, names[NAMES_AT_ONCE:])
        reviser.revision.added = len(names)
        self.report.revised(reviser.revision)
        return reviser.revision

    def _action(self) -> AbstractContextManager[Batch]:
        return history.action(self.project, self.user, Batch.Kind.IMPORT, self.path)

    def _overtaken(self) -> FormatError:
        return FormatError(self.path, "another import has just changed it. Import it again.")

    def _resolver(
        self, batch: Batch, entries: Sequence[Entry], names: Sequence[Name] = ()
    ) -> Resolver:
        """One that has registered the entries, and is ready for the first of the names."""
        pointers = [pointer for name in names[:NAMES_AT_ONCE] for pointer in name.pointers]
        pointers += [
            pointer for person in self.reading.correspondents for pointer in person.pointers
        ]
        pointers += [pointer for entry in entries for pointer in entry.identifiers]
        resolver = Resolver(batch, self.path, self.reading, pointers)
        for entry in entries:
            resolver.declare(entry)
        self.report.entries += len(entries)
        for problem in resolver.problems:
            self.report.warn(problem)
        return resolver

    def _declare_most(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Register all but the last few entries, which go in together with the document."""
        if not self.reading.text:
            # In a list of its own, an entry without an id is known by its name.
            entries = [
                e if e.identifiers else changed(e, identifiers=(Pointer("key", e.label),))
                for e in entries
            ]
        *most, last = list(chunks([e for e in entries if e.identifiers], ENTRIES_AT_ONCE)) or [()]
        for number, some in enumerate(most):
            self.progress("Storing entries", number * ENTRIES_AT_ONCE, len(entries))
            with self._action() as batch:
                self._resolver(batch, some).save()
        return last

    def _new_version(
        self, resolver: Resolver, document: Document, number: int, names: Sequence[Name]
    ) -> None:
        reading, finished = self.reading, len(names) <= NAMES_AT_ONCE
        document.current = DocumentVersion.objects.create(
            document=document,
            number=number,
            sha256=documents.digest(self.data),
            length=len(reading.text),
            finished=finished,
            text=reading.text,
            blocks=[[b.start, b.end, b.kind, b.anchor] for b in reading.blocks],
            content=self.data,
        )
        # The detector keeps away until all the tagged names are there.
        document.format, document.detected = reading.format, not (reading.text and finished)
        if not document.date_fixed:
            documents.put_date(document, reading.date, reading.date_end, reading.date_source)
        people = [
            (c.name, resolver.link(c.pointers, c.name, "PER")) for c in reading.correspondents
        ]
        found = (link.entity.key if link.entity else name for name, link in people)
        document.correspondents = list(dict.fromkeys(filter(None, found)))
        document.save()
        self._add_names(resolver, document, names[:NAMES_AT_ONCE])

    def _add_rest(self, document: Document, names: Sequence[Name]) -> None:
        version = DocumentVersion.objects.filter(pk=document.current_id or 0)
        same = self.project.documents.filter(pk=document.pk, current=document.current_id)
        for number, some in enumerate(chunks(names, NAMES_AT_ONCE)):
            self.progress("Storing names", number * NAMES_AT_ONCE, len(names))
            with self._action() as batch:
                if not same.exists():
                    raise self._overtaken()
                self._add_names(self._resolver(batch, (), some), document, some)
                if some[-1] is names[-1]:
                    version.update(finished=True)
                    same.update(detected=False)

    def _add_names(self, resolver: Resolver, document: Document, names: Sequence[Name]) -> None:
        mentions = [self._mention(document, name) for name in names]
        for name, mention in zip(names, mentions, strict=True):
            resolver.link(name.pointers, mention.surface, name.type)
        # Asked for again, since a later name may have shown two entities to be one.
        links = [resolver.link(name.pointers, "", name.type) for name in names]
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
        )
        return mention.place(self.reading.text, name.start, name.end)


def _is_same_document(old: ParsedDocument, new: ParsedDocument) -> bool:
    """Whether one is a correction, an excerpt or an extension of the other."""
    before, after = (
        re.findall(r"\w+", plain(r.text or " ".join(e.label for e in r.entries)).casefold())
        for r in (old, new)
    )
    if before == after or not before or (new.text and not old.text):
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
