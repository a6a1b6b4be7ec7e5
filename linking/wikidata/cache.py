"""What Wikidata has answered, kept beside the knowledge base and shared by every process."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import orjson

from linking.errors import DelicateError
from linking.kb.tables import AMONG, listed

FILE = "wikidata-1.sqlite3"
"""The number is the version of the format."""
_SCHEMA = """CREATE TABLE IF NOT EXISTS answers (
    shelf TEXT, key TEXT, value BLOB, stored REAL, PRIMARY KEY (shelf, key))"""
_AMONG = f"shelf = ? AND key {AMONG}"


class Cache:
    """JSON values under keys, in named groups (shelves)."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, shelf: str, keys: Iterable[str], max_age: float | None = None) -> dict[str, Any]:
        if not (self.folder / FILE).exists():
            return {}
        oldest = 0 if max_age is None else time.time() - max_age
        with self._open() as connection:
            rows = connection.execute(
                f"SELECT key, value FROM answers WHERE {_AMONG} AND stored >= ?",
                (shelf, listed(keys), oldest),
            )
            return {key: orjson.loads(value) for key, value in rows}

    def put(self, shelf: str, values: Mapping[str, Any]) -> None:
        rows = [(shelf, key, orjson.dumps(value), time.time()) for key, value in values.items()]
        with self._open() as connection:
            connection.executemany("REPLACE INTO answers VALUES (?, ?, ?, ?)", rows)

    def drop(self, shelf: str, keys: Iterable[str]) -> None:
        with self._open() as connection:
            connection.execute(f"DELETE FROM answers WHERE {_AMONG}", (shelf, listed(keys)))

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.folder / FILE, timeout=60)) as connection, connection:
                connection.execute(_SCHEMA)
                yield connection
        except (OSError, sqlite3.Error) as error:
            raise DelicateError(f"{self.folder / FILE} cannot be used: {error}.") from error
