"""Dense retrieval, as the re-rankers use it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from linking.dense import context
from linking.dense.encoder import Text, context_of
from linking.dense.loading import open_vectors
from linking.dense.table import VectorTable, digest
from linking.folds import fold_of
from linking.records import Document, Entity, is_qid
from linking.sequences import chunks

CHUNK = 2048
_TOPICS_KEPT = 20_000


@dataclass(frozen=True, slots=True)
class MentionVectors:
    names: np.ndarray
    """In the space of the entities."""
    contexts: np.ndarray
    """The topics of the words around each mention, in the space of `describe`."""


@dataclass(frozen=True, slots=True)
class Hits:
    """The nearest entities and their squared Euclidean distances, nearest first."""

    ids: list[str]
    distances: np.ndarray

    def relative(self, distances: np.ndarray) -> np.ndarray:
        """Distances on a scale that all encoders share: 0 at the first hit and 1 at the last."""
        spread = self.distances[-1] - self.distances[0] if self.ids else 0
        if not spread:
            return np.full(len(distances), np.nan, np.float32)
        return (distances - self.distances[0]) / spread


class DenseRetriever:
    """With a `cache` folder, no mention or register entry is ever encoded twice."""

    def __init__(self, kb_dir: Path, encoder: str = "", cache: Path | None = None) -> None:
        self.encoder, self.store = open_vectors(kb_dir, encoder)
        self.identity = self.encoder.identity
        self._known_topics: dict[str, np.ndarray] = {}
        self._cache = cache and VectorTable(
            cache / f"encoded-{self.identity}.sqlite3", self.encoder.dimension
        )

    def encode(self, documents: Sequence[Document]) -> MentionVectors:
        """A row for every mention of every document, in order."""
        return MentionVectors(self.names(documents), self.contexts(documents))

    def names(self, documents: Sequence[Document]) -> np.ndarray:
        texts = [self.encoder.mention_text(d, m) for d in documents for m in d.mentions]
        return self._encode("mention", texts, self.encoder.encode_mentions)

    def contexts(self, documents: Sequence[Document]) -> np.ndarray:
        return self._topics([context_of(d, m) for d in documents for m in d.mentions])

    def describe(self, entities: Sequence[Entity]) -> np.ndarray:
        """The topics of entities' descriptions; zeros for an entity without one."""
        return self._topics([entity.description or entity.lead[:300] for entity in entities])

    def fits(
        self, documents: Sequence[Document], candidates: Sequence[Sequence[Entity]]
    ) -> list[np.ndarray]:
        """How well each mention, read in its context, suits its own candidates' descriptions.

        They are unknown with another transformer than the context encoder was trained on.
        """
        trained = context.ContextEncoder.shipped()
        if not trained.suits(self.encoder):
            return [np.full(len(group), np.nan) for group in candidates]
        distinct = {entity.id: entity for group in candidates for entity in group}
        rows = {id: row for row, id in enumerate(distinct)}
        mentions = trained.encode_mentions(context.mention_inputs(self._topics, documents))
        entities = trained.encode_entities(
            context.entity_inputs(self._topics, [*distinct.values()])
        )
        folds = [fold_of(document) for document in documents for _ in document.mentions]
        return [
            entities[fold, [rows[entity.id] for entity in group]] @ mentions[fold, at]
            for at, (fold, group) in enumerate(zip(folds, candidates, strict=True))
        ]

    def search(self, queries: np.ndarray, k: int = 50) -> list[Hits]:
        """Among the vectors that exist so far. An id may since have left the knowledge base."""
        if not len(queries):
            return []
        distinct, places = np.unique(queries, axis=0, return_inverse=True)
        hits = [
            Hits([f"Q{number}" for number in found], self._distances(query, [*found.values()]))
            for query, found in zip(distinct, self.store.search(distinct, k), strict=True)
        ]
        return [hits[place] for place in places]

    def distances(
        self, queries: np.ndarray, candidates: Sequence[Sequence[Entity]]
    ) -> list[np.ndarray]:
        """From each query to its own candidates. Those without a vector are encoded now."""
        entities = {entity.id: entity for group in candidates for entity in group}
        stored = self.store.get([int(key[1:]) for key in entities if is_qid(key)])
        vectors = {f"Q{number}": vector for number, vector in stored.items()}
        missing = [key for key in entities if key not in vectors]
        texts = [self.encoder.entity_text(entities[key]) for key in missing]
        encoded = self._encode("entity", texts, self.encoder.encode_entities)
        vectors.update(zip(missing, encoded, strict=True))
        return [
            self._distances(
                query, np.array([vectors[e.id] for e in group]) @ query if group else []
            )
            for query, group in zip(queries, candidates, strict=True)
        ]

    def _distances(self, query: np.ndarray, scores: np.ndarray | list[float]) -> np.ndarray:
        return query @ query + self.store.squared_length - 2 * np.asarray(scores, np.float32)

    def _topics(self, passages: list[str]) -> np.ndarray:
        if len(self._known_topics) > _TOPICS_KEPT:
            self._known_topics.clear()
        known = self._known_topics
        for part in chunks([p for p in dict.fromkeys(passages) if p not in known], CHUNK):
            known.update(zip(part, self.encoder.topics(part), strict=True))
        return np.array([known[p] for p in passages]) if passages else self.encoder.topics([])

    def _encode(
        self, side: str, texts: list[Text], encode: Callable[[Sequence[Text]], np.ndarray]
    ) -> np.ndarray:
        keys = {text: digest((side, text)) for text in dict.fromkeys(texts)}
        vectors = self._cache.get(keys.values()) if self._cache else {}
        missing = [text for text, key in keys.items() if key not in vectors]
        for chunk in chunks(missing, CHUNK):
            # Rounded as it is stored, so that a second run gives the same figures as the first.
            encoded = encode(chunk).astype(np.float16)
            chunk_keys = [keys[text] for text in chunk]
            vectors.update(zip(chunk_keys, encoded, strict=True))
            if self._cache:
                self._cache.put(chunk_keys, chunk_keys, encoded)
        rows = np.array([vectors[keys[text]] for text in texts], np.float32)
        return rows.reshape(len(texts), self.encoder.dimension)
