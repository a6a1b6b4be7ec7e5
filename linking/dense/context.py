"""The half of the bi-encoder that compares a mention's context with an entity's description.

It projects pooled token embeddings, so no layer of the transformer runs, and an entry that was
made a moment ago needs no stored vector. There is one pair of projections for each fold of
documents, which has not learned from that fold: the re-ranker then meets no score that is better
than a new text would get.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from linking.dense.encoder import Encoder, context_of, surroundings
from linking.records import Document, Entity

SHIPPED = Path(__file__).parents[1] / "data" / "context.npz"
_CLOSE = 25
Topics = Callable[[list[str]], np.ndarray]


def mention_inputs(topics: Topics, documents: Sequence[Document]) -> np.ndarray:
    """The name, the words next to it and its passage, for every mention of every document."""
    mentions = [(d, m) for d in documents for m in d.mentions]
    names = [d.surface(m)[:200] for d, m in mentions]
    close = [" ".join(surroundings(d, m, _CLOSE)) for d, m in mentions]
    passages = [context_of(d, m) for d, m in mentions]
    return np.hstack([topics(texts) for texts in (names, close, passages)])


def entity_inputs(topics: Topics, entities: Sequence[Entity]) -> np.ndarray:
    names = [" ".join((entity.label, *entity.aliases[:2]))[:200] for entity in entities]
    descriptions = [(entity.description or entity.lead)[:300] for entity in entities]
    return np.hstack([topics(names), topics(descriptions)])


def table_sample(encoder: Encoder) -> np.ndarray:
    """Enough of the token embeddings to tell whose they are."""
    return encoder.token_embeddings.detach()[1000::20_000, :8].cpu().numpy()


@dataclass(frozen=True, eq=False)
class ContextEncoder:
    mention: np.ndarray
    entity: np.ndarray
    """Like `mention`, a matrix for each fold."""
    sample: np.ndarray

    @staticmethod
    @cache
    def shipped() -> "ContextEncoder":
        with np.load(SHIPPED) as stored:
            return ContextEncoder(**{name: stored[name].astype(np.float32) for name in stored})

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **{k: v.astype(np.float16) for k, v in vars(self).items()})

    def suits(self, encoder: Encoder) -> bool:
        sample = table_sample(encoder)
        return sample.shape == self.sample.shape and np.allclose(sample, self.sample, atol=0.01)

    def encode_mentions(self, inputs: np.ndarray) -> np.ndarray:
        """Unit vectors, by fold and then by mention."""
        return _unit(inputs @ self.mention)

    def encode_entities(self, inputs: np.ndarray) -> np.ndarray:
        return _unit(inputs @ self.entity)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)
