"""The light tagger, and its file."""

import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from linking.detection import crf, features
from linking.detection.names import NameCounts
from linking.detection.tokens import Tokens
from linking.errors import DelicateError, OutdatedModel
from linking.files import replacing
from linking.kb import KnowledgeBase
from linking.records import Mention

FORMAT = 1
"""Raise it whenever the features change: weights mean nothing under other hashes."""
SHIPPED = Path(__file__).parents[1] / "data" / "tagger.npz"
LEAST_PROBABILITY = 0.4
LEAST_PROBABILITY_UNADAPTED = 0.2
"""The best threshold is about half the F1, so an unadapted tagger needs a lower one."""
_STEP = np.float32(1 / 64)
"""Weights are stored as multiples of this."""


def rounded(weights: crf.Floats) -> crf.Floats:
    """The weights as a file would give them back."""
    return np.rint(weights / _STEP) * _STEP


@dataclass(frozen=True, eq=False)
class Tagger:
    weights: crf.Floats
    names: NameCounts = field(default_factory=NameCounts)
    trial: "Tagger | None" = None
    """The same tagger, trained without the held-out documents.

    A new tagger is compared with this one, since the full tagger has seen the test set.
    """

    def propose(self, tokens: Tokens, kb: KnowledgeBase | None) -> list[list[Mention]]:
        rows = (rows for _, rows in features.extract(tokens, self.names, kb))
        least = LEAST_PROBABILITY if len(self.names.keys) else LEAST_PROBABILITY_UNADAPTED
        spans = sorted(crf.spans(crf.predict(self.weights, tokens, rows), least), reverse=True)
        return tokens.by_document(span[1:] for span in spans)

    def save(self, path: Path) -> None:
        """Write a zip of plain arrays. Each carries a checksum, which `load` verifies."""
        stored: dict[str, np.ndarray] = {"format": np.array(FORMAT)}
        for prefix, tagger in (("", self), ("trial_", self.trial or self)):
            used = rounded(tagger.weights).any(axis=1)
            stored |= {
                f"{prefix}used": np.packbits(used),
                f"{prefix}weights": np.rint(tagger.weights[used] / _STEP).astype(np.int16).T.copy(),
                f"{prefix}keys": tagger.names.keys,
                f"{prefix}counts": tagger.names.counts,
            }
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **stored)

    @classmethod
    def load(cls, path: Path) -> "Tagger":
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                if stored["format"] != FORMAT:
                    raise OutdatedModel(
                        f"The tagger {path} was written by another version of DELICATE. Retrain."
                    )

                def read(prefix: str) -> tuple[crf.Floats, NameCounts]:
                    weights, used = crf.zero_weights(), np.unpackbits(stored[f"{prefix}used"]) > 0
                    weights[used] = stored[f"{prefix}weights"].T * _STEP
                    return weights, NameCounts(stored[f"{prefix}keys"], stored[f"{prefix}counts"])

                return cls(*read(""), trial=cls(*read("trial_")))
        except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise DelicateError(f"The tagger {path} is missing or damaged: {error}") from error

    @staticmethod
    @cache
    def shipped() -> "Tagger":
        return Tagger.load(SHIPPED)
