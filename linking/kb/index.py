"""The name index: flat arrays that are built in memory or mapped from disk.

Entities are numbered from the best known down, and their names in the same order, so that the
head of any list of names is the part worth keeping. Words are numbered alphabetically, so that
all the words with one prefix form one range.
"""

import math
import mmap
import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linking.kb.spelling import GRAMS, skeleton, stem, trigrams
from linking.records import TYPES, Entity, is_qid
from linking.text import fold

Array = NDArray[Any]

WORD_LETTERS = 20
NAME_WORDS = 16
ACRONYM_LETTERS = 6
LABEL, ALIAS, LINK_TEXT = range(3)
TYPE_BITS = {name: 1 << position for position, name in enumerate(TYPES)}
OWN_TYPE = 1 << len(TYPES)
"""Stands for all of a project's own types."""

_CAPITAL = re.compile(r"\b[A-ZÀ-Þ]")


def popularity(entity: Entity) -> float:
    """From 0 to 1. Without a count of sitelinks, a low QID is the best sign of a known item."""
    if entity.sitelinks is not None:
        return min(math.log1p(entity.sitelinks) / math.log(300), 1.0)
    if is_qid(entity.id):
        return min(max(1.25 - 0.14 * math.log10(int(entity.id[1:])), 0.1), 0.85)
    return 0.5


def words_of(name: str) -> list[str]:
    return [word[:WORD_LETTERS] for word in fold(name).split()[:NAME_WORDS]]


def name_key(words: Iterable[str]) -> int:
    """Spaces do not count: "Ducange" is "Du Cange", and "D.C." is "DC"."""
    return int.from_bytes(blake2b("".join(words).encode(), digest_size=8).digest(), signed=True)


def idf(count: Any, total: int) -> Any:
    """In a short list every word is rare, which the added thousand expresses."""
    return np.log((total + 1000) / (count + 1))


def spans(starts: Array, rows: Array, most: int) -> tuple[Array, Array]:
    """The first `most` positions of each of the lists `rows`, and the length kept of each."""
    first = starts[rows]
    lengths = np.minimum(starts[rows + 1] - first, most)
    shifts = np.repeat(first - (np.cumsum(lengths) - lengths), lengths)
    return shifts + np.arange(len(shifts)), lengths


@dataclass(frozen=True, eq=False)
class NameIndex:
    """Each `*_start` array cuts the array after it into one list per word, name or trigram."""

    ids: Array
    types: Array
    popularity: Array
    name_entity: Array
    name_kind: Array
    name_links: Array
    name_weight: Array
    name_start: Array
    name_words: Array
    words: Array
    word_idf: Array
    word_grams: Array
    word_start: Array
    word_names: Array
    gram_start: Array
    gram_words: Array
    gram_count: Array
    keys: Array
    key_names: Array
    acronyms: Array
    acronym_names: Array

    @classmethod
    def load(cls, folder: Path) -> Self:
        files = (folder / f"{field.name}.npy" for field in fields(cls))
        return cls(*(np.asarray(np.load(file, mmap_mode="r")) for file in files))

    def save(self, folder: Path) -> None:
        folder.mkdir()
        for field in fields(self):
            np.save(folder / field.name, getattr(self, field.name))

    def release(self) -> None:
        """Take the mapped pages out of this process. The system keeps them cached while it can."""
        for field in fields(self):
            mapping = getattr(getattr(self, field.name).base, "base", None)
            if isinstance(mapping, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
                mapping.madvise(mmap.MADV_DONTNEED)

    def word_range(self, prefix: str) -> tuple[int, int]:
        """The words that begin with `prefix`. The word itself, if present, is the first."""
        bounds = [prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1)]
        low, high = self.words.searchsorted(np.array(bounds, self.words.dtype)).tolist()
        return low, high

    def prefix_count(self, prefix: str) -> int:
        low, high = self.word_range(prefix)
        return int(self.word_start[high] - self.word_start[low])

    def word_counts(self, words: Array) -> Array:
        """In how many names each of the words stands."""
        if not len(self.words):
            return np.zeros(len(words), np.int64)
        rows = np.minimum(self.words.searchsorted(words), len(self.words) - 1)
        return (self.word_start[rows + 1] - self.word_start[rows]) * (self.words[rows] == words)

    def named(self, words: Sequence[str]) -> Array:
        """The names equal to these words: labels and aliases first, then link texts."""
        return _equal(self.keys, self.key_names, name_key(words))

    def with_initials(self, letters: str) -> Array:
        return _equal(self.acronyms, self.acronym_names, int(letters, 36))

    def texts(self, names: Array) -> list[str]:
        positions, lengths = spans(self.name_start, names, NAME_WORDS)
        words = self.words[self.name_words[positions]].tolist()
        ends = np.cumsum(lengths).tolist()
        return [b" ".join(words[a:b]).decode() for a, b in zip([0, *ends], ends, strict=False)]


