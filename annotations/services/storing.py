"""Taking in one file: a new document, a new version of one, or nothing."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace as changed
from itertools import pairwise
from typing import TypeVar

from django.contrib.auth.models import User
from django.db.models import F

from annotations.formats import documents as formats
from annotations.formats.records import Entry, FormatError, Name, Reading
from annotations.formats.records import Identifier as Pointer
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
from annotations.services import documents, history, revising
from annotations.services.identities import Resolver
from annotations.services.import_report import Report, Revision

# Review waits while a transaction holds the lock, so a long file is stored in several.
NAMES_AT_ONCE = 1000
ENTRIES_AT_ONCE = 250
# The share of the shorter text that two versions of one document have in common.
SAME_TEXT, SAME_TEXT_UNDER_ANOTHER_HEADING = 0.5, 0.8

T = TypeVar("T")


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[first : first + size] for first in range(0, len(items), size))


def store(
    user: User | None,
    project: Project,
    path: str,
    data: bytes,
    report: Report,
    replace: bool = False,
    reading: Reading | None = None,
) -> None:
    """Safe to repeat, whether or not an earlier call ran to its end."""
    stored = project.documents.filter(path=path).annotate(
        sha256=F("current__sha256"), finished=F("current__finished")
    )
    known, digest = stored.first(), documents.digest(data)
    if known and known.sha256 == digest and known.finished:
        report.unchanged += 1
        return
    if not known and _is_our_conversion(project, path, digest):
        report.passed_over += 1
        return
    arrival = _Arrival(user, project, path, data, reading or formats.read(data, path), report)
    if known and known.sha256 == digest:
        arrival.resume(known)
    elif known:
        arrival.revise(known, replace)
    else:
        arrival.add()
    for warning in arrival.reading.warnings:
        report.warn(warning if warning.startswith(path) else f"{path}: {warning}")


def refresh(document: Document, data: bytes, reading: Reading) -> Revision:
    """Move the mentions to the text that this release reads from the very same bytes."""
    arrival = _Arrival(None, document.project, document.path, data, reading, Report())
    return arrival.revise(document, replace=True)


def _is_our_conversion(project: Project, path: str, digest: str) -> bool:
    """letter.txt exported as letter.xml beside it is no second document."""
    exported = ExportedFile.objects.filter(project=project, sha256=digest, path=path)
    return exported.filter(converted=True).exists()


class _Arrival:
    def __init__(
        self,
        user: User | None,
        project: Project,
        path: str,
        data: bytes,
        reading: Reading,
        report: Report,
    ) -> None:
        self.user, self.project, self.path, self.data = user, project, path, data
        self.reading, self.report = reading, report

    def add(self) -> None:
        self._declare(self.reading.entries)
        document = Document(project=self.project, path=self.path, title=self.reading.title)
        with self._action() as batch:
            if self.project.documents.filter(path=self.path).exists():
                raise self._overtaken()
            document.save()
            self._new_version(batch, document, 1)
            rest = self._add_names(batch, document, self.reading.names)
        self._add_rest(document, rest)
        self.report.added += 1

    def resume(self, document: Document) -> None:
        tagged = set(document.mentions.values_list("tag_start", "tag_end"))
        with self._action() as batch:
            names = [name for name in self.reading.names if (name.start, name.end) not in tagged]
            rest = self._add_names(batch, document, names)
        self._add_rest(document, rest)
        self.report.added += 1

    def revise(self, document: Document, replace: bool) -> Revision:
        version = DocumentVersion.objects.defer("blocks").get(pk=document.current_id or 0)
        old = formats.read(bytes(version.content), self.path, documents.format_of(document))
        if not _is_same_document(old, self.reading):
            if not replace:
                raise FormatError(
                    self.path,
                    "the project has a different text under this path. To keep both, import the "
                    "folder that holds both. To replace the earlier text, use --replace or tick "
                    "“Replace different texts”.",
                )
            Identifier.objects.filter(project=self.project, scope=self.path).delete()
            self._declare(self.reading.entries)
        else:
            before = set(old.entries)
            self._declare([entry for entry in self.reading.entries if entry not in before])
        reviser = revising.Reviser(document, version.text, old, self.reading)
        with self._action() as batch:
            document.refresh_from_db()
            if document.current_id != version.pk:
                raise self._overtaken()
            unclaimed = reviser.apply(batch)
            if document.title == old.title:
                document.title = self.reading.title
            document.complete &= version.text == self.reading.text and not reviser.revision.reopened
            self._new_version(batch, document, version.number + 1)
            rest = self._add_names(batch, document, unclaimed)
        self._add_rest(document, rest)
        reviser.revision.added = len(unclaimed)
        self.report.revised(reviser.revision)
        return reviser.revision

    def _action(self) -> AbstractContextManager[Batch]:
        return history.action(self.project, self.user, Batch.Kind.IMPORT, self.path)

    def _overtaken(self) -> FormatError:
        return FormatError(self.path, "another import has just changed it. Import it again.")

    def _declare(self, entries: Sequence[Entry]) -> None:
        if not self.reading.text:
            # In a list of its own, an entry without an id is known by its name.
            entries = [
                e if e.identifiers else changed(e, identifiers=(Pointer("key", e.label),))
                for e in entries
            ]
        for some in chunks([entry for entry in entries if entry.identifiers], ENTRIES_AT_ONCE):
            with self._action() as batch:
                pointers = (pointer for entry in some for pointer in entry.identifiers)
                resolver = Resolver(batch, self.path, self.reading, pointers)
                for entry in some:
                    resolver.declare(entry)
                resolver.save()
            self.report.entries += len(some)
            for problem in resolver.problems:
                self.report.warn(problem)

    def _new_version(self, batch: Batch, document: Document, number: int) -> None:
        reading = self.reading
        document.current = DocumentVersion.objects.create(
            document=document,
            number=number,
            sha256=documents.digest(self.data),
            length=len(reading.text),
            text=reading.text,
            blocks=[[b.start, b.end, b.kind, b.anchor] for b in reading.blocks],
            content=self.data,
        )
        document.format, document.detected = reading.format, not reading.text
        if not document.date_fixed:
            documents.put_date(document, reading.date, reading.date_end, reading.date_source)
        document.correspondents = self._correspondents(batch)
        document.save()

    def _correspondents(self, batch: Batch) -> list[str]:
        people = self.reading.correspondents
        resolver = Resolver(batch, self.path, self.reading, (p for c in people for p in c.pointers))
        links = [(c.name, resolver.link(c.pointers, c.name, "PER").entity) for c in people]
        resolver.save()
        found = (entity.key if entity else name for name, entity in links)
        return list(dict.fromkeys(filter(None, found)))

    def _add_rest(self, document: Document, names: Sequence[Name]) -> None:
        while names:
            with self._action() as batch:
                if not self.project.documents.filter(current=document.current_id).exists():
                    raise self._overtaken()
                names = self._add_names(batch, document, names)

    def _add_names(self, batch: Batch, document: Document, names: Sequence[Name]) -> Sequence[Name]:
        """Store the first of the names, and return the others."""
        some, rest = names[:NAMES_AT_ONCE], names[NAMES_AT_ONCE:]
        resolver = Resolver(batch, self.path, self.reading, (p for n in some for p in n.pointers))
        mentions = [self._mention(document, name) for name in some]
        for name, mention in zip(some, mentions, strict=True):
            resolver.link(name.pointers, mention.surface, name.type)
        # Asked for again, since a later name may have shown two entities to be one.
        links = [resolver.link(name.pointers, "", name.type) for name in some]
        resolver.save()
        for mention, link in zip(mentions, links, strict=True):
            mention.type = mention.type or (link.entity.type if link.entity else "")
        Mention.objects.bulk_create(mentions)
        rows = [
            history.decision(mention, link.state, revising.status_of(name), link.entity)
            for name, mention, link in zip(some, mentions, links, strict=True)
            if link.state != State.OPEN
        ]
        history.record(batch, rows)
        self.report.names += len(mentions)
        self.report.links += len(rows)
        if DocumentVersion.objects.filter(pk=document.current_id, finished=bool(rest)).update(
            finished=not rest
        ):
            # The detector keeps away until all the tagged names are there.
            self.project.documents.filter(pk=document.pk).update(detected=bool(rest))
        return rest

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


def _is_same_document(old: Reading, new: Reading) -> bool:
    """Whether one is a correction, an excerpt or an extension of the other."""
    before, after = (
        re.findall(r"\w+", (r.text or " ".join(e.label for e in r.entries)).casefold())
        for r in (old, new)
    )
    shorter = min(len(before), len(after))
    if before == after or not shorter or (new.text and not old.text):
        return True
    shared = (Counter(pairwise(before)) & Counter(pairwise(after))).total() / max(shorter - 1, 1)
    if shorter < 20:
        # One corrected word spoils most of a few pairs.
        words = (Counter(before) & Counter(after)).total()
        shared = max(shared, (2 * words - 0.5) / (len(before) + len(after)))
    heading = any(a and b and a != b for a, b in ((old.title, new.title), (old.date, new.date)))
    return shared >= (SAME_TEXT_UNDER_ANOTHER_HEADING if heading else SAME_TEXT)
