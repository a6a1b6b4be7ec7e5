"""What has been read of a dump so far, kept on disk so that an interrupted build can go on."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path

from linking.streams import RecordBatch

CHECKPOINT_SECONDS = 10.0
FORMAT = 1


def scratch_path(folder: Path, dump: Path) -> Path:
    return folder / f"reading-{sha256(bytes(dump.resolve())).hexdigest()[:16]}.sqlite3"


class Scratch:
    """A checkpoint file. Rows are committed together with the offset that was reached."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.tables = connection
        self.offset, self.records, self.finished = connection.execute(
            "SELECT offset, records, finished FROM place"
        ).fetchone()
        self._saved = time.monotonic()

    def advance(self, batch: RecordBatch) -> None:
        """Note that everything in the batch has been stored."""
        self.offset, self.finished = batch.end, batch.last
        self.records += len(batch.records)
        if batch.last or time.monotonic() - self._saved >= CHECKPOINT_SECONDS:
            place = (self.offset, self.records, self.finished)
            self.tables.execute("UPDATE place SET offset = ?, records = ?, finished = ?", place)
            self.tables.commit()
            self._saved = time.monotonic()


@contextmanager
def open_scratch(folder: Path, dump: Path, options: str, schema: str) -> Iterator[Scratch]:
    """Resume from a checkpoint only if neither the dump nor the options have changed."""
    path, status = scratch_path(folder, dump), dump.stat()
    source = f"{FORMAT} {status.st_size} {status.st_mtime_ns} {options}"
    if _source(path) != source:
        path.unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.executescript(
                f"{schema}; CREATE TABLE place (source, offset, records, finished)"
            )
            connection.execute("INSERT INTO place VALUES (?, 0, 0, 0)", (source,))
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA cache_size = -131072")
        yield Scratch(connection)


def _source(path: Path) -> str | None:
    try:
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute("SELECT max(source) FROM place").fetchone()[0]
    except sqlite3.DatabaseError:
        return None
