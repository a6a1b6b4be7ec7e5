"""Documents as one stream of tokens, so that all later work is done on arrays."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from hashlib import blake2b
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linking.kb.spelling import skeleton
from linking.records import Document, Mention
from linking.text import Taken, fold

Hashes = NDArray[np.uint64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

# Combining accents and soft hyphens belong to their word; other invisible marks are no tokens.
# Words that a transcription has run together part again: "DublinI", "KRAUSWien", "Paris10".
_TOKEN = re.compile(
    r"\d+(?=[A-ZÀ-Þ])|[A-ZÀ-Þ]{3,}(?=[A-ZÀ-Þ][a-zß-ÿ]{3})"
    r"|[^\W_](?:(?!(?<=[a-zß-ÿ]{3})[A-ZÀ-Þ]|(?<=[a-zß-ÿ]{5})\d)[^\W_]|[\u0300-\u036f\u00ad])*"
    r"|[^\s\u200b-\u200f\ufeff]|\n"
)
_ENDING = re.compile(r"(?<=[a-z]{3})(?:e[mnr]|[aeiou]m?|s)+$")
# A line of this length was wrapped by whoever typed it, and its sentence goes on.
_WRAPPED = re.compile(r"^(.{50,100})\n(?=\S)", re.MULTILINE)
MAX_WIDTH = 120
BREAK = "\n"
"""Ends a paragraph or a verse, and stands before and after every document. No name crosses it."""


def digest(text: str) -> int:
    data = text.encode(errors="surrogatepass")
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "little")


def _normalized(word: str) -> str:
    """NFC, with straight apostrophes and no soft hyphens."""
    return unicodedata.normalize("NFC", word).replace("’", "'").replace("\u00ad", "")


@lru_cache(maxsize=2**17)
def _folded(word: str) -> str:
    return fold(word).replace(" ", "") if word[0].isalnum() else ""


def words_of(name: str) -> tuple[str, ...]:
    """The folded words of a name, as `Tokens.folded` would give them."""
    return tuple(filter(None, map(_folded, _TOKEN.findall(name))))


@lru_cache(maxsize=2**17)
def stem(folded: str) -> str:
    """What inflection and old spelling leave of a word: "Cöln", "Kölns" and "Kölner" agree."""
    return _ENDING.sub("", skeleton(folded)) or folded


def _unwrapped(text: str) -> str:
    """Unless most lines are wrapped, a line of that length is a short paragraph."""
    joined, wrapped = _WRAPPED.subn(r"\1 ", text)
    lines = sum(bool(line.strip()) for line in text.split("\n"))
    return joined if 2 * wrapped >= lines else text


def joined_lines(text: str) -> str:
    """Plain text with spaces for the line breaks that only wrap it, at whatever width.

    A line that is much shorter than the longest ends its paragraph, as an empty one does.
    """
    lines = text.split("\n")
    width = max(map(len, lines))
    if width > MAX_WIDTH:
        return text
    ends = (
        " " if len(line) >= width / 2 and line.strip() and following.strip() else "\n"
        for line, following in pairwise(lines)
    )
    return "".join(map(add, lines, ends)) + lines[-1]


def annotated_text(document: Document) -> str:
    """The text, with line breaks in place of the parts that the edition does not annotate."""
    text, pieces, at = _unwrapped(document.text), [], 0
    for start, end in sorted(document.skipped):
        if end > (start := max(start, at)):
            pieces += [text[at:start], "\n".ljust(end - start)]
            at = end
    return "".join(pieces) + text[at:]


def mix(first: NDArray[Any], *others: NDArray[Any] | int) -> Hashes:
    """One hash for each combination of values."""
    mixed = first.astype(np.uint64)
    for other in others:
        mixed ^= mixed >> np.uint64(29)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed += np.asarray(other).astype(np.uint64)
    return mixed


def shift(values: NDArray[Any], offset: int) -> NDArray[Any]:
    """Each token's neighbour `offset` places to the right."""
    return np.roll(values, -offset)


