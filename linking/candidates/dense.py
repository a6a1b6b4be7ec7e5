"""The encoder's part in the second pass: more candidates, and how near each one is."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from linking.candidates.coherence import CorpusProfile
from linking.candidates.generation import Span

if TYPE_CHECKING:
    from linking.dense.retriever import DenseRetriever

_HITS = 20
_PROPOSED = 5
_PEERS = 5


class DenseCandidates:
    def __init__(self, dense: "DenseRetriever", spans: Sequence[Span]) -> None:
        self._dense, self._spans = dense, spans
        self._documents = [
            replace(span.context.document, mentions=(span.context.mentions[span.place],))
            for span in spans
        ]
        self._queries = dense.encode(self._documents)
        self._hits = dense.search(self._queries.names, k=_HITS)
        self.proposals = [hits.ids[:_PROPOSED] for hits in self._hits]

    def measure(self, corpus: CorpusProfile) -> None:
        """Give each span its distances and cosines, once its options are final."""
        listed = [[p.entity for p in span.options if p.names] for span in self._spans]
        distances = self._dense.distances(self._queries.names, listed)
        fits = self._dense.fits(self._documents, listed)
        described = {p.id: p.entity for span in self._spans for p in span.options if p.traits}
        rows = {id: row for row, id in enumerate(described)}
        topics = self._dense.describe(list(described.values()))
        kinds = {span.kind for span in self._spans}
        peers = {kind: self._peer_cosines(topics, rows, corpus, kind) for kind in kinds}
        for at, (span, hits) in enumerate(zip(self._spans, self._hits, strict=True)):
            relative = np.clip(hits.relative(distances[at]), -1, 8).tolist()
            span.distances = {e.id: d for e, d in zip(listed[at], relative, strict=True) if d == d}
            span.fits = dict(zip((e.id for e in listed[at]), fits[at].tolist(), strict=True))
            if span.distances:
                span.first_hit_lead = hits.relative(hits.distances)[len(hits.ids) // 4]
            span.cosines = {
                p.id: (topics[row] @ self._queries.contexts[at], peers[span.kind][row])
                for p in span.options
                if (row := rows.get(p.id)) is not None
            }

    def _peer_cosines(
        self, topics: np.ndarray, rows: dict[str, int], corpus: CorpusProfile, kind: str
    ) -> list[float]:
        """How like each description is to those of the most similar entities in the corpus."""
        members = [profile.entity for profile in corpus.members(kind)]
        if len(members) <= 2 * _PEERS:
            return [math.nan] * len(rows)
        cosines = topics @ self._dense.describe(members).T
        for column, member in enumerate(members):
            if member.id in rows:
                cosines[rows[member.id], column] = -1
        return np.partition(cosines, -_PEERS, axis=1)[:, -_PEERS:].mean(axis=1).round(1).tolist()