def _equal(keys: Array, values: Array, key: int) -> Array:
    wanted = keys.dtype.type(key)  # A Python int would make NumPy convert the whole array.
    return values[keys.searchsorted(wanted) : keys.searchsorted(wanted, "right")]


def _names(entity: Entity) -> dict[tuple[str, ...], tuple[str, int, int]]:
    """Each distinct name's words, with its spelling, its kind and its count of links."""
    names = {tuple(words_of(entity.label)): (entity.label, LABEL, 0)}
    for alias in entity.aliases:
        names.setdefault(tuple(words_of(alias)), (alias, ALIAS, 0))
    for text, count in entity.link_texts:
        words = tuple(words_of(text))
        spelling, kind, links = names.get(words, (text, LINK_TEXT, 0))
        names[words] = (spelling, kind, links + count)
    names.pop((), None)
    return names


def _initials(spelling: str, words: Sequence[str]) -> set[str]:
    """Acronyms leave out little words, which show by their length or their lower case."""
    capitals = "".join(_CAPITAL.findall(spelling))
    forms = (
        "".join([word[0] for word in words]),
        "".join([word[0] for word in words if len(word) > 3]),
        capitals.lower() if capitals.isascii() else fold(capitals).replace(" ", ""),
    )
    return {form for form in forms if 2 <= len(form) <= ACRONYM_LETTERS}


def _starts(owners: Array, size: int) -> Array:
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=size))]).astype(np.int32)


def index_names(entities: Iterable[Entity], others: Sequence[NameIndex] = ()) -> NameIndex:
    """Index entities that come best known first, weighing words as if `others` were part of it."""
    ids: list[bytes] = []
    vocabulary: dict[str, int] = {}
    types, kinds, popularities, keys = array("B"), array("B"), array("f"), array("q")
    owners, links, lengths, tokens, acronym_names = (array("i") for _ in range(5))
    acronyms = array("I")
    for row, entity in enumerate(entities):
        ids.append(entity.id.encode())
        types.append(sum({TYPE_BITS.get(name, OWN_TYPE) for name in entity.types}))
        popularities.append(popularity(entity))
        for words, (spelling, kind, count) in _names(entity).items():
            if len(words) > 1 and kind != LINK_TEXT:
                for initials in _initials(spelling, words):
                    acronyms.append(int(initials, 36))
                    acronym_names.append(len(owners))
            owners.append(row)
            kinds.append(kind)
            links.append(count)
            keys.append(name_key(words))
            lengths.append(len(words))
            tokens.extend([vocabulary.setdefault(word, len(vocabulary)) for word in words])

    spelt = np.array(list(vocabulary), f"S{WORD_LETTERS}")
    vocabulary.clear()
    alphabetical = np.argsort(spelt)
    spelt = spelt[alphabetical]
    name_words = np.argsort(alphabetical).astype(np.int32)[np.asarray(tokens)]
    token_names = np.repeat(np.arange(len(owners), dtype=np.int32), lengths)
    word_start = _starts(name_words, len(spelt))
    counts = np.diff(word_start)
    word_idf = idf(
        counts + sum(other.word_counts(spelt) for other in others),
        len(owners) + sum(len(other.name_entity) for other in others),
    )
    lines = b"\n".join(spelt.tolist()).decode()
    word_of, gram = trigrams([lines])
    gram_count = np.bincount(gram, counts[word_of], GRAMS)
    word_of, gram = trigrams([stem(skeleton(lines))])
    by_key = np.lexsort((np.asarray(kinds) == LINK_TEXT, np.asarray(keys)))
    by_acronym = np.argsort(acronyms, stable=True)
    return NameIndex(
        ids=np.array(ids, "S"),
        types=np.asarray(types),
        popularity=np.asarray(popularities),
        name_entity=np.asarray(owners),
        name_kind=np.asarray(kinds),
        name_links=np.asarray(links),
        name_weight=np.bincount(token_names, word_idf[name_words]).astype(np.float16),
        name_start=_starts(token_names, len(owners)),
        name_words=name_words,
        words=spelt,
        word_idf=word_idf.astype(np.float32),
        word_grams=np.bincount(word_of, minlength=len(spelt)).astype(np.uint8),
        word_start=word_start,
        word_names=token_names[np.argsort(name_words, stable=True)],
        gram_start=_starts(gram, GRAMS),
        gram_words=word_of[np.argsort(gram.astype(np.uint16), stable=True)].astype(np.int32),
        gram_count=gram_count.astype(np.float32),
        keys=np.asarray(keys)[by_key],
        key_names=by_key.astype(np.int32),
        acronyms=np.asarray(acronyms)[by_acronym],
        acronym_names=np.asarray(acronym_names)[by_acronym],
    )
