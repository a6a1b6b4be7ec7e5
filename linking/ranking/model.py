"""A trained re-ranker, and its file."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from linking.errors import DelicateError, OutdatedModel
from linking.features.layout import FIRST, SECOND
from linking.files import replacing
from linking.folds import FOLDS
from linking.ranking.trees import Forest

FORMAT = 2
"""Raise it when a feature changes its meaning, so that projects retrain their models."""
BASE = Path(__file__).parents[1] / "data" / "ranker.npz"


@dataclass(frozen=True, eq=False)
class Model:
    """Trees for the short list, and the mean of FOLDS members for the final scores.

    Member k has never learned from a document of fold k. So any version can be tested fairly on
    any document, whether or not it was trained on it.
    """

    shortlist: Forest
    members: tuple[Forest, ...]
    provisional: bool
    """Whether its probabilities were calibrated on other people's texts only."""

    @cached_property
    def forest(self) -> Forest:
        return Forest.sum(self.members).times(1 / len(self.members))

    @staticmethod
    @cache
    def base() -> "Model":
        """The model that ships, which serves a project until it has trained its own."""
        return Model.load(BASE)

    def save(self, path: Path) -> None:
        arrays = {}
        for index, forest in enumerate((self.shortlist, *self.members)):
            arrays[f"splits{index}"], arrays[f"values{index}"] = forest.splits, forest.values
        columns = {"features": SECOND.names, "shortlist": FIRST.names}
        header = {"format": FORMAT, "provisional": self.provisional, **columns}
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        arrays["checksum"] = _checksum(arrays)
        try:
            with replacing(path) as draft, draft.open("wb") as file:
                np.savez_compressed(file, allow_pickle=False, **arrays)
        except OSError as error:
            raise DelicateError(f"{path}: the model cannot be saved: {error.strerror}.") from error

    @classmethod
    def load(cls, path: Path) -> "Model":
        advice = "Roll back to another version, or retrain."
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
                arrays = dict(archive)
            if not np.array_equal(arrays.pop("checksum"), _checksum(arrays)):
                raise ValueError("wrong checksum")
            header = json.loads(arrays["header"].tobytes())
        except FileNotFoundError as error:
            raise DelicateError(f"{path}: the model file is missing. {advice}") from error
        except _DAMAGE as error:
            raise DelicateError(f"{path}: the model file is damaged. {advice}") from error
        # The shipped model goes on serving while a new feature waits for it to be rebuilt.
        names, lacking = header["features"], set(SECOND.names) - set(header["features"])
        if (
            header["format"] != FORMAT
            or set(names) - set(SECOND.names)
            or (lacking and path != BASE)
        ):
            raise OutdatedModel(f"{path}: another release of DELICATE made this model. Retrain.")
        shortlist, *members = (
            Forest(arrays[f"splits{index}"], arrays[f"values{index}"]) for index in range(FOLDS + 1)
        )
        return cls(
            shortlist.reindexed([FIRST.names.index(name) for name in header["shortlist"]]),
            tuple(m.reindexed([SECOND.names.index(name) for name in names]) for m in members),
            header["provisional"],
        )


_DAMAGE = OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error


def _checksum(arrays: dict[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + np.asarray(arrays[name]).tobytes())
    return np.frombuffer(digest.digest(), np.uint8)
