"""Loading models of the transformers library, from a hub or a folder."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import torch
import transformers

from linking.errors import DelicateError

BATCH_TOKENS = 1024


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def load_pretrained(kind: Any, name: str, **options: object) -> Any:
    return _load(kind.from_pretrained, name, **options)


def _load(read: Callable[..., Any], name: str, **options: object) -> Any:
    """A copy on this computer wins, so that starting needs no network and weights never drift."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for local in (True, False):
        try:
            return read(name, local_files_only=local, **options)
        except Exception as error:  # The hub, tokenizers and safetensors share no base class.
            failure = error
    cause = str(failure).strip().partition("\n")[0]
    raise DelicateError(
        f"The model {name} could not be downloaded or read. Check its name and the connection, "
        f"or name a folder that holds it. ({cause})"
    ) from failure


@lru_cache(maxsize=2)
def load_tokenizer(name: str, **options: object) -> Any:
    """Kept, because a large vocabulary takes longer to load than the weights do."""
    return _load(_read_tokenizer, name, **options)


def _read_tokenizer(name: str, **options: object) -> Any:
    """Given a model's configuration alone, transformers makes a tokenizer that knows no words."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):
        raise FileNotFoundError("Its tokenizer's vocabulary is missing.")
    return tokenizer


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def sample_weights(model: torch.nn.Module) -> list[list[float]]:
    """Enough of every layer to tell two models apart without reading them whole.

    The pooler is left out, since it is random when a checkpoint has none.
    """
    return [
        weights.detach().flatten()[:: max(1, weights.numel() // 64)].tolist()
        for name, weights in model.named_parameters()
        if "pooler" not in name
    ]


def batches_by_length(tokens: Sequence[list[int]]) -> Iterator[tuple[list[int], torch.Tensor]]:
    """Positions and token ids of equally long texts: nothing is spent on padding."""
    positions = defaultdict(list)
    for position, ids in enumerate(tokens):
        positions[len(ids)].append(position)
    for length, rows in positions.items():
        size = max(1, BATCH_TOKENS // length)
        for start in range(0, len(rows), size):
            batch = rows[start : start + size]
            yield batch, torch.tensor([tokens[row] for row in batch], device=device())
