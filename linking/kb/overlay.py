"""Entities, merges and deletions learnt since the base was built. Any process may append."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from linking.errors import DelicateError
from linking.kb.base import PAGE
from linking.kb.tables import (
    AMONG,
    FORMAT,
    RELATIONS,
    Reader,
    check_format,
    listed,
    pack,
    relations,
    unpack,
)
from linking.records import Entity

FILE = "overlay.sqlite3"

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA user_version = {FORMAT};
CREATE TABLE items (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL, target TEXT, data BLOB);
CREATE TABLE snapshots (cursor INTEGER PRIMARY KEY);
{RELATIONS};
CREATE INDEX relations_by_id ON relations (id);
"""
_UPDATES = "CREATE TABLE IF NOT EXISTS updates (token TEXT PRIMARY KEY) WITHOUT ROWID"


class Change(NamedTuple):
    """The latest word on an id: its entity, the id it was merged into, or neither if deleted."""

    id: str
    entity: Entity | None = None
    target: str | None = None


def append(folder: Path, changes: Iterable[Change]) -> None:
    """Record all of the changes or none. One that changes nothing does not move the cursor."""
    changes = list(changes)
    if not changes:
        return
    with writing(folder) as connection:
        for change in changes:
            _write(connection, change)


def applied_updates(folder: Path) -> set[str]:
    """The tokens that `apply_update` has been given."""
    with writing(folder) as connection:
        connection.execute(_UPDATES)
        return {token for (token,) in connection.execute("SELECT token FROM updates")}


def apply_update(folder: Path, token: str, changes: Iterable[Change]) -> None:
    """Record changes that several copies share. Each copy takes them once."""
    with writing(folder) as connection:
        connection.execute(_UPDATES)
        if connection.execute("INSERT OR IGNORE INTO updates VALUES (?)", (token,)).rowcount:
            for change in changes:
                _write(connection, change)


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which waits its turn behind other processes."""
    try:
        _create(folder / FILE)
        with closing(sqlite3.connect(folder / FILE, timeout=60)) as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
    except (OSError, sqlite3.Error) as error:
        raise DelicateError(
            f"The knowledge base in {folder} cannot be written: {error}."
        ) from error


def _create(path: Path) -> None:
    """Readers must never meet the file without its tables."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            path.with_suffix(".new").unlink(missing_ok=True)
            with closing(sqlite3.connect(path.with_suffix(".new"))) as connection:
                connection.executescript(_SCHEMA)
            path.with_suffix(".new").replace(path)


def _write(connection: sqlite3.Connection, change: Change) -> None:
    row = (change.id, change.target, pack(change.entity) if change.entity else None)
    same = "SELECT 1 FROM items WHERE id = ? AND target IS ? AND data IS ?"
    if connection.execute(same, row).fetchone():
        return
    connection.execute("INSERT OR REPLACE INTO items (id, target, data) VALUES (?, ?, ?)", row)
    connection.execute("DELETE FROM relations WHERE id = ?", (change.id,))
    if change.entity:
        sql = "INSERT OR IGNORE INTO relations VALUES (?, ?, ?)"
        connection.executemany(sql, relations(change.entity))


class Overlay:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = folder / FILE
        # SQLite cannot read in WAL mode without a log beside the file, or the right to make one.
        frozen = not os.access(folder, os.W_OK) and not Path(f"{path}-wal").exists()
        self.table = Reader(path, "immutable=1&mode=ro" if frozen else "mode=rw")
        check_format(self.table.rows("PRAGMA user_version")[0][0], path)

    def cursor(self) -> int:
        return self.table.rows("SELECT max(cursor) FROM items")[0][0] or 0

    def snapshot(self) -> int:
        """The cursor up to which the names have an index on disk."""
        return self.table.rows("SELECT max(cursor) FROM snapshots")[0][0] or 0

    def get(self, ids: Iterable[str]) -> dict[str, Change]:
        rows = self.table.rows(f"SELECT id, data, target FROM items WHERE id {AMONG}", listed(ids))
        return {id: Change(id, data and unpack(data), target) for id, data, target in rows}

    def everything(self) -> list[Change]:
        rows = self.table.rows("SELECT id, data, target FROM items ORDER BY cursor")
        return [Change(id, data and unpack(data), target) for id, data, target in rows]

    def changed(self, after: int, until: int) -> list[tuple[str, bool]]:
        """The ids changed between two cursors, and whether each is now an entity."""
        sql = "SELECT id, data IS NOT NULL FROM items WHERE cursor > ? AND cursor <= ?"
        return self.table.rows(sql, after, until)

    def entities(self, after: int) -> Iterator[tuple[int, Entity]]:
        sql = "SELECT cursor, data FROM items WHERE cursor > ? AND data NOTNULL ORDER BY 1 LIMIT ?"
        while page := self.table.rows(sql, after, PAGE):
            yield from ((cursor, unpack(data)) for cursor, data in page)
            after = page[-1][0]
