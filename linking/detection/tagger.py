"""The light tagger, and its file."""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from linking.detection import crf, features
from linking.detection.classifier import SpanClassifier
from linking.detection.evidence import Evidence, Resources
from linking.detection.names import NameCounts
from linking.detection.spans import Candidates
from linking.detection.tokens import Tokens
from linking.errors import DelicateError, OutdatedModel
from linking.files import replacing
from linking.records import Mention

FORMAT = 2
"""Raise it whenever the features change: weights mean nothing under other hashes."""
SHIPPED = Path(__file__).parents[1] / "data" / "tagger.npz"
_STEP = np.float32(1 / 64)
"""Weights are stored as multiples of this."""


def rounded(weights: crf.Floats) -> crf.Floats:
    """The weights as a file would give them back."""
    return np.rint(weights / _STEP) * _STEP


@dataclass(frozen=True, eq=False)
class Tagger:
    """A CRF finds candidate spans, and a classifier gives each its probability."""

    weights: crf.Floats
    classifier: SpanClassifier
    names: NameCounts = field(default_factory=NameCounts)
    endings: tuple[str, ...] = ()
    """Those that the project leaves outside its tags, such as the "er" of "Wiener"."""
    containers: tuple[str, ...] = ()
    """The types of unlinked tags, such as headings, within which the project tags names."""
    trial: "Tagger | None" = None
    """The same tagger, trained without the held-out documents.

    A new tagger is compared with this one, since the full tagger has seen the test set. That of the
    shipped tagger has only common features, which recall no document, and training starts from it.
    """

    def candidates(self, tokens: Tokens, resources: Resources) -> Candidates:
        evidence = Evidence(tokens, self.names.with_known(resources.known), resources)
        rows = (column >> features.SPARE_BITS for _, column in features.identifiers(evidence))
        return Candidates.find(evidence, crf.predict(self.weights, tokens, rows))

    def propose(self, tokens: Tokens, resources: Resources) -> list[list[Mention]]:
        candidates = self.candidates(tokens, resources)
        return candidates.mentions(self.classifier.predict(candidates.features()), self.endings)

    def _arrays(self) -> dict[str, Any]:
        used = rounded(self.weights).any(axis=1)
        return self.classifier._asdict() | {
            "used": np.packbits(used),
            "weights": np.rint(self.weights[used] / _STEP).astype(np.int16).T.copy(),
            "keys": self.names.keys,
            "counts": self.names.counts,
            "types": np.array(self.names.types, str),
            "size": np.array(self.names.size),
            "endings": np.array(self.endings, str),
            "containers": np.array(self.containers, str),
        }

    @classmethod
    def _from_arrays(cls, stored: Mapping[str, Any], prefix: str = "") -> "Tagger":
        def read(name: str) -> Any:
            return stored[prefix + name]

        types = tuple(read("types").tolist())
        weights = crf.zero_weights(len(types))
        weights[np.unpackbits(read("used")) > 0] = read("weights").T * _STEP
        has_trial = f"{prefix}trial_weights" in stored
        return cls(
            weights,
            SpanClassifier(*map(read, SpanClassifier._fields)),
            NameCounts(read("keys"), read("counts"), types, int(read("size"))),
            tuple(read("endings").tolist()),
            tuple(read("containers").tolist()),
            cls._from_arrays(stored, "trial_") if has_trial else None,
        )

    def save(self, path: Path) -> None:
        """Write a zip of plain arrays. Each carries a checksum, which `load` verifies."""
        trial = self.trial._arrays() if self.trial else {}
        stored = self._arrays() | {f"trial_{name}": array for name, array in trial.items()}
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, format=np.array(FORMAT), **stored)

    @classmethod
    def load(cls, path: Path) -> "Tagger":
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                if stored["format"] != FORMAT:
                    raise OutdatedModel(
                        f"The tagger {path} was written by another version of DELICATE. Retrain."
                    )
                return cls._from_arrays(stored)
        except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise DelicateError(f"The tagger {path} is missing or damaged: {error}") from error

    @staticmethod
    @cache
    def shipped() -> "Tagger":
        return Tagger.load(SHIPPED)
