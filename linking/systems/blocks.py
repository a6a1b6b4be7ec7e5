"""The bi-encoder's candidates for each mention, from which all of the paper's systems choose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from linking.kb import KnowledgeBase
from linking.records import Document, Entity, Mention
from linking.sequences import chunks

if TYPE_CHECKING:
    from linking.dense.retriever import DenseRetriever

DOCUMENTS_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class CandidateBlock:
    """One mention's candidates, nearest first. "Block" is the paper's word."""

    document: Document
    position: int
    entities: list[Entity]
    distances: np.ndarray

    @property
    def key(self) -> tuple[str, int]:
        return self.document.id, self.position

    @property
    def mention(self) -> Mention:
        return self.document.mentions[self.position]


@dataclass(frozen=True)
class Retrieval:
    kb: KnowledgeBase
    dense: "DenseRetriever"

    def blocks(self, documents: Sequence[Document], size: int) -> Iterator[CandidateBlock]:
        for some in chunks(documents, DOCUMENTS_AT_ONCE):
            all_hits = self.dense.search(self.dense.names(some), size)
            known = self.kb.get({qid for hits in all_hits for qid in hits.ids})
            places = [(d, position) for d in some for position in range(len(d.mentions))]
            for (document, position), hits in zip(places, all_hits, strict=True):
                rows: dict[str, int] = {}
                for row, qid in enumerate(hits.ids):
                    if qid in known:
                        rows.setdefault(known[qid].id, row)
                kept = list(rows.values())
                entities = [known[hits.ids[row]] for row in kept]
                yield CandidateBlock(document, position, entities, hits.distances[kept])