def without_overlaps(document: Document, proposed: Iterable[Mention]) -> list[Mention]:
    """Those that overlap neither the document's mentions nor one that was proposed earlier."""
    taken = Taken(document.text, ((m.start, m.end) for m in document.mentions))
    kept = []
    for mention in proposed:
        if not taken.overlaps(mention.start, mention.end):
            taken.add(mention.start, mention.end)
            kept.append(mention)
    return kept


class Tokens:
    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = documents
        self.size = sum(len(document.text) for document in documents)
        vocabulary = {BREAK: 0}
        rows, lengths = [], []
        for document in documents:
            found = [
                (vocabulary.setdefault(match[0], len(vocabulary)), *match.span())
                for match in _TOKEN.finditer(annotated_text(document))
            ]
            end = len(document.text)
            # Two breaks a side keep every feature within its own document.
            padded = [(0, 0, 0)] * 2 + found + [(0, end, end)] * 2
            rows.append(np.array(padded, np.intp))
            lengths.append(len(padded))
        self.vocabulary = list(vocabulary)
        self.word, self.start, self.end = np.concatenate([np.empty((0, 3), np.intp), *rows]).T
        self.document = np.repeat(np.arange(len(documents)), lengths)
        self.bounds = np.cumsum([0, *lengths])

    def __len__(self) -> int:
        return len(self.word)

    def where(self, test: Callable[[str], bool]) -> NDArray[np.bool_]:
        return np.array([test(word) for word in self.vocabulary], bool)[self.word]

    def hashed(self, form: Callable[[str], str]) -> Hashes:
        """The hash of some form of each token, worked out once for each distinct word."""
        forms = [form(word) for word in self.vocabulary]
        hashes = {text: digest(text) for text in set(forms)}
        return np.array([hashes[text] for text in forms], np.uint64)[self.word]

    @cached_property
    def written(self) -> Hashes:
        return self.hashed(_normalized)

    @cached_property
    def lowered(self) -> Hashes:
        return self.hashed(lambda word: _normalized(word).lower())

    @cached_property
    def folded(self) -> list[str]:
        """For each word of the vocabulary, lower-case ASCII; empty for punctuation."""
        return list(map(_folded, self.vocabulary))

    @cached_property
    def stems(self) -> Hashes:
        return self.hashed(lambda word: stem(_folded(word)) or word)

    @cached_property
    def _word_in_document(self) -> Indices:
        return np.unique(mix(self.lowered, self.document), return_inverse=True)[1]

    def share_at(self, places: NDArray[np.bool_]) -> NDArray[np.float64]:
        """For each token, the share of its word's uses in the document that are at these places."""
        word = self._word_in_document
        return (np.bincount(word, places) / np.bincount(word))[word]

    def mentions(self) -> Iterator[tuple[int, int, str]]:
        """The first token, length and type of each mention that begins with a token.

        One that ends within a word covers that word. Of nested mentions only the outer one counts.
        """
        for index, document in enumerate(self.documents):
            low, high = self.bounds[index] + 2, self.bounds[index + 1] - 2
            starts, ends = self.start[low:high], self.end[low:high]
            free = 0
            for mention in sorted(document.mentions, key=lambda m: (m.start, -m.end)):
                first = int(np.searchsorted(ends, mention.start, side="right"))
                stop = int(np.searchsorted(starts, mention.end))
                if not free <= first < stop:
                    continue
                if starts[first] >= mention.start:
                    free = stop
                    yield low + first, stop - first, mention.type

    def by_document(self, spans: Iterable[tuple[int, int, str]]) -> list[list[Mention]]:
        """The reverse of `mentions`. Spans that cross a break are dropped."""
        found: list[list[Mention]] = [[] for _ in self.documents]
        for first, length, type in spans:
            if self.word[first : first + length].all():
                start, end = int(self.start[first]), int(self.end[first + length - 1])
                found[self.document[first]].append(Mention(start, end, type))
        return found
