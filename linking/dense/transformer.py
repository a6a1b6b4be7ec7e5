"""Bi-encoders on any transformer: as it comes, or cut short under a trained adapter."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import normalize
from transformers import AutoConfig, AutoModel

from linking.dense.adapter import DIMENSION, FOLDS, Adapter, spelling, type_flags
from linking.dense.encoder import Encoder, Text, context_of
from linking.dense.pretrained import (
    batches_by_length,
    device,
    fingerprint,
    load_pretrained,
    load_tokenizer,
    sample_weights,
)
from linking.errors import DelicateError
from linking.records import Document, Entity, Mention

MAX_TOKENS = 24
MAX_CHARACTERS = 200


class Backbone:
    """The first `layers` layers of a transformer, or all of them."""

    def __init__(self, name: str, layers: int | None = None) -> None:
        config = load_pretrained(AutoConfig, name)
        if config.is_encoder_decoder:
            raise DelicateError(f"{name} is a text generator. Choose a model of BERT's kind.")
        self.layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
        config.num_hidden_layers = self.layers
        self.width: int = config.hidden_size
        self.tokenizer = load_tokenizer(name)
        self.model = load_pretrained(AutoModel, name, config=config, dtype=torch.float32)
        self.model.to(device()).eval()

    def pool(self, names: Sequence[str]) -> torch.Tensor:
        """The mean of each name's own tokens, without the two that frame it."""
        tokens = self.tokenizer(
            [name.strip() or "?" for name in names], truncation=True, max_length=MAX_TOKENS
        )["input_ids"]
        pooled = torch.empty(len(names), self.width, device=device())
        for rows, ids in batches_by_length(tokens):
            states = self.model(input_ids=ids).last_hidden_state
            pooled[rows] = (states[:, 1:-1] if ids.shape[1] > 2 else states).mean(dim=1)
        return pooled


def tidy(name: str) -> str:
    return " ".join(name[:MAX_CHARACTERS].split())


def fold_of(document: Document) -> int:
    return zlib.crc32(document.id.encode()) % FOLDS


class PlainEncoder(Encoder):
    """A transformer that was never trained to link. Both towers read the name alone."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self.tokenizer = backbone.tokenizer
        self.token_embeddings = backbone.model.get_input_embeddings().weight
        self.dimension = backbone.width
        self.space = self.identity = fingerprint(
            sample_weights(backbone.model), self.tokenizer.vocab_size
        )

    def mention_text(self, document: Document, mention: Mention) -> Text:
        return Text(tidy(document.surface(mention)))

    def entity_text(self, entity: Entity) -> Text:
        return Text(tidy(entity.label))

    def encode_mentions(self, texts: Sequence[Text]) -> np.ndarray:
        return self.encode_entities(texts)

    def encode_entities(self, texts: Sequence[Text]) -> np.ndarray:
        with torch.inference_mode():
            return normalize(self.backbone.pool([text.name for text in texts])).cpu().numpy()


class AdaptedEncoder(PlainEncoder):
    """Reads names with their types and, once trained on a project, the words around them."""

    def __init__(self, backbone: Backbone, adapter: Adapter) -> None:
        super().__init__(backbone)
        self.adapter = adapter.to(device())
        self.dimension = DIMENSION
        self.space = fingerprint(self.space, adapter.checksum(heads=False))
        self.identity = fingerprint(self.space, adapter.checksum())

    def mention_text(self, document: Document, mention: Mention) -> Text:
        text = Text(tidy(document.surface(mention)), (mention.type,) if mention.type else ())
        if len(self.adapter.heads):
            return text._replace(before=context_of(document, mention), fold=fold_of(document))
        return text

    def entity_text(self, entity: Entity) -> Text:
        return Text(tidy(entity.label), tuple(entity.types))

    def encode_mentions(self, texts: Sequence[Text]) -> np.ndarray:
        with torch.inference_mode():
            if not len(self.adapter.heads):
                return self._adapt(self.adapter.mention, texts)[0].cpu().numpy()
            inputs = self.head_inputs(texts)
            vectors = torch.empty(len(texts), DIMENSION)
            folds = torch.tensor([text.fold for text in texts])
            for number, head in enumerate(self.adapter.heads):
                vectors[folds == number] = apply_head(head, inputs[folds == number])
            return vectors.numpy()

    def encode_entities(self, texts: Sequence[Text]) -> np.ndarray:
        with torch.inference_mode():
            return self._adapt(self.adapter.entity, texts)[0].cpu().numpy()

    def head_inputs(self, texts: Sequence[Text]) -> torch.Tensor:
        """What a project's head reads: the general vector, the name's tokens and its context."""
        vectors, pooled = self._adapt(self.adapter.mention, texts)
        contexts = torch.from_numpy(self.topics([text.before for text in texts]))
        return torch.cat([vectors.cpu(), normalize(pooled).cpu(), contexts], dim=1)

    def _adapt(
        self, tower: torch.nn.Module, texts: Sequence[Text]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        pooled = self.backbone.pool([text.name for text in texts])
        spellings = [spelling(text.name) for text in texts]
        return self.adapter(tower, pooled, spellings, type_flags(texts)), pooled


def apply_head(head: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
    """A head corrects the general vector, so one of zeros changes nothing."""
    return normalize(inputs[:, :DIMENSION] + inputs @ head)
