"""What the base's and the overlay's SQLite files have in common."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from linking.errors import DelicateError
from linking.records import Entity, Office

FORMAT = 1
OFFICE, AUTHOR = range(2)
AMONG = "IN (SELECT value FROM json_each(?))"
"""A test against a list of any length, given through `listed`."""

RELATIONS = """CREATE TABLE relations (
    kind INTEGER, target TEXT, id TEXT, PRIMARY KEY (kind, target, id)) WITHOUT ROWID"""


def listed(values: Iterable[str | int]) -> str:
    return orjson.dumps(list(values)).decode()


def pack(entity: Entity) -> bytes:
    offices = [(office.id, office.start, office.end) for office in entity.offices]
    names = (entity.id, entity.label, entity.aliases, entity.description, entity.types)
    facts = (entity.date, entity.end_date, entity.sitelinks, entity.authors, offices)
    return orjson.dumps((*names, *facts, entity.link_texts, entity.lead))


def unpack(data: bytes) -> Entity:
    id, label, aliases, text, types, date, end, sitelinks, authors, offices, links, lead = (
        orjson.loads(data)
    )
    return Entity(
        id,
        label,
        tuple(aliases),
        text,
        tuple(types),
        date,
        end,
        sitelinks,
        tuple(authors),
        tuple([Office(*office) for office in offices]),
        tuple(map(tuple, links)),
        lead,
    )


def relations(entity: Entity) -> Iterator[tuple[int, str, str]]:
    yield from ((OFFICE, office.id, entity.id) for office in entity.offices)
    yield from ((AUTHOR, author, entity.id) for author in entity.authors)


def check_format(found: object, path: Path) -> None:
    if found != FORMAT:
        raise DelicateError(
            f"{path} has format {found}, and this version of DELICATE reads format {FORMAT}. "
            "Upgrade DELICATE, or move the folder away and run build_kb again."
        )


class Reader:
    """One connection that threads share, and that outlives the removal of its file."""

    def __init__(self, path: Path, options: str) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._connection = sqlite3.connect(
            f"{path.absolute().as_uri()}?{options}", uri=True, timeout=60, check_same_thread=False
        )

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise DelicateError(f"{self._path} cannot be read: {error}.") from error

    def related(self, kind: int, target: str) -> list[str]:
        sql = "SELECT id FROM relations WHERE kind = ? AND target = ?"
        return [id for (id,) in self.rows(sql, kind, target)]
