"""What a document says around each of its mentions, reduced to what is quick to compare."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from zlib import crc32

from linking.candidates.names import name_of, stems
from linking.records import Document, Mention, year_of
from linking.text import fold

NEIGHBOURS = 6
"""How many mentions on either side count as neighbours."""
_WINDOW = 160
_CLOSE = 40
_BITS = 2048
_NUMBER = re.compile(r"[0-9]{1,12}")
_WORD = re.compile(r"[^\W\d_]+")
_CONTINUATION = re.compile(r" (?:[^\W\d_]{1,5}[ '’])??[A-ZÀ-Þ][^\W\d_]{2,}(?: [A-ZÀ-Þ][^\W\d_]+)?")


Position = tuple[float | None, float | None]
"""Where a document stands on two axes: its date in years, and the number in its file's name."""
DATE, ORDER = range(2)


def period(date: str | None) -> tuple[float, float] | None:
    """The first and last moment that a date can mean, in years. 1 BCE is year 0."""
    year = year_of(date)
    if date is None or year is None:
        return None
    start, length = float(year + (year < 0)), 1.0
    for part, count in zip(date[1:].split("-")[1:3], (12, 31), strict=False):
        length /= count
        start += (max(int(part[:2]), 1) - 1) * length
    return start, start + length


def signature(words: Iterable[str]) -> int:
    """A set of words as the bits of a number: small to keep and quick to intersect."""
    bits = 0
    for word in words:
        bits |= 1 << crc32(word.encode()) % _BITS
    return bits


def likeness(a: int, b: int) -> float:
    """The Jaccard similarity of two signatures."""
    shared = (a & b).bit_count()
    return shared and shared / (a | b).bit_count()


@dataclass(frozen=True, slots=True)
class Signatures:
    """Hashed sets of the words around a mention."""

    beside: int
    """The two words on either side, by position."""
    around: int
    """The words of the passage."""
    company: int
    """The neighbouring names and the document's title."""


class DocumentContext:
    """A document with its mentions in reading order. A mention's `place` counts in that order."""

    def __init__(self, document: Document) -> None:
        self.document = document
        mentions = document.mentions
        self.indexes = sorted(range(len(mentions)), key=lambda index: mentions[index].start)
        self.mentions: list[Mention] = [mentions[index] for index in self.indexes]
        self.surfaces = [document.surface(mention) for mention in self.mentions]
        self.names = [name_of(surface) for surface in self.surfaces]
        first = period(document.date)
        last = period(document.date_end) or first
        self.period = (first[0], last[1]) if first and last else None
        serial = max(reversed(_NUMBER.findall(document.id)), key=len, default=None)
        self.position: Position = (
            sum(self.period) / 2 if self.period else None,
            None if serial is None else int(serial),
        )
        self.title = stems(fold(document.title))

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(stems(fold(self.document.text)))

    def heading(self) -> "DocumentContext":
        """The title as a text of its own, whose runs of capitalised words are its mentions."""
        title = self.document.title[:300]
        spans: list[tuple[int, int]] = []
        for word in list(_WORD.finditer(title))[1:]:
            if not word[0][0].isupper():
                continue
            if spans and title[spans[-1][1] : word.start()] in (" ", "-"):
                spans[-1] = spans[-1][0], word.end()
            else:
                spans.append(word.span())
        mentions = tuple(Mention(start, end) for start, end in spans[:5])
        return DocumentContext(replace(self.document, text=title, mentions=mentions))

    def longer(self, place: int) -> str | None:
        """A surface with the name that follows on from it: "Vita" in "Vita di Castruccio"."""
        more = _CONTINUATION.match(self.document.text, self.mentions[place].end)
        return self.surfaces[place] + more[0] if more else None

    def word_before(self, place: int) -> str:
        """The beginning of the word that leads a phrase or stands before it: "mein", "your"."""
        start, words = self.mentions[place].start, self.surfaces[place].split(None, 1)
        if len(words) < 2 or not words[0].islower():
            words = self.document.text[max(start - 30, 0) : start].split()[-1:]
        return fold("".join(words[:1]))[:4]

    def neighbours(self, place: int) -> list[int]:
        """The places around one, nearest first."""
        return [
            other
            for step in range(1, NEIGHBOURS + 1)
            for other in (place - step, place + step)
            if 0 <= other < len(self.mentions)
        ]

    def gap(self, a: int, b: int) -> int:
        """The characters between two mentions."""
        first, second = self.mentions[min(a, b)], self.mentions[max(a, b)]
        return max(second.start - first.end, 0)

    def adjoining(self, place: int) -> list[int]:
        """The mentions right before and after one, if only a few words lie between."""
        return [
            other
            for other in (place - 1, place + 1)
            if 0 <= other < len(self.mentions) and self.gap(place, other) <= _CLOSE
        ]

    def passage(self, place: int) -> tuple[list[str], list[str]]:
        """The folded words before and after a mention."""
        text, mention = self.document.text, self.mentions[place]
        before = text[max(mention.start - _WINDOW, 0) : mention.start]
        return fold(before).split(), fold(text[mention.end : mention.end + _WINDOW]).split()

    def signatures(self, place: int, before: list[str], after: list[str]) -> Signatures:
        beside = [f"<{step}{word[:5]}" for step, word in enumerate(before[:-3:-1])]
        beside += [f">{step}{word[:5]}" for step, word in enumerate(after[:2])]
        company = {self.names[other] for other in self.neighbours(place)} - {self.names[place]}
        return Signatures(
            signature("0" + word[:2] if word[2:].isdigit() else word for word in beside),
            signature(word[:5] for word in before + after if len(word) > 4),
            signature([*stems(" ".join(company)), *company, *self.title]),
        )
