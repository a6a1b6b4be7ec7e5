"""A passage of an audit as it stood at the draw, and the names that a reader lists in it."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from django.db.models.functions import Substr

from annotations.models import AuditPassage, DocumentVersion, Entity, Mention, State
from annotations.models.mentions import UNDECIDED
from linking.errors import DelicateError
from linking.text import Taken, fold

MARGIN = 200


@dataclass(frozen=True)
class Entry:
    id: int
    label: str
    description: str
    date: str
    end_date: str
    own_id: str
    qid: str


@dataclass(frozen=True)
class Name:
    """A mention with its answer."""

    id: int
    start: int
    end: int
    surface: str
    type: str
    state: str
    status: str
    author: str
    entry: Entry | None

    @property
    def answer(self) -> str:
        return self.entry.label if self.entry else State(self.state).label


@dataclass(frozen=True)
class Content:
    """`text` begins at offset `start` of its document. `before` and `after` are only context."""

    start: int
    before: str
    text: str
    after: str
    mentions: list[Name]
    unannotated: list[tuple[int, int]]
    """The ranges that the encoding profile leaves out, where no name can be missing."""

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


def read(passage: AuditPassage) -> Content:
    """The passage as its document is now. A name belongs to the part in which it starts."""
    if passage.document is None:
        raise DelicateError("This document has been deleted from the project.")
    rows = DocumentVersion.objects.filter(pk=passage.document.current_id or 0)
    version = rows.only("length", "unannotated").get()
    start, end = (version.length * n // passage.parts for n in (passage.part - 1, passage.part))
    near = passage.document.mentions.filter(end__gt=start, start__lt=end)
    near = near.exclude(state=State.NOT_NAME).select_related("entity", "decision")
    names = [
        _name(m)
        for m in near.order_by("start", "-end")
        if m.start >= start and (m.state not in UNDECIDED or version.is_annotated(m.start, m.end))
    ]
    overrun = near.filter(start__lt=start).values_list("end", flat=True)
    start = min([max([start, *overrun]), *(name.start for name in names[:1])])
    end = max([start, end, *(name.end for name in names)])
    first = max(start - MARGIN, 0)
    words = rows.values_list(Substr("text", first + 1, end + MARGIN - first), flat=True).get()
    left_out = [
        (max(a, start), min(b, end)) for a, b in version.unannotated if a < end and start < b
    ]
    head, tail = start - first, end - first
    return Content(start, words[:head], words[head:tail], words[tail:], names, left_out)


def _name(m: Mention) -> Name:
    entry = _entry(m.entity) if m.entity else None
    author = m.decision.author if m.decision else ""
    return Name(m.pk, m.start, m.end, m.surface, m.type, m.state, m.status, author, entry)


def _entry(e: Entity) -> Entry:
    return Entry(e.pk, e.label, e.description[:MARGIN], e.date, e.end_date, e.own_id, e.qid)


def check_missed(content: Content, faulty: Collection[int], missed: Sequence[str]) -> None:
    """Give each listed name a place of its own in the text, so that none counts twice."""
    text, offset = (
        content.before + content.text + content.after,
        content.start - len(content.before),
    )
    spans = {(m.start - offset, m.end - offset): m.id for m in content.mentions}
    counted = Taken(text, [span for span, pk in spans.items() if pk in faulty])
    for start, end in content.unannotated:
        counted.add(start - offset, end - offset)

    def is_free(start: int, end: int) -> bool:
        """Inside a longer name that is right, a name may still be missing."""
        touched = [(a, b) for a, b in spans if a < end and start < b]
        nested = all(a <= start and end <= b and b - a > end - start for a, b in touched)
        return nested and not counted.overlaps(start, end)

    own = range(len(content.before), len(content.before) + len(content.text))
    searchable = _searchable(text)
    for name in sorted(missed, key=len, reverse=True):
        places = [span for span in _occurrences(text, searchable, name) if span[0] in own]
        if not places:
            raise DelicateError(f"“{name}” is not in this text. Write one name on each line.")
        if not (free := next((span for span in places if is_free(*span)), None)):
            raise DelicateError(
                f"Every “{name}” here is marked, listed already or in a part that is not "
                "annotated. If a marked one is at fault, tick it instead."
            )
        counted.add(*free)


def _searchable(text: str) -> tuple[str, list[int]]:
    """The text without case, accents or punctuation, and where each character was."""
    pieces = [
        "" if unicodedata.category(char) in ("Mn", "Cf") else fold(char) or " " for char in text
    ]
    return "".join(pieces), [offset for offset, piece in enumerate(pieces) for _ in piece]


def _occurrences(
    text: str, searchable: tuple[str, list[int]], name: str
) -> Iterator[tuple[int, int]]:
    """Where the name stands as whole words. Scripts without capitals may run words together."""
    folded, offsets = searchable
    if words := _searchable(name)[0].split():
        for match in re.finditer(" +".join(words), folded):
            before = text[offsets[match.start() - 1]] if match.start() else ""
            after = text[offsets[match.end()]] if match.end() < len(offsets) else ""
            if (before + after).lower() == (before + after).upper():
                yield offsets[match.start()], offsets[match.end() - 1] + 1
