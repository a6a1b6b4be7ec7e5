"""The paper's own FAISS index, memory-mapped and searched unchanged."""

from collections.abc import Collection
from pathlib import Path

import faiss
import numpy as np

from linking.dense.index import map_index
from linking.dense.state import read_note, write_note
from linking.files import replacing

SEARCH_BREADTH = 256


class PublishedIndex:
    """An L2 index whose last dimension pads every vector to one length.

    The nearest vector is then the one with the largest dot product.
    """

    def __init__(self, path: Path, numbers: np.ndarray) -> None:
        """`numbers` holds each row's QID number, or 0 where the row has none."""
        self.path, self.numbers = path, numbers
        self.index = map_index(path)
        self.squared_length = float(np.square(self.index.reconstruct(0)).sum())
        self._order = np.argsort(numbers, kind="stable")
        self._sorted = numbers[self._order]

    @classmethod
    def open(cls, folder: Path) -> "PublishedIndex | None":
        note = read_note(folder / "published.json")
        return cls(Path(note["index"]), np.load(folder / "published.npy")) if note else None

    def register(self, folder: Path) -> None:
        with replacing(folder / "published.npy") as draft, draft.open("wb") as file:
            np.save(file, self.numbers)
        write_note(folder / "published.json", index=str(self.path))

    def rows(self, numbers: Collection[int]) -> dict[int, int]:
        asked = np.fromiter(numbers, np.int64)
        places = np.searchsorted(self._sorted, asked).clip(max=len(self._sorted) - 1)
        known = self._sorted[places] == asked
        return dict(zip(asked[known].tolist(), self._order[places[known]].tolist(), strict=True))

    def get(self, numbers: Collection[int]) -> dict[int, np.ndarray]:
        rows = self.rows(numbers)
        return {number: self.index.reconstruct(row)[:-1] for number, row in rows.items()}

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Dot products and QID numbers, as from one of our own indexes."""
        breadth = faiss.SearchParametersHNSW(efSearch=max(k, SEARCH_BREADTH))
        distances, rows = self.index.search(np.pad(queries, ((0, 0), (0, 1))), k, params=breadth)
        lengths = np.square(queries).sum(axis=1, keepdims=True) + self.squared_length
        return (lengths - distances) / 2, np.where(rows < 0, 0, self.numbers[rows])
