"""A document laid out for reading: split into parts, each note after its paragraph."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from django.db.models import Q

from annotations.models import Document, DocumentVersion, Mention

PART_LENGTH = 15_000


@dataclass(frozen=True)
class Passage:
    start: int
    end: int
    kind: str = "paragraph"
    anchor: int | None = None
    """For a note: the offset of its marker in the main text."""
    number: int = 0
    """For a note: its number in the document."""
    names: list[Mention] = field(default_factory=list)
    """Its mentions by start offset, the longer first."""


@dataclass(frozen=True)
class Part:
    number: int
    count: int
    version: DocumentVersion
    passages: list[Passage]

    @property
    def names(self) -> list[Mention]:
        """The mentions in reading order."""
        return list(dict.fromkeys(name for passage in self.passages for name in passage.names))


def current_version(document: Document) -> DocumentVersion:
    """The document's reading text without its bytes. It is empty until an import has finished."""
    versions = DocumentVersion.objects.only("number", "text", "blocks", "unannotated")
    return versions.filter(pk=document.current_id or 0).first() or DocumentVersion(number=0)


def part(document: Document, number: int = 1, holding: Mention | None = None) -> Part:
    """The part with that number, or else the one that holds a mention."""
    version = current_version(document)
    parts = _parts(version.text, version.blocks or [[0, len(version.text)]])
    if holding:
        at = holding.start
        number = next(
            (n for n, rows in enumerate(parts, 1) if any(p.start <= at < p.end for p in rows)),
            number,
        )
    number = max(1, min(number, len(parts)))
    return Part(number, len(parts), version, _with_names(document, parts[number - 1]))


def _parts(text: str, blocks: list[list]) -> list[list[Passage]]:
    main = [Passage(*block) for block in blocks if "note" not in block]
    notes = [Passage(*block) for block in blocks if "note" in block]
    starts = [passage.start for passage in main]
    called: dict[int, list[Passage]] = {}
    for number, note in enumerate(notes, 1):
        at = note.start if note.anchor is None else note.anchor
        called.setdefault(bisect_right(starts, at), []).append(replace(note, number=number))
    ordered = called.get(0, [])
    for index, passage in enumerate(main, 1):
        ordered += [passage, *called.get(index, ())]
    parts: list[list[Passage]] = [[]]
    length = 0
    for passage in ordered:
        for piece in _pieces(text, passage):
            stays = piece.kind == "note" and length < 2 * PART_LENGTH
            if length and length + piece.end - piece.start > PART_LENGTH and not stays:
                parts.append([])
                length = 0
            parts[-1].append(piece)
            length += piece.end - piece.start
    return parts


def _pieces(text: str, passage: Passage) -> Iterator[Passage]:
    """A passage that is longer than a part is cut after a sentence, or failing that a word."""
    while passage.end - passage.start > PART_LENGTH:
        limit = passage.start + PART_LENGTH
        cuts = (text.rfind(gap, limit - PART_LENGTH // 2, limit) + 1 for gap in ("\n", ". ", " "))
        cut = next(filter(None, cuts), limit)
        yield replace(passage, end=cut)
        passage = replace(passage, start=cut)
    yield passage


def _with_names(document: Document, passages: list[Passage]) -> list[Passage]:
    nearby = Q(pk__in=[])
    for notes in (False, True):
        if rows := [passage for passage in passages if (passage.kind == "note") == notes]:
            nearby |= Q(start__lt=max(p.end for p in rows), end__gt=min(p.start for p in rows))
    names = list(
        document.mentions.filter(nearby).select_related("entity").order_by("start", "-end")
    )
    in_order = sorted(passages, key=lambda passage: passage.start)
    ends = [passage.end for passage in in_order]
    for name in names:
        for passage in in_order[bisect_right(ends, name.start) : bisect_left(ends, name.end) + 1]:
            if passage.start < name.end:
                passage.names.append(name)
    return passages
