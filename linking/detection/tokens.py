"""Documents as one stream of tokens, so that all later work is done on arrays."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linking.records import Document, Mention
from linking.text import Taken

Hashes = NDArray[np.uint64]
Indices = NDArray[np.intp]

# Combining accents and soft hyphens belong to their word; other invisible marks are no tokens.
_TOKEN = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f\u00ad])*|[^\s\u200b-\u200f\ufeff]|\n")
# A line of this length was wrapped by whoever typed it, and its sentence goes on.
_WRAPPED = re.compile(r"^(.{50,100})\n(?=\S)", re.MULTILINE)
BREAK = "\n"
"""Ends a paragraph or a verse, and stands before and after every document. No name crosses it."""


def digest(text: str) -> int:
    data = text.encode(errors="surrogatepass")
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "little")


def _normalized(word: str) -> str:
    """NFC, with straight apostrophes and no soft hyphens."""
    return unicodedata.normalize("NFC", word).replace("’", "'").replace("\u00ad", "")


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
        vocabulary = {BREAK: 0}
        rows, lengths = [], []
        for document in documents:
            found = [
                (vocabulary.setdefault(match[0], len(vocabulary)), *match.span())
                for match in _TOKEN.finditer(_WRAPPED.sub(r"\1 ", document.text))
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
    def _word_in_document(self) -> Indices:
        return np.unique(mix(self.lowered, self.document), return_inverse=True)[1]

    def share_at(self, places: NDArray[np.bool_]) -> NDArray[np.float64]:
        """For each token, the share of its word's uses in the document that are at these places."""
        word = self._word_in_document
        return (np.bincount(word, places) / np.bincount(word))[word]

    def mentions(self) -> Iterator[tuple[int, int, str]]:
        """The first token, length and type of each mention that is made of whole tokens.

        Of nested mentions only the outer one counts.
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
                if starts[first] >= mention.start and ends[stop - 1] <= mention.end:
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
