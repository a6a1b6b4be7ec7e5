"""How often a project's words and names are really tagged, kept as hashes and counts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from linking.detection.tokens import Hashes, Indices, Tokens, mix, shift
from linking.records import TYPES, Document, Mention

MAX_TOKENS = 12
"""Longer names are left to the other features."""
SEEN = len(TYPES) + 1
"""The last column of counts. Before it: tagged as each type, and tagged with no type."""
WRITTEN, LOWERED, WORD = range(3)
"""What a key stands for: a name as written, a name in any letter case, or a single word."""

Counts = NDArray[np.int32]


def type_index(type: str) -> int:
    return TYPES.index(type) if type in TYPES else len(TYPES)


def _phrases(tokens: Tokens, kind: int) -> Iterator[tuple[int, Hashes]]:
    """For each length, the key of the phrase that starts at each token."""
    words = tokens.lowered if kind == LOWERED else tokens.written
    keys = mix(words, kind)
    yield 1, keys
    if kind != WORD:
        for length in range(2, MAX_TOKENS + 1):
            keys = mix(keys, shift(words, length - 1))
            yield length, keys


@dataclass(frozen=True)
class Occurrences:
    """Where the phrases of a sorted table of keys stand in a text."""

    first: Indices
    length: Indices
    row: Indices

    @classmethod
    def find(cls, keys: Hashes, tokens: Tokens, kind: int) -> "Occurrences":
        # Most phrases are in no table, and a bit for each key turns them away without a search.
        mask = np.uint64(2**22 - 1)
        likely = np.zeros(2**22, bool)
        likely[keys & mask] = True
        found = []
        for length, phrases in _phrases(tokens, kind):
            first = np.flatnonzero(likely[phrases & mask])
            row = np.searchsorted(keys, phrases[first]).clip(max=len(keys) - 1)
            hit = keys[row] == phrases[first]
            found.append([first[hit], np.full(hit.sum(), length), row[hit]])
        return cls(*np.concatenate(found, axis=1))


def _keys_at(tokens: Tokens, kind: int, first: Indices, length: Indices) -> Hashes:
    """The keys of the given phrases; 0 for one that is too long."""
    keys = np.zeros(len(first), np.uint64)
    for size, phrases in _phrases(tokens, kind):
        keys[length == size] = phrases[first[length == size]]
    return keys


def _tagged(tokens: Tokens, kind: int) -> tuple[Indices, Hashes, Indices]:
    """The place, key and type of every tagged name, or of every word of one."""
    spans = [(first, length, type_index(type)) for first, length, type in tokens.mentions()]
    if kind == WORD:
        spans = [(first + i, 1, type) for first, length, type in spans for i in range(length)]
    first, length, types = np.array(spans, np.intp).reshape(-1, 3).T
    keys = _keys_at(tokens, kind, first, length)
    return first[keys > 0], keys[keys > 0], types[keys > 0]


def _tally(keys: Hashes, tokens: Tokens, kind: int, found: Occurrences) -> Counts:
    """For each occurrence, the counts of its phrase within its own document."""
    first, tagged, types = _tagged(tokens, kind)
    pairs, pair = np.unique(
        tokens.document[found.first] * len(keys) + found.row, return_inverse=True
    )
    counts = np.zeros((len(pairs), SEEN + 1), np.int32)
    counts[:, SEEN] = np.bincount(pair, minlength=len(pairs))
    own = tokens.document[first] * len(keys) + np.searchsorted(keys, tagged)
    np.add.at(counts, (np.searchsorted(pairs, own), types), 1)
    return counts[pair]


@dataclass(frozen=True)
class NameCounts:
    keys: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))
    counts: Counts = field(default_factory=lambda: np.empty((0, SEEN + 1), np.int32))

    @classmethod
    def count(cls, tokens: Tokens) -> "NameCounts":
        tagged = {kind: _tagged(tokens, kind) for kind in (WRITTEN, LOWERED, WORD)}
        words = mix(tokens.written, WORD)
        keys = np.unique(np.concatenate([words, tagged[WRITTEN][1], tagged[LOWERED][1]]))
        counts = np.zeros((len(keys), SEEN + 1), np.int32)
        for kind, (_, names, types) in tagged.items():
            np.add.at(counts, (np.searchsorted(keys, names), types), 1)
            np.add.at(counts[:, SEEN], Occurrences.find(keys, tokens, kind).row, 1)
        return cls(keys, counts)

    def find(self, tokens: Tokens, kind: int, counted: bool) -> tuple[Occurrences, Counts]:
        """Occurrences with their counts.

        With `counted` (these tokens are the training set), a document's own counts are left
        out. Otherwise the tagger would learn that every name is a known one.
        """
        found = Occurrences.find(self.keys, tokens, kind)
        counts = self.counts[found.row]
        return found, counts - _tally(self.keys, tokens, kind, found) if counted else counts


def known_name_matcher(
    known: Mapping[str, str], counted: NameCounts
) -> Callable[[Tokens], list[list[Mention]]]:
    """An exact matcher for the known names that the tagger did not see in training."""
    known = {surface: type for surface, type in known.items() if _is_distinctive(surface)}
    names = Tokens([Document("", " ".join(surface.split())) for surface in known])
    keys = _keys_at(names, WRITTEN, names.bounds[:-1] + 2, np.diff(names.bounds) - 4)
    keys[np.isin(keys, counted.keys)] = 0
    keys, index = np.unique(keys, return_index=True)
    types = np.array(list(known.values()), object)[index]

    def find(tokens: Tokens) -> list[list[Mention]]:
        found = Occurrences.find(keys, tokens, WRITTEN)
        return tokens.by_document(zip(found.first, found.length, types[found.row], strict=True))

    return find


def _is_distinctive(surface: str) -> bool:
    """False for forms such as "he", "ib." and "M.", whose meaning depends on context."""
    return sum(map(str.isalpha, surface)) > 1 and not surface.islower()
