"""Finds the names of a text again after the transcription has been corrected.

Each occurrence of a name's words is paired with the one that has the same surroundings, from the
widest surroundings to the narrowest. The rest are looked for by likeness, near their old places.
"""

import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import partial

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from annotations.formats.core.flow import trim
from annotations.formats.core.records import Anchor, Span

# Scripts written without spaces count each character as a word.
_WORD = re.compile(r"[^\W\u2e80-\u9fff]+|\S")
_UNSEEN = re.compile(r".[\xad\u0300-\u036f]+")
_WIDEST = 200
_CONTEXT = 40
_REACH = 1_000
"""How far from its expected place a changed name is looked for."""


def reanchor(old_text: str, new_text: str, spans: Sequence[Span]) -> list[Anchor]:
    """Where each span now stands. No two different spans are given the same place."""
    if old_text == new_text:
        return [Anchor("same", span) for span in spans]
    old, new = _Plain(old_text), _Plain(new_text)
    moved = _reanchor(old.text, new.text, [old.inward(span) for span in spans])
    return [
        anchor
        if not anchor.span
        else Anchor("doubtful", new.outward(anchor.span))
        if anchor.status == "doubtful"
        else _settled(span, new.outward(anchor.span))
        for span, anchor in zip(spans, moved, strict=True)
    ]


def plain(text: str) -> str:
    """The text without what no reader can see: soft hyphens, and how accents are stored."""
    return _Plain(text).text


class _Plain:
    """A text with its accents composed and its soft hyphens gone, and a map to and fro."""

    def __init__(self, text: str) -> None:
        # Where each altered piece ends, in the given text and in this one.
        self._outer, self._inner = [0], [0]
        self.text = _UNSEEN.sub(self._altered, text)

    def _altered(self, piece: re.Match[str]) -> str:
        composed = unicodedata.normalize("NFC", piece[0]).replace("\xad", "")
        self._inner.append(self._inner[-1] + piece.start() - self._outer[-1] + len(composed))
        self._outer.append(piece.end())
        return composed

    def inward(self, span: Span) -> Span:
        start, end = (_shifted(at, self._outer, self._inner) for at in span)
        return start, end

    def outward(self, span: Span) -> Span:
        start, end = (_shifted(at, self._inner, self._outer) for at in span)
        return start, end


def _shifted(offset: int, marks: list[int], onto: list[int]) -> int:
    last = bisect_right(marks, offset) - 1
    return min([onto[last] + offset - marks[last], *onto[last + 1 : last + 2]])


def _reanchor(old_text: str, new_text: str, spans: Sequence[Span]) -> list[Anchor]:
    if old_text == new_text:
        return [Anchor("same", span) for span in spans]
    old, new = _Side(old_text), _Side(new_text)
    surfaces = {old_text[start:end] for start, end in spans}
    olds, news = old.occurrences(surfaces), new.occurrences(surfaces)
    for start, end in spans:
        olds[old_text[start:end]].add((start, end))
    sure = _untouched(old_text, new_text, olds, news)
    for surface in surfaces:
        sure |= _pair(old, new, olds[surface], news[surface])
    search = _Search(old, new, sure)
    found = {span: _settled(span, sure[span]) for span in spans if span in sure}
    for span in sorted(set(spans) - found.keys()):
        surface = old_text[span[0] : span[1]]
        found[span] = search.find(span, len(olds[surface]), news[surface])
    return [found[span] for span in spans]


def _settled(old: Span, new: Span) -> Anchor:
    return Anchor("same" if old == new else "moved", new)


