"""The bi-encoder alone, and with C-BLINK's rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linking.records import Candidate, Document, Entity, Suggestion, year_of
from linking.systems import Suggestions
from linking.systems.blocks import CandidateBlock, Retrieval

BLOCK = 50
SHARPNESS = 10


def by_distance(block: CandidateBlock) -> Suggestion:
    """A softmax over the block's own range of distances: an order, not a calibrated figure."""
    if not block.entities:
        return Suggestion((), none=1.0, nil=1.0)
    gaps = block.distances.astype(float) - block.distances[0]
    weights = np.exp(-SHARPNESS * gaps / (gaps[-1] or 1))
    shares = (weights / weights.sum()).tolist()
    return Suggestion(tuple(map(Candidate, block.entities, shares)), none=0.0, nil=0.0)


def bi_encoder(
    retrieval: Retrieval, documents: Sequence[Document], size: int = BLOCK
) -> Suggestions:
    return {block.key: by_distance(block) for block in retrieval.blocks(documents, size)}


def plausible(entity: Entity, mention_type: str, document: Document) -> bool:
    """Of the mention's type and not younger than the document. What is unknown passes."""
    if mention_type and entity.types and mention_type not in entity.types:
        return False
    began, written = year_of(entity.date), year_of(document.date_end or document.date)
    return began is None or written is None or began <= written


def c_blink(retrieval: Retrieval, documents: Sequence[Document]) -> Suggestions:
    suggestions = {}
    for block in retrieval.blocks(documents, BLOCK):
        kept = [
            row
            for row, entity in enumerate(block.entities)
            if plausible(entity, block.mention.type, block.document)
        ]
        entities = [block.entities[row] for row in kept]
        filtered = replace(block, entities=entities, distances=block.distances[kept])
        suggestions[block.key] = by_distance(filtered)
    return suggestions
