"""What every bi-encoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from linking.records import Document, Entity, Mention

CONTEXT_CHARACTERS = 150


class Text(NamedTuple):
    """All that an encoder reads of a mention or an entity: equal texts have equal vectors."""

    name: str
    types: tuple[str, ...] = ()
    before: str = ""
    after: str = ""
    fold: int = 0


def surroundings(document: Document, mention: Mention, width: int) -> tuple[str, str]:
    return (
        document.text[max(0, mention.start - width) : mention.start],
        document.text[mention.end : mention.end + width],
    )


def context_of(document: Document, mention: Mention) -> str:
    return " ".join(surroundings(document, mention, CONTEXT_CHARACTERS))


class Encoder(ABC):
    """Maps mentions and entities into one space, where the dot product is their score."""

    space: str
    """Changes whenever an entity's vector would."""
    identity: str
    """Changes whenever a mention's or an entity's vector would."""
    dimension: int
    chunk = 4096
    """How many entities to encode between two saves."""
    tokenizer: Any
    token_embeddings: torch.Tensor

    @abstractmethod
    def mention_text(self, document: Document, mention: Mention) -> Text: ...

    @abstractmethod
    def entity_text(self, entity: Entity) -> Text: ...

    @abstractmethod
    def encode_mentions(self, texts: Sequence[Text]) -> np.ndarray: ...

    @abstractmethod
    def encode_entities(self, texts: Sequence[Text]) -> np.ndarray: ...

    @cached_property
    def _centre(self) -> torch.Tensor:
        return self.token_embeddings.detach()[::50].mean(dim=0)

    def topics(self, passages: Sequence[str]) -> np.ndarray:
        """What each passage is about, as a unit vector; zeros for an empty one.

        It is a mean of token embeddings, so no layer runs. Short tokens, which in any language
        are mostly punctuation, endings and function words, count for little.
        """
        table = self.token_embeddings.detach()
        if not passages:
            return np.zeros((0, table.shape[1]), np.float32)
        tokens = self.tokenizer(
            list(passages),
            add_special_tokens=False,
            return_offsets_mapping=True,
            return_attention_mask=False,
            return_token_type_ids=False,
        )
        ids = [token for passage in tokens["input_ids"] for token in passage]
        widths = [end - start for passage in tokens["offset_mapping"] for start, end in passage]
        counts = torch.tensor([len(passage) for passage in tokens["input_ids"]])
        weights = (table.new_tensor(widths) - 3).clamp(0.1, 4)
        owners = torch.repeat_interleave(counts).to(table.device)
        sums = torch.nn.functional.embedding_bag(
            table.new_tensor(ids, dtype=torch.long),
            table,
            (counts.cumsum(0) - counts).to(table.device),
            mode="sum",
            per_sample_weights=weights,
        )
        totals = table.new_zeros(len(passages)).index_add_(0, owners, weights)
        centred = sums - totals[:, None] * self._centre
        return torch.nn.functional.normalize(centred).cpu().numpy()
