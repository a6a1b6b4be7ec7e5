"""Where in the source the tags of a span of the reading text must go."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable

from annotations.formats.core.flow import trim
from annotations.formats.core.markup import Element
from annotations.formats.core.markup_file import MarkupFile, Piece, Unwritable
from annotations.formats.core.records import Span

MAX_NAME = 2_000


def checked_span(text: str, start: int, end: int) -> Span:
    """The span less the white space at its ends."""
    if not 0 <= start <= end <= len(text):
        raise Unwritable("The span lies outside the text.")
    if end - start > MAX_NAME:
        raise Unwritable(f"A name may have at most {MAX_NAME:,} characters.")
    if not (span := trim(text, start, end)):
        raise Unwritable("The span holds no text.")
    return span


class Spans:
    """Finds the span that another would cross, since tags can nest but not overlap."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._by_start = sorted(spans)
        self._by_end = sorted((end, start) for start, end in self._by_start)

    def crossed(self, start: int, end: int, ignoring: Collection[Span] = ()) -> Span | None:
        def inside(pairs: list[Span]) -> list[Span]:
            return pairs[bisect_left(pairs, (start + 1,)) : bisect_left(pairs, (end,))]

        crossing = [span for span in inside(self._by_start) if span[1] > end]
        crossing += [(first, last) for last, first in inside(self._by_end) if first < start]
        return next((span for span in crossing if span not in ignoring), None)


class Placer:
    def __init__(self, file: MarkupFile, across_blocks: bool = False) -> None:
        self.file, self.flow = file, file.flow
        self.across_blocks = across_blocks
        self.tagged = Spans(file.tags)

    def place(self, start: int, end: int, ignoring: Collection[Span] = ()) -> list[Piece]:
        """One piece, or several where the span crosses an element's border."""
        start, end = checked_span(self.flow.text, start, end)
        if other := self.tagged.crossed(start, end, ignoring):
            raise Unwritable(
                f"It overlaps part of the tagged name “{self.flow.text[slice(*other)]}”."
            )
        self._check_blocks(start, end)
        runs = list(self.flow.runs(start, end))
        top = self._container([self.flow.nodes[run].parent for run, _, _ in runs], start, end)
        pieces: list[Piece] = []
        for run, first, last in runs:
            offset = self.flow.offsets[run]
            if self.flow.text[offset + first : offset + last].isspace():
                continue
            piece = self._element(run, top, start, end) or self._text(run, first, last, runs)
            before = pieces[-1] if pieces else None
            if (
                before
                and before.parent is piece.parent
                and self._fits(before.parent, before.end, piece.start)
            ):
                before.end, before.ends_in_cdata = piece.end, piece.ends_in_cdata
            else:
                pieces.append(piece)
        return pieces

    def _check_blocks(self, start: int, end: int) -> None:
        blocks = self.flow.blocks
        first, last = (
            bisect_right(blocks, at, key=lambda b: b.start) - 1 for at in (start, end - 1)
        )
        verse = all(block.kind == "line" for block in blocks[first : last + 1])
        if first != last and not verse and not self.across_blocks:
            raise Unwritable("It runs from one paragraph, heading or note into the next.")

    def _covers(self, element: Element, start: int, end: int) -> bool:
        span = self.flow.span(element)
        return span is not None and start <= span[0] and span[1] <= end

    def _container(self, parents: list[Element], start: int, end: int) -> Element:
        """The innermost element that has the whole span in it and may hold its tag."""
        common = list(parents[0].lineage())
        for parent in set(parents[1:]):
            lineage = set(parent.lineage())
            common = [element for element in common if element in lineage]
        for element in common:
            outer = element.parent
            hoist = outer and self.file.wraps_whole(outer) and self._covers(outer, start, end)
            if self.file.holds_names(element) and not element.virtual and not hoist:
                return element
        return common[-1]

    def _element(self, run: int, top: Element, start: int, end: int) -> Piece | None:
        """The outermost element round a run that can go into the name whole."""
        piece = None
        for element in self.flow.nodes[run].parent.lineage():
            if element is top or not element.parent:
                break
            if element.virtual:
                continue
            if not self._covers(element, start, end):
                break
            if self.file.fits_in_name(element) and self.file.holds_names(element.parent):
                piece = Piece(element.parent, element.start, element.end)
        return piece

    def _text(self, run: int, first: int, last: int, runs: list[tuple[int, int, int]]) -> Piece:
        flow, node = self.flow, self.flow.nodes[run]
        parent = next(element for element in node.parent.lineage() if not element.virtual)
        if not self.file.takes_tag(parent):
            raise Unwritable(
                f"It lies in <{parent.prefix}{parent.name}>, which cannot hold a name."
            )
        if node.value is None:
            at = flow.starts[run]
            return Piece(parent, at + first, at + last, node.cdata, node.cdata)
        neighbours = [n for n in (runs[0][0] - 1, runs[-1][0] + 1) if 0 <= n < len(flow.nodes)]
        if (
            last - first < flow.lengths[run]
            or any(flow.nodes[n].start == node.start and flow.lengths[n] for n in neighbours)
            or not self._fits(parent, node.start, node.end)
            or any(e.virtual and e.first_run == e.last_run for e in node.parent.lineage())
        ):
            raise Unwritable(f"It lies inside the entity {flow.source[node.start : node.end]}")
        return Piece(parent, node.start, node.end)

    def _fits(self, parent: Element, start: int, end: int) -> bool:
        """Whether the children that begin in a stretch of the source may stand in a name."""
        first, last = (
            bisect_left(parent.children, at, key=lambda c: c.start) for at in (start, end)
        )
        between = parent.children[first:last]
        return all(self.file.fits_in_name(c) for c in between if isinstance(c, Element))
