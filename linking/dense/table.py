"""Vectors in an SQLite file, which several processes may write at once."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from linking.dense.state import FORMAT
from linking.errors import DelicateError
from linking.kb.tables import AMONG, listed

CHUNK = 20_000

# A replaced vector gets a new, higher serial, so "serial > n" is all that changed since n.
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS vectors (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    key INTEGER NOT NULL UNIQUE,
    digest INTEGER NOT NULL,
    vector BLOB NOT NULL
);
PRAGMA user_version = {FORMAT};
"""


def digest(text: object) -> int:
    """Tells whether a stored vector is still that of this text."""
    return int.from_bytes(hashlib.blake2b(repr(text).encode(), digest_size=8).digest(), signed=True)


class VectorTable:
    """Holds no connection between calls, so that threads and forked processes can share it."""

    def __init__(self, path: Path, dimension: int) -> None:
        self.path, self.dimension = path, dimension
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._connect() as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if not version:
                database.executescript(_SCHEMA)
            elif version != FORMAT:
                raise DelicateError(f"{path} was written by another version of DELICATE.")

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            raise DelicateError(f"The vectors in {self.path} cannot be used: {error}.") from error

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._connect() as database:
            return database.execute(query, values).fetchall()

    def _by_key(self, column: str, keys: Iterable[int]) -> dict[int, Any]:
        query = f"SELECT key, {column} FROM vectors WHERE key {AMONG}"
        return dict(self._rows(query, listed(keys)))

    def _matrix(self, blobs: Iterable[bytes]) -> np.ndarray:
        values = np.frombuffer(b"".join(blobs), np.float16)
        return values.reshape(-1, self.dimension).astype(np.float32)

    def put(self, keys: Sequence[int], digests: Sequence[int], vectors: np.ndarray) -> None:
        blobs = (vector.tobytes() for vector in vectors.astype(np.float16))
        with self._connect() as database:
            database.executemany(
                "REPLACE INTO vectors (key, digest, vector) VALUES (?, ?, ?)",
                zip(keys, digests, blobs, strict=True),
            )

    def get(self, keys: Iterable[int]) -> dict[int, np.ndarray]:
        found = self._by_key("vector", keys)
        return dict(zip(found, self._matrix(found.values()), strict=True))

    def digests(self, keys: Iterable[int]) -> dict[int, int]:
        return self._by_key("digest", keys)

    def last_serial(self) -> int:
        return self._rows("SELECT coalesce(max(serial), 0) FROM vectors")[0][0]

    def count(self) -> int:
        return self._rows("SELECT count(*) FROM vectors")[0][0]

    def remove(self, keys: Iterable[int]) -> None:
        with self._connect() as database:
            database.executemany("DELETE FROM vectors WHERE key = ?", zip(keys))

    def sample(self, size: int) -> np.ndarray:
        # Digests are hashes, so their order is a repeatable shuffle.
        query = """SELECT vector FROM vectors
                   WHERE serial IN (SELECT serial FROM vectors ORDER BY digest LIMIT ?)"""
        return self._matrix(blob for (blob,) in self._rows(query, size))

    def chunks(self, after: int, up_to: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The keys and vectors stored between two serials."""
        query = "SELECT key, vector FROM vectors WHERE serial > ? AND serial <= ?"
        for start in range(after, up_to, CHUNK):
            if rows := self._rows(query, start, min(start + CHUNK, up_to)):
                keys, blobs = zip(*rows, strict=True)
                yield np.array(keys, np.int64), self._matrix(blobs)
