"""The small trained part of the bi-encoder, on top of a frozen transformer."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import nn

from linking.dense.encoder import Text
from linking.dense.state import FORMAT
from linking.errors import DelicateError
from linking.files import replacing
from linking.records import TYPES
from linking.text import fold

DIMENSION = 128
HIDDEN = 256
BUCKETS = 24_576
FOLDS = 5
MAX_WORDS = 12


def _bucket(piece: str) -> int:
    return zlib.crc32(piece.encode()) % BUCKETS


@lru_cache(maxsize=65_536)
def _word_pieces(word: str) -> tuple[int, ...]:
    marked = f"<{word}>"
    trigrams = [marked[start : start + 3] for start in range(len(word))]
    return tuple(map(_bucket, {*trigrams, marked[:2], marked[:4], marked[:5], marked[:6]}))


def spelling(name: str) -> np.ndarray:
    """Hashed trigrams, beginnings of words and initials.

    A transformer's tokens hide that "Forc." begins "Forcellini" and that "D.C." is a pair of
    initials.
    """
    words = fold(name).split()[:MAX_WORDS]
    if all(len(word) == 1 for word in words):
        words = ["".join(words)]
    pieces = [piece for word in words for piece in _word_pieces(word)]
    capitals = fold("".join(word[0] for word in name.split() if word[0].isupper()))
    if name.isupper() and len(words) == 1:
        capitals = words[0]
    if len(capitals) > 1:
        pieces.append(_bucket(f"={capitals}"))
    return np.sort(np.array(pieces, np.int32))


def type_flags(texts: Sequence[Text]) -> torch.Tensor:
    return torch.tensor([[kind in text.types for kind in TYPES] for text in texts]).float()


def _tower(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, DIMENSION))


class Adapter(nn.Module):
    """Turns a name's pooled tokens, spelling and types into a unit vector."""

    def __init__(self, backbone: str, layers: int, width: int) -> None:
        super().__init__()
        self.backbone, self.layers, self.width = backbone, layers, width
        self.pieces = nn.EmbeddingBag(BUCKETS, DIMENSION, mode="sum")
        nn.init.normal_(self.pieces.weight, std=0.3)
        self.shared = nn.Linear(width + len(TYPES), DIMENSION)
        self.mention = _tower(width + len(TYPES) + DIMENSION)
        self.entity = _tower(width + len(TYPES) + DIMENSION)
        # Learnt from a project's decisions, one for each fold of its documents.
        self.heads = torch.zeros(0, DIMENSION + 2 * width, DIMENSION)

    def forward(
        self,
        tower: nn.Module,
        pooled: torch.Tensor,
        spellings: Sequence[np.ndarray],
        types: torch.Tensor,
    ) -> torch.Tensor:
        counts = torch.tensor([len(pieces) for pieces in spellings], device=pooled.device)
        pieces = torch.from_numpy(np.concatenate(spellings)).long().to(pooled.device)
        spelt = self.pieces(pieces, counts.cumsum(0) - counts) / counts[:, None].sqrt()
        read = torch.cat([pooled, types.to(pooled.device)], dim=1)
        both = self.shared(read) + spelt
        return nn.functional.normalize(both + tower(torch.cat([read, spelt], dim=1)))

    def _stored(self) -> dict[str, torch.Tensor]:
        weights = {**self.state_dict(), "heads": self.heads}
        return {name: values.detach().half().cpu() for name, values in weights.items()}

    def checksum(self, *, heads: bool = True) -> str:
        digest = hashlib.sha256()
        for name, values in self._stored().items():
            if heads or name != "heads":
                digest.update(values.numpy().tobytes())
        return digest.hexdigest()

    def save(self, path: Path) -> None:
        about = {
            "format": FORMAT,
            "backbone": self.backbone,
            "layers": self.layers,
            "width": self.width,
            "checksum": self.checksum(),
        }
        with replacing(path) as draft:
            draft.write_bytes(safetensors.torch.save(self._stored(), {"about": json.dumps(about)}))

    @classmethod
    def load(cls, path: Path) -> "Adapter":
        try:
            with safetensors.safe_open(path, "pt") as file:
                about = json.loads((file.metadata() or {})["about"])
            if about["format"] != FORMAT:
                raise DelicateError(f"{path} was written by another version of DELICATE.")
            adapter = cls(about["backbone"], about["layers"], about["width"])
            weights = safetensors.torch.load_file(path)
            adapter.heads = weights.pop("heads").float()
            adapter.load_state_dict(weights)
        except (OSError, KeyError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
            raise DelicateError(f"{path} is not a readable encoder adapter: {error}") from error
        if adapter.checksum() != about["checksum"]:
            raise DelicateError(f"{path} is damaged: its weights do not match their checksum.")
        return adapter
