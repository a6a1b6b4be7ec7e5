"""One finished build: a lookup table and its name indexes, none of which ever changes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from linking.errors import DelicateError
from linking.kb.index import NameIndex
from linking.kb.tables import AMONG, Reader, check_format, listed, unpack
from linking.records import Entity

MANIFEST = "base.json"
TABLE = "entities.sqlite3"
PAGE = 2000


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """What describes the published build, or None if there is none."""
    path = folder / MANIFEST
    try:
        manifest = orjson.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise DelicateError(f"{path} cannot be read: {error}.") from error
    check_format(manifest.get("format"), path)
    return manifest


class Base:
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.manifest = manifest
        files = folder / manifest["build"]
        self.indexes = [NameIndex.load(files / f"names-{n}") for n in range(manifest["indexes"])]
        self.table = Reader(files / TABLE, "immutable=1&mode=ro")

    def get(self, ids: Iterable[str]) -> dict[str, Entity]:
        rows = self.table.rows(f"SELECT id, data FROM entities WHERE id {AMONG}", listed(ids))
        return {id: unpack(data) for id, data in rows}

    def rows(self, ids: Iterable[str]) -> dict[str, int]:
        return dict(self.table.rows(f"SELECT id, row FROM entities WHERE id {AMONG}", listed(ids)))

    def entities(self, start: int = 0) -> Iterator[Entity]:
        sql = "SELECT data FROM entities WHERE row >= ? ORDER BY row LIMIT ?"
        for first in range(start, self.manifest["entities"], PAGE):
            yield from (unpack(data) for (data,) in self.table.rows(sql, first, PAGE))