class _Side:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = [(m.start(), hash(m[0])) for m in re.finditer(r"[^\r\n]+", text)]

    def occurrences(self, surfaces: Collection[str]) -> dict[str, set[Span]]:
        lengths: dict[str, set[int]] = defaultdict(set)
        for surface in surfaces:
            if first := _WORD.match(surface):
                lengths[first[0]].add(len(surface))
        found: dict[str, set[Span]] = defaultdict(set)
        for word in _WORD.finditer(self.text):
            for length in lengths.get(word[0], ()):
                start = word.start()
                if (surface := self.text[start : start + length]) in surfaces:
                    found[surface].add((start, start + length))
        return found

    def around(self, span: Span, left: int, right: int) -> int:
        """A fingerprint of so many characters on each side, whatever their white space."""
        before = "".join(self.text[max(span[0] - 2 * left, 0) : span[0]].split())[-left:]
        after = "".join(self.text[span[1] : span[1] + 2 * right].split())[:right]
        return hash((before, after))

    def place_in_line(self, span: Span) -> Hashable:
        start, line = self.lines[bisect_right(self.lines, span[0], key=lambda item: item[0]) - 1]
        return line, span[0] - start

    def unique_lines(self) -> dict[int, int]:
        counts = Counter(line for _, line in self.lines)
        return {line: start for start, line in self.lines if counts[line] == 1}


def _untouched(
    old: str, new: str, olds: dict[str, set[Span]], news: dict[str, set[Span]]
) -> dict[Span, Span]:
    """Pair, and take out, the occurrences well before the first change or after the last."""
    head, tail = Prefix.similarity(old, new), Postfix.similarity(old, new)
    # Where head and tail overlap, a repeated passage came or went, and nobody can say which.
    shorter, shift = min(len(old), len(new)), len(new) - len(old)
    head, tail = min(head, shorter - tail), min(tail, shorter - head)
    pairs = {}
    for surface, spans in olds.items():
        for start, end in list(spans):
            if end + _WIDEST <= head or start - _WIDEST >= len(old) - tail:
                by = 0 if end + _WIDEST <= head else shift
                pairs[start, end] = start + by, end + by
                spans.remove((start, end))
                news[surface].discard((start + by, end + by))
    return pairs


def _pair(old: _Side, new: _Side, olds: set[Span], news: set[Span]) -> dict[Span, Span]:
    """Pair, and take out, occurrences of the same words that their surroundings identify."""
    pairs: dict[Span, Span] = {}
    disputed: set[Span] = set()

    def agreeing(
        key: Callable[[_Side, Span], Hashable], most: float = math.inf
    ) -> dict[Span, Span]:
        before, after = _grouped(olds, partial(key, old)), _grouped(news, partial(key, new))
        return {
            a: b
            for context, group in before.items()
            if len(group) == len(after.get(context, ())) <= most
            for a, b in zip(group, after[context], strict=True)
        }

    def window(left: int, right: int) -> Callable[[_Side, Span], int]:
        return partial(_Side.around, left=left, right=right)

    def one_sided(width: int) -> dict[Span, Span]:
        """One side alone will do, unless the other side speaks for another occurrence."""
        by_left, by_right = agreeing(window(width, 0), 1), agreeing(window(0, width), 1)
        claims = set(by_left.items()) | set(by_right.items())
        from_old, to_new = Counter(a for a, _ in claims), Counter(b for _, b in claims)
        disputed.update(a for a, b in claims if from_old[a] > 1 or to_new[b] > 1)
        return {a: b for a, b in claims if _has_context(old.text, a, a in by_left, a in by_right)}

    rounds = (
        partial(agreeing, window(_WIDEST, _WIDEST)),
        partial(agreeing, _Side.place_in_line),
        partial(one_sided, _WIDEST),
        partial(agreeing, window(_CONTEXT, _CONTEXT)),
        partial(agreeing, window(12, 12)),
        partial(one_sided, _CONTEXT),
        partial(one_sided, 15),
    )
    for pairing in rounds:
        for a, b in pairing().items() if olds and news else ():
            if a not in disputed:
                pairs[a] = b
                olds.remove(a)
                news.remove(b)
    return pairs


