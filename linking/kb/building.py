"""Make a new base beside the old one, and publish it in one step."""

import secrets
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import orjson
from filelock import FileLock, Timeout

from linking.errors import DelicateError
from linking.files import replace as replace_file
from linking.kb.base import MANIFEST, PAGE, TABLE, read_manifest
from linking.kb.index import NameIndex, index_names, popularity
from linking.kb.store import KnowledgeBase
from linking.kb.tables import FORMAT, RELATIONS, pack, relations, unpack
from linking.progress import Progress, silent
from linking.records import Entity

INDEX_ENTITIES = 2_000_000
"""A larger base gets several name indexes, which bounds the memory of a build."""


def build(
    path: Path | str,
    entities: Iterable[Entity],
    *,
    sources: Iterable[str] = (),
    language: str = "it",
    replace: bool = False,
    progress: Progress = silent,
) -> None:
    """Extend or replace the base in `path`. Of two entities with one id, the later is kept."""
    folder = Path(path)
    with _new_build(folder) as files:
        old = KnowledgeBase(files if replace else folder)
        names = list(dict.fromkeys([*old.state().sources, *sources]))
        with closing(sqlite3.connect(files / TABLE)) as table:
            count = _store(table, files, chain(old.base_entities(), entities))
            indexes: list[NameIndex] = []
            for first in range(0, count, INDEX_ENTITIES):
                arrays = files / f"names-{len(indexes)}"
                index_names(_relate(table, first, count, progress), indexes).save(arrays)
                indexes.append(NameIndex.load(arrays))
            table.commit()
        manifest = {
            "format": FORMAT,
            "build": files.name,
            "entities": count,
            "indexes": len(indexes),
            "built_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "sources": names,
            "language": language,
        }
        (files / MANIFEST).write_bytes(orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
        replace_file(files / MANIFEST, folder / MANIFEST)


@contextmanager
def _new_build(folder: Path) -> Iterator[Path]:
    """An empty folder to build in. Afterwards, only the published build remains."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "build.lock", timeout=0):
            files = folder / f"base-{secrets.token_hex(8)}"
            try:
                files.mkdir()
                yield files
            finally:
                published = (read_manifest(folder) or {}).get("build")
                for other in folder.glob("base-" + "[0-9a-f]" * 16):
                    if other.name != published:
                        shutil.rmtree(other, ignore_errors=True)
    except Timeout as error:
        raise DelicateError(f"Another build is running in {folder}.") from error
    except (OSError, sqlite3.Error) as error:
        raise DelicateError(f"The knowledge base in {folder} cannot be built: {error}.") from error


def _store(table: sqlite3.Connection, files: Path, entities: Iterable[Entity]) -> int:
    """Fill the lookup table, best known entity first. SQLite sorts on disk."""
    table.execute("ATTACH ? AS draft", (str(files / "draft"),))
    table.executescript(f"""
        PRAGMA journal_mode = OFF;
        PRAGMA draft.synchronous = OFF;
        PRAGMA draft.cache_size = -65536;
        CREATE TABLE draft.arrivals (id TEXT PRIMARY KEY, popularity REAL, data BLOB);
        CREATE TABLE entities (row INTEGER PRIMARY KEY, id TEXT NOT NULL, data BLOB NOT NULL);
        {RELATIONS};
    """)
    rows = ((entity.id, popularity(entity), pack(entity)) for entity in entities)
    table.executemany("INSERT OR REPLACE INTO arrivals VALUES (?, ?, ?)", rows)
    table.executescript("""
        INSERT INTO entities
            SELECT row_number() OVER (ORDER BY popularity DESC, rowid) - 1, id, data FROM arrivals;
        CREATE UNIQUE INDEX entities_by_id ON entities (id);
        DETACH draft;
    """)
    (files / "draft").unlink()
    return table.execute("SELECT count(*) FROM entities").fetchone()[0]


def _relate(
    table: sqlite3.Connection, first: int, count: int, progress: Progress
) -> Iterator[Entity]:
    """The entities of one name index. Their offices and authors are recorded on the way."""
    end = min(first + INDEX_ENTITIES, count)
    for start in range(first, end, PAGE):
        stop = min(start + PAGE, end)
        sql = "SELECT data FROM entities WHERE row >= ? AND row < ? ORDER BY row"
        page = [unpack(data) for (data,) in table.execute(sql, (start, stop))]
        rows = (row for entity in page for row in relations(entity))
        table.executemany("INSERT OR IGNORE INTO relations VALUES (?, ?, ?)", rows)
        yield from page
        progress("Indexing names", stop, count)
