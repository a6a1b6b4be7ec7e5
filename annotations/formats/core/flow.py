"""The reading text, built from a tree's text nodes, with a map back to them.

The map holds one run for each stretch of source that is read as it stands.
"""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from enum import IntEnum

from annotations.formats.core.markup import Element, Text
from annotations.formats.core.records import Block, BlockKind, Span

_WORDS = re.compile(r"[^ \t\r\n\f]+(?: [^ \t\r\n\f]+)*+")
_SOFT_HYPHENS = "\u00ad¬⸗"
_HYPHENS = "-‐‑=" + _SOFT_HYPHENS
# After "Ein-", these words begin a phrase such as "Ein- und Ausgang".
_SUSPENDED = re.compile(r"(?:und|oder|and|or|och|og) ")


class Gap(IntEnum):
    """What stands between two runs. Of several, the last in this list counts."""

    NONE = 0
    SPACE = 1
    GLUE = 2
    JOIN = 3
    """A break inside a word: the hyphen before it goes."""
    BLOCK = 4


class TextFlow:
    def __init__(self, source: str) -> None:
        self.source = source
        self.text = ""
        self.offsets, self.lengths, self.starts = array("q"), array("q"), array("q")
        self.nodes: list[Text] = []
        self.blocks: tuple[Block, ...] = ()
        self.kind: BlockKind = "paragraph"
        self.anchor: int | None = None
        """In a note: how many runs stand before its call."""
        self.verbatim = False
        self._pieces: list[str] = []
        self._length = 0
        self._gap = Gap.BLOCK
        self._line_ended = False
        self._blocks: list[tuple[int, BlockKind, int | None]] = []

    def gap(self, gap: Gap) -> None:
        self._gap = max(self._gap, gap)

    def end_line(self, gap: Gap) -> None:
        """A break that does not say whether it divides a word: a hyphen before it will tell."""
        self._line_ended = True
        self.gap(gap)

    def start_word(self) -> None:
        if self._pieces and self._pieces[-1][-1:].isalnum():
            self.gap(Gap.SPACE)

    def add(self, node: Text) -> None:
        text, at, end = self.source, node.start, node.end
        if node.value is not None:
            text, at, end = node.value, 0, len(node.value)
        if self.verbatim:
            if at < end:
                self._run(node, text[at:end], at)
            return
        for start, piece in _stretches(text[at:end], at):
            self._space(text[at:start])
            self._run(node, piece, start)
            at = start + len(piece)
        self._space(text[at:end])

    def _space(self, space: str) -> None:
        """The end of a line in the source may divide a word too."""
        if space:
            self.gap(Gap.SPACE)
            self._line_ended |= "\n" in space or "\r" in space

    def _run(self, node: Text, piece: str, start: int) -> None:
        gap = self._gap
        if gap == Gap.BLOCK and self._word_runs_on(piece):
            gap = Gap.JOIN
        if gap == Gap.BLOCK:
            self._blocks.append((len(self.nodes), self.kind, self.anchor))
        elif (gap == Gap.JOIN or (self._line_ended and not _SUSPENDED.match(piece))) and (
            hyphen := self._hyphen()
        ):
            if gap == Gap.JOIN or hyphen in _SOFT_HYPHENS or piece[0].islower():
                self._pieces[-1] = self._pieces[-1][:-1]
                self.lengths[-1] -= 1
                self._length -= 1
            gap = Gap.NONE
        if gap in (Gap.SPACE, Gap.BLOCK) and self.nodes and not self.verbatim:
            self._pieces.append(" " if gap == Gap.SPACE else "\n")
            self._length += 1
        self._gap, self._line_ended = Gap.NONE, False
        self.offsets.append(self._length)
        self.lengths.append(len(piece))
        self.starts.append(start)
        self.nodes.append(node)
        self._pieces.append(piece)
        self._length += len(piece)

    def _word_runs_on(self, piece: str) -> bool:
        """Whether a line element begins with the rest of the last word of the line before."""
        lines = self.kind == "line" and bool(self._blocks) and self._blocks[-1][1] == "line"
        return lines and piece[0].islower() and bool(self._hyphen()) and not _SUSPENDED.match(piece)

    def _hyphen(self) -> str:
        """The hyphen that ends the text so far, if it clings to a word."""
        tail = "".join(piece[-2:] for piece in self._pieces[-3:])[-2:]
        return tail[1] if len(tail) == 2 and tail[1] in _HYPHENS and tail[0].isalnum() else ""

    def finish(self) -> None:
        self.text, self._pieces = "".join(self._pieces), []
        ends = [first for first, _, _ in self._blocks[1:]] + [len(self.nodes)]
        self.blocks = tuple(
            Block(*span, kind, None if anchor is None else self._end(anchor))
            for (first, kind, anchor), last in zip(self._blocks, ends, strict=False)
            if (span := trim(self.text, self.offsets[first], self._end(last)))
        )

    def _end(self, runs: int) -> int:
        return self.offsets[runs - 1] + self.lengths[runs - 1] if runs else 0

    def span(self, element: Element) -> Span | None:
        """What is read of an element, less its notes."""
        if element.first_run == element.last_run:
            return None
        return trim(self.text, self.offsets[element.first_run], self._end(element.last_run))

    def runs(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Each run under a span: its number, and the part of it that the span covers."""
        for run in range(max(bisect_right(self.offsets, start) - 1, 0), len(self.nodes)):
            offset = self.offsets[run]
            if offset >= end:
                return
            first, last = max(start - offset, 0), min(end - offset, self.lengths[run])
            if first < last:
                yield run, first, last


def _stretches(text: str, offset: int) -> list[tuple[int, str]]:
    """The parts of a text that have nothing but single spaces in them, with their offsets."""
    core = text.strip(" \t\r\n\f")
    if "\n" in core or "  " in core or "\t" in core or "\r" in core or "\f" in core:
        return [(offset + match.start(), match[0]) for match in _WORDS.finditer(text)]
    return [(offset + text.index(core[0]), core)] if core else []


def trim(text: str, start: int, end: int) -> Span | None:
    """The span without the white space at its ends; None if nothing else is in it."""
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return (start, end) if start < end else None


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap or have at most one character between them joined."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1] + 1:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found
