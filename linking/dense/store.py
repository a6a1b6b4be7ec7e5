"""The entity vectors of one encoder, and search among them."""

import threading
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import faiss
import numpy as np

from linking.dense.index import SAMPLE, build_index, map_index, write_index
from linking.dense.published_index import PublishedIndex
from linking.dense.state import PROGRESS, read_note, write_note
from linking.dense.table import VectorTable
from linking.errors import DelicateError

FIRST_INDEX = "index.faiss"
DEPTH = 50
"""An approximate index that is asked for fewer results misses more of them."""


class VectorStore:
    """Vectors keyed by the number in a QID.

    The table holds every vector. The index file covers it up to a serial number, and each process
    searches the newer vectors exactly, in memory, so a vector can be found once it is stored.
    """

    def __init__(self, folder: Path, dimension: int) -> None:
        self.folder, self.dimension = folder, dimension
        self.table = VectorTable(folder / "vectors.sqlite3", dimension)
        self.published = PublishedIndex.open(folder)
        self._lock = threading.Lock()
        self._index: faiss.Index | None = None
        self._recent = faiss.IndexIDMap(faiss.IndexFlatIP(dimension))
        self._mapped: dict[str, int] = {}
        self._seen = 0

    @property
    def squared_length(self) -> float:
        """The squared length that all entity vectors share, to turn dot products into distances."""
        return self.published.squared_length if self.published else 1.0

    def get(self, numbers: Collection[int]) -> dict[int, np.ndarray]:
        return self.table.get(numbers) | (self.published.get(numbers) if self.published else {})

    def complete(self) -> bool:
        """Whether the published index is in use or the last build ran to its end."""
        return bool(self.published or read_note(self.folder / PROGRESS).get("finished"))

    def indexed(self) -> int:
        """The last serial that the index file covers."""
        return read_note(self.folder / "index.json").get("serial", 0)

    def reindex(self) -> None:
        serial = self.table.last_serial()
        index = build_index(self.table.sample(SAMPLE), self.table.chunks(0, serial))
        # Under a new name: Windows neither replaces nor deletes a file that a process has mapped.
        old = set(self.folder.glob("index*.faiss"))
        path = self.folder / (f"index-{uuid.uuid4().hex[:8]}.faiss" if old else FIRST_INDEX)
        write_index(index, path)
        write_note(self.folder / "index.json", serial=serial, size=index.ntotal, file=path.name)
        for file in old:
            with suppress(OSError):
                file.unlink()

    def search(self, queries: np.ndarray, k: int) -> list[dict[int, float]]:
        """For each query, up to k numbers with their dot products, best first."""
        with self._lock:
            self._catch_up()
            indexes = (self._index, self._recent, self.published)
            found = [index.search(queries, max(k, DEPTH)) for index in indexes if index is not None]
        scores, numbers = (np.hstack(parts) for parts in zip(*found, strict=True))
        order = np.argsort(-scores, axis=1, kind="stable")
        results = []
        for row, best_first in enumerate(order):
            hits: dict[int, float] = {}
            for number, score in zip(
                numbers[row, best_first].tolist(), scores[row, best_first].tolist(), strict=True
            ):
                if number > 0 and len(hits) < k:
                    hits.setdefault(number, score)
            results.append(hits)
        return results

    def _catch_up(self) -> None:
        while (note := read_note(self.folder / "index.json")) and note != self._mapped:
            try:
                self._index = map_index(self.folder / note.get("file", FIRST_INDEX))
            except DelicateError:
                if note == read_note(self.folder / "index.json"):
                    raise
                continue  # A newer index has just taken its place.
            self._recent.reset()
            self._mapped, self._seen = note, note["serial"]
        last = self.table.last_serial()
        for numbers, vectors in self.table.chunks(self._seen, last):
            self._recent.add_with_ids(vectors, numbers)
        self._seen = last
