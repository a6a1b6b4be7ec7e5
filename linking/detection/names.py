"""How often a project's words and names are really tagged, kept as hashes and counts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from linking.detection.tokens import Hashes, Indices, Tokens, mix, shift
from linking.records import TYPES, Document, Mention

MAX_TOKENS = 12
"""Longer names are left to the other features."""
SEEN = -1
"""The last column of counts. Before it: tagged as each type, and tagged with no type."""
WRITTEN, STEMMED, WORD, WORD_STEM = KINDS = range(4)
"""What a key stands for: a name or a single word, as written or in any case and inflection."""

Counts = NDArray[np.int32]


def _column(type: str, types: Sequence[str]) -> int:
    return types.index(type) if type in types else len(types)


def _phrases(tokens: Tokens, kind: int) -> Iterator[tuple[int, Hashes]]:
    """For each length, the key of the phrase that starts at each token."""
    words = tokens.stems if kind in (STEMMED, WORD_STEM) else tokens.written
    keys = mix(words, kind)
    yield 1, keys
    if kind < WORD:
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


def _tagged(tokens: Tokens, kind: int, types: Sequence[str]) -> tuple[Indices, Hashes, Indices]:
    """The place, key and type of every tagged name, or of every word of one."""
    spans = [(at, size, _column(type, types)) for at, size, type in tokens.mentions()]
    if kind >= WORD:
        spans = [(first + i, 1, type) for first, length, type in spans for i in range(length)]
    first, length, columns = np.array(spans, np.intp).reshape(-1, 3).T
    keys = _keys_at(tokens, kind, first, length)
    return first[keys > 0], keys[keys > 0], columns[keys > 0]


@dataclass(frozen=True)
class NameCounts:
    keys: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))
    counts: Counts = field(default_factory=lambda: np.empty((0, len(TYPES) + 2), np.int32))
    types: tuple[str, ...] = TYPES
    size: int = 0
    """How many tokens were counted."""

    @classmethod
    def count(cls, tokens: Tokens, types: tuple[str, ...] = TYPES) -> "NameCounts":
        tagged = {kind: _tagged(tokens, kind, types) for kind in KINDS}
        words = mix(tokens.written, WORD), mix(tokens.stems, WORD_STEM)
        keys = np.unique(np.concatenate([*words, tagged[WRITTEN][1], tagged[STEMMED][1]]))
        counts = np.zeros((len(keys), len(types) + 2), np.int32)
        for kind, (_, names, columns) in tagged.items():
            np.add.at(counts, (np.searchsorted(keys, names), columns), 1)
            np.add.at(counts[:, SEEN], Occurrences.find(keys, tokens, kind).row, 1)
        return cls(keys, counts, types, len(tokens))

    def uncounted(self, known: Mapping[str, str]) -> dict[str, str]:
        """Those of some names, with their types, that stand for themselves and are new here."""
        names = list(filter(_is_distinctive, known))
        is_new = ~np.isin(_keys_of(names, WRITTEN), self.keys)
        return {name: known[name] for name in compress(names, is_new)}

    def with_known(self, known: Mapping[str, str]) -> "NameCounts":
        """With these names too, each as if it had been seen once and tagged."""
        if not known:
            return self
        columns = [_column(type, self.types) for type in known.values()]
        once = np.eye(self.counts.shape[1], dtype=np.int32)[columns]
        once[:, SEEN] = 1
        added = (_keys_of(known, kind) for kind in (WRITTEN, STEMMED))
        keys, index = np.unique(np.concatenate([self.keys, *added]), return_index=True)
        return replace(self, keys=keys, counts=np.vstack([self.counts, once, once])[index])

    def find(self, tokens: Tokens, kind: int, counted: bool) -> tuple[Occurrences, Counts]:
        """Occurrences with their counts.

        With `counted` (these tokens are the training set), a document's own counts are left
        out. Otherwise the tagger would learn that every name is a known one.
        """
        found = Occurrences.find(self.keys, tokens, kind)
        counts = self.counts[found.row]
        if not counted:
            return found, counts
        counts -= self._own_counts(tokens, kind, found)
        # A phrase is in the table because it was tagged, so that too must not leak.
        kept = counts[:, SEEN] > 0 if kind >= WORD else counts[:, :SEEN].any(axis=1)
        return Occurrences(found.first[kept], found.length[kept], found.row[kept]), counts[kept]

    def _own_counts(self, tokens: Tokens, kind: int, found: Occurrences) -> Counts:
        """For each occurrence, the counts of its phrase within its own document."""
        first, tagged, columns = _tagged(tokens, kind, self.types)
        pairs, pair = np.unique(
            tokens.document[found.first] * len(self.keys) + found.row, return_inverse=True
        )
        counts = np.zeros((len(pairs), self.counts.shape[1]), np.int32)
        counts[:, SEEN] = np.bincount(pair, minlength=len(pairs))
        own = tokens.document[first] * len(self.keys) + np.searchsorted(self.keys, tagged)
        np.add.at(counts, (np.searchsorted(pairs, own), columns), 1)
        return counts[pair]


def _keys_of(surfaces: Iterable[str], kind: int) -> Hashes:
    names = Tokens([Document("", " ".join(surface.split())) for surface in surfaces])
    return _keys_at(names, kind, names.bounds[:-1] + 2, np.diff(names.bounds) - 4)


def known_name_matcher(known: Mapping[str, str]) -> Callable[[Tokens], list[list[Mention]]]:
    """Finds these names as they are written, with their types."""
    keys, index = np.unique(_keys_of(known, WRITTEN), return_index=True)
    types = np.array(list(known.values()), object)[index]

    def find(tokens: Tokens) -> list[list[Mention]]:
        found = Occurrences.find(keys, tokens, WRITTEN)
        return tokens.by_document(zip(found.first, found.length, types[found.row], strict=True))

    return find


def _is_distinctive(surface: str) -> bool:
    """False for forms such as "he", "ib." and "M.", whose meaning depends on context."""
    return sum(map(str.isalpha, surface)) > 1 and not surface.islower()
