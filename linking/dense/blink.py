"""The BLINK bi-encoder, as the paper's authors publish it."""

import json
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModel

from linking.dense.encoder import Encoder, Text, surroundings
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

CHARACTERS_PER_TOKEN = 12
"""More than any text averages, so that cutting by characters first loses no token."""
MENTION_START, MENTION_END, TITLE_END = "[unused0]", "[unused1]", "[unused2]"


def blink_settings(folder: Path) -> dict[str, Any] | None:
    """The folder's settings, if it holds a BLINK checkpoint."""
    path = folder / "config.json"
    if not path.is_file():
        return None
    try:
        settings = json.loads(path.read_bytes())
    except ValueError as error:
        raise DelicateError(f"{path} is not valid JSON: {error}") from error
    return settings if "bert_model" in settings else None


class _Tower(torch.nn.Module):
    def __init__(self, config: Any, out_dim: int | None) -> None:
        super().__init__()
        self.bert_model = AutoModel.from_config(config)
        self.additional_linear = torch.nn.Linear(config.hidden_size, out_dim) if out_dim else None

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        output = self.bert_model(input_ids=ids)
        if self.additional_linear is None:
            return output.last_hidden_state[:, 0]
        return self.additional_linear(output.pooler_output)


def _load_towers(path: Path, config: Any, out_dim: int | None) -> torch.nn.ModuleDict:
    names = ("context_encoder", "cand_encoder")
    towers = torch.nn.ModuleDict({name: _Tower(config, out_dim) for name in names})
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
        missing = towers.load_state_dict(weights, strict=False).missing_keys
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
        raise DelicateError(f"{path} is missing, damaged or not a file of weights.") from error
    if missing:
        raise DelicateError(f"{path} is not a BLINK bi-encoder: it lacks {missing[0]}.")
    return towers.to(device()).eval()


class BlinkEncoder(Encoder):
    chunk = 256

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        backbone, lowercase = settings["bert_model"], settings.get("lowercase", False)
        config = load_pretrained(AutoConfig, backbone)
        out_dim = settings["out_dim"] if settings.get("add_linear") else None
        self.tokenizer = load_tokenizer(backbone, do_lower_case=lowercase)
        self.mention_length = settings.get("max_context_length", 128)
        self.entity_length = settings.get("max_cand_length", 128)
        self.towers = _load_towers(folder / "pytorch_model.bin", config, out_dim)
        self.dimension = out_dim or config.hidden_size
        self.token_embeddings = self.towers.context_encoder.bert_model.get_input_embeddings().weight
        self.space = fingerprint(
            sample_weights(self.towers), self.tokenizer.vocab_size, lowercase, self.entity_length
        )
        self.identity = fingerprint(self.space, self.mention_length)

    def mention_text(self, document: Document, mention: Mention) -> Text:
        width = CHARACTERS_PER_TOKEN * self.mention_length
        before, after = surroundings(document, mention, width)
        if document.title:
            before = f"({document.title}) {before}"[-width:]
        return Text(document.surface(mention)[:width], before=before, after=after)

    def entity_text(self, entity: Entity) -> Text:
        about = entity.lead or entity.description
        return Text(entity.label, after=about[: CHARACTERS_PER_TOKEN * self.entity_length])

    def _ids(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]

    def mention_tokens(self, text: Text) -> list[int]:
        """Split the context budget evenly; a short side gives its remainder to the other."""
        start, end = self.tokenizer.convert_tokens_to_ids([MENTION_START, MENTION_END])
        name = [start, *self._ids(text.name)[: self.mention_length - 4], end]
        before, after = self._ids(text.before), self._ids(text.after)
        room = self.mention_length - 2 - len(name)
        left = min(len(before), max(room // 2, room - len(after)))
        return [*before[len(before) - left :], *name, *after[: room - left]]

    def entity_tokens(self, text: Text) -> list[int]:
        separator = self.tokenizer.convert_tokens_to_ids(TITLE_END)
        return [*self._ids(text.name), separator, *self._ids(text.after)][: self.entity_length - 2]

    def encode_mentions(self, texts: Sequence[Text]) -> np.ndarray:
        return self._encode(self.towers.context_encoder, list(map(self.mention_tokens, texts)))

    def encode_entities(self, texts: Sequence[Text]) -> np.ndarray:
        return self._encode(self.towers.cand_encoder, list(map(self.entity_tokens, texts)))

    def _encode(self, tower: torch.nn.Module, tokens: list[list[int]]) -> np.ndarray:
        first, last = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        vectors = np.empty((len(tokens), self.dimension), np.float32)
        with torch.inference_mode():
            for rows, ids in batches_by_length([[first, *text, last] for text in tokens]):
                vectors[rows] = tower(ids).cpu().numpy()
        return vectors
