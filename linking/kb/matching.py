"""Rank entities by how well their names match a surface."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from linking.kb.index import (
    LABEL,
    LINK_TEXT,
    WORD_LETTERS,
    Array,
    NameIndex,
    idf,
    index_names,
    name_key,
    popularity,
    words_of,
)
from linking.kb.query import Query, parse_query
from linking.kb.retrieval import Evidence, expand, gather, score
from linking.kb.spelling import GRAMS, trigrams
from linking.records import Entity

RESIDENT_NAMES = 1_000_000
"""An index takes about 80 bytes for each name."""
MINOR_WORD = 0.5
SHOWN_NAME = 0.15
"""An editor sees labels, so in a search a label counts for this much more than an alias."""


class Match(NamedTuple):
    """An entity found by name. Every measure but `score` runs from 0 to 1."""

    id: str
    name: str
    """The folded label, alias or link text that matched best."""
    score: float
    """The blend that orders matches, with type and popularity as soft preferences."""
    exact: float
    """1 for an equal label, 0.9 for an alias, 0.8 for a link text."""
    words: float
    """How much of the surface is found in the name, rare words counting most."""
    covered: float
    """How much of the name is found in the surface."""
    surname: float
    """How well the surface's last word matches the last word of a longer name."""
    abbreviation: float
    """Every word of the surface begins a word of the name: 1 if one looks cut short, else 0.5."""
    acronym: float
    link_share: float
    """The share of Wikipedia's links with this wording that lead to the entity."""
    popularity: float
    trigram: float = 0.0
    """The TF-IDF cosine of the character trigrams of surface and name."""


_REPORTED = [Evidence._fields.index(name) for name in Match._fields[3:-1]]


class Layer(NamedTuple):
    names: NameIndex
    hidden: Collection[str] = ()
    """Entities that a later layer has replaced, merged or deleted."""


class Matcher:
    """Matching over several indexes as if they were one."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self._layers = [layer for layer in layers if len(layer.names.words)]
        self._size = sum(len(layer.names.name_entity) for layer in self._layers)
        self._expand = lru_cache(maxsize=4096)(expand)

    def match(self, names: Sequence[tuple[str, str]], limit: int = 50) -> list[list[Match]]:
        """The best entities for each pair of surface and type, best first."""
        found = {}
        for surface, type in dict.fromkeys(names):
            query = parse_query(surface, type)
            found[surface, type] = self._with_trigrams(query, self.rank(query, limit))
        return [found[name] for name in names]

    def rank(self, query: Query, limit: int, pool: int = 0) -> list[Match]:
        """`pool` names of each index are examined closely; by default, a few times `limit`."""
        if not query.words:
            return []
        counts = [self._count(*word) for word in zip(query.words, query.cut, strict=True)]
        weights = np.maximum(idf(np.array(counts), self._size), 0.1)
        weights *= np.where(query.minor, MINOR_WORD, 1)
        weights /= weights.sum()
        matches = [
            match
            for layer in self._layers
            for match in self._rank_layer(layer, query, weights, limit, pool or 200 + 3 * limit)
        ]
        return sorted(matches, key=lambda match: -match.score)[:limit]

    def release(self) -> None:
        """Keep large indexes from settling in memory, at the price of mapping pages again."""
        if self._size > RESIDENT_NAMES:
            for layer in self._layers:
                layer.names.release()

    def namesakes(self, name: str) -> int:
        """How many entities have this label or alias."""
        bearers = set()
        for index, hidden in self._layers:
            names = index.named(words_of(name))
            ids = index.ids[index.name_entity[names[index.name_kind[names] != LINK_TEXT]]]
            bearers |= {id for id in map(bytes.decode, ids.tolist()) if id not in hidden}
        return len(bearers)

    def named(self, names: Iterable[str]) -> dict[str, tuple[int, float]]:
        """For each folded name that is a label or alias: its best-known bearer's `TYPE_BITS` and
        popularity."""
        asked = list(names)
        keys = np.array([name_key(name.split()) for name in asked], np.int64)
        found: dict[str, tuple[int, float]] = {}
        for index, _ in self._layers:
            at = np.minimum(index.keys.searchsorted(keys), len(index.keys) - 1)
            hits = index.key_names[at]
            rows = ((index.keys[at] == keys) & (index.name_kind[hits] != LINK_TEXT)).nonzero()[0]
            entities = index.name_entity[hits[rows]]
            bearers = index.types[entities].tolist(), index.popularity[entities].tolist()
            for row, types, known in zip(rows.tolist(), *bearers, strict=True):
                if known >= found.get(asked[row], (0, 0))[1]:
                    found[asked[row]] = types, known
        return found

    def word_idf(self, word: str) -> float:
        """How rare a folded word is among names."""
        return float(idf(self._count(word, cut=False), self._size))

    def _count(self, word: str, cut: bool) -> int:
        """How many names hold the word or, if it is cut short, a word that it begins."""
        if cut:
            return sum(layer.names.prefix_count(word) for layer in self._layers)
        spelt = np.array([word], f"S{WORD_LETTERS}")
        return sum(int(layer.names.word_counts(spelt)[0]) for layer in self._layers)

    def _rank_layer(
        self, layer: Layer, query: Query, weights: Array, limit: int, pool: int
    ) -> list[Match]:
        index = layer.names
        terms = [self._expand(index, *word) for word in zip(query.words, query.cut, strict=True)]
        names, found = gather(index, query, terms, weights, pool)
        evidence = np.array(found, float)
        scores = score(evidence) + SHOWN_NAME * query.typing * (index.name_kind[names] == LABEL)
        order = np.argsort(-scores, stable=True)
        best: dict[str, int] = {}
        ids = index.ids[index.name_entity[names[order]]].tolist()
        for id, column in zip(map(bytes.decode, ids), order.tolist(), strict=True):
            if id not in layer.hidden:
                best.setdefault(id, column)
                if len(best) == limit:
                    break
        columns = list(best.values())
        rows = np.vstack([scores, evidence[_REPORTED]]).T[columns].tolist()
        texts = index.texts(names[columns])
        return [Match(id, text, *row) for id, text, row in zip(best, texts, rows, strict=True)]

    @cached_property
    def _gram_weights(self) -> Array:
        counts = sum((layer.names.gram_count for layer in self._layers), np.zeros(GRAMS))
        return np.maximum(idf(counts, self._size), 0.1) ** 2

    def _with_trigrams(self, query: Query, matches: list[Match]) -> list[Match]:
        if not matches:
            return matches
        text, gram = trigrams([" ".join(query.words), *(match.name for match in matches)])
        weights = self._gram_weights[gram]
        norms = np.sqrt(np.bincount(text, weights))
        shared = np.bincount(text, weights * np.isin(gram, gram[text == 0]))
        cosines = np.minimum(shared / norms / norms[0], 1)[1:].tolist()
        return [Match._make((*m[:-1], cosine)) for m, cosine in zip(matches, cosines, strict=True)]


def index_in_memory(entities: Iterable[Entity], others: Sequence[NameIndex] = ()) -> NameIndex:
    return index_names(sorted(entities, key=popularity, reverse=True), others)


class NameMatcher(Matcher):
    """The knowledge base's matching, over a list of entities such as a project's register."""

    def __init__(self, entities: Iterable[Entity]) -> None:
        super().__init__([Layer(index_in_memory(entities))])