def _has_context(text: str, span: Span, left: bool, right: bool) -> bool:
    """The edge of the text is no evidence: whatever stands first has it."""
    return (left and span[0] >= 10) or (right and len(text) - span[1] >= 10)


def _grouped(spans: Iterable[Span], key: Callable[[Span], Hashable]) -> dict[Hashable, list[Span]]:
    groups = defaultdict(list)
    for span in sorted(spans):
        groups[key(span)].append(span)
    return groups


class _Search:
    """Looks for a name whose words or surroundings have changed."""

    def __init__(self, old: _Side, new: _Side, sure: dict[Span, Span]) -> None:
        self.old, self.new = old.text, new.text
        self.taken = set(sure.values())
        lines = new.unique_lines()
        marks = [
            (start, lines[line]) for line, start in old.unique_lines().items() if line in lines
        ]
        marks += [(a[0], b[0]) for a, b in sure.items()]
        self.landmarks = sorted([(0, 0), *marks, (len(self.old), len(self.new))])

    def find(self, span: Span, rivals: int, unpaired: set[Span]) -> Anchor:
        """`rivals` and `unpaired` are what is left of the same words in the old and new text."""
        after = min(bisect_left(self.landmarks, (span[0] + 1,)), len(self.landmarks) - 1)
        places = [span[0] + new - old for old, new in self.landmarks[max(after - 1, 0) : after + 1]]
        score, found = max(self._likeliest(span, place) for place in dict.fromkeys(places))
        surface, words = self.old[span[0] : span[1]], self.new[found[0] : found[1]]
        if (
            score >= 70
            and found not in self.taken
            and fuzz.ratio(surface.lower(), words.lower()) >= 50
        ):
            self.taken.add(found)
            certain = words == surface and score >= 85 and rivals == 1 and unpaired <= {found}
            return _settled(span, found) if certain else Anchor("doubtful", found)
        # With as many left on each side, the passage round the name was probably rewritten.
        if len(unpaired) == rivals <= 100 and (free := unpaired - self.taken):
            found = min(free, key=lambda other: abs(other[0] - places[0]))
            self.taken.add(found)
            return Anchor("doubtful", found)
        return Anchor("vanished")

    def _likeliest(self, span: Span, place: int) -> tuple[float, Span]:
        """How alike the most similar passage near a place is, and the name's part of it."""
        first = max(span[0] - _CONTEXT, 0)
        passage = self.old[first : span[1] + _CONTEXT]
        at = max(place - (span[0] - first), 0)
        if not self.new.startswith(passage, at):
            origin = max(place - _REACH, 0)
            match = fuzz.partial_ratio_alignment(passage, self.new[origin : place + _REACH])
            if not match or match.dest_start == match.dest_end:
                return 0, (0, 0)
            at = origin + match.dest_start
        similar = self.new[at : at + len(passage)]
        steps = Levenshtein.opcodes(passage, similar)
        start, end = span[0] - first, span[1] - first
        touched = [step for step in steps if step.src_start < end and step.src_end > start]
        if not touched:
            return 0, (0, 0)
        head, tail = touched[0], touched[-1]
        start = at + min(head.dest_start + start - head.src_start, head.dest_end)
        end = at + max(tail.dest_end - (tail.src_end - end), tail.dest_start)
        return fuzz.ratio(passage, similar), self._whole_words(span, start, end)

    def _whole_words(self, old: Span, start: int, end: int) -> Span:
        """Widen a span to the ends of its words, on each side where the old one reached them."""

        def splits(text: str, at: int) -> bool:
            return 0 < at < len(text) and text[at - 1 : at + 1].isalnum()

        if not (span := trim(self.new, start, end)):
            return 0, 0
        start, end = span
        for _ in range(_CONTEXT):
            start -= splits(self.new, start) and not splits(self.old, old[0])
            end += splits(self.new, end) and not splits(self.old, old[1])
        return start, end
