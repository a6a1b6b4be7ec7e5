"""Keep the overlay's names searchable without indexing them all again after each change.

Whoever adds entities now and then saves an index of the whole overlay, the snapshot. Each process
maps that, and indexes in memory only what came later.
"""

import shutil
from contextlib import suppress
from itertools import takewhile

from filelock import FileLock, Timeout

from linking.kb.base import Base
from linking.kb.index import NameIndex
from linking.kb.matching import Layer, Matcher, index_in_memory
from linking.kb.overlay import Overlay, writing

SNAPSHOT_AFTER = 2000
GROWTH = 16
"""An index is made again once the changes since exceed this fraction of it, one in so many."""


def _index(overlay: Overlay, after: int, cursor: int, others: list[NameIndex]) -> NameIndex:
    rows = takewhile(lambda row: row[0] <= cursor, overlay.entities(after))
    return index_in_memory((entity for _, entity in rows), others)


def keep_snapshot(base: Base | None, overlay: Overlay) -> None:
    """Save a new snapshot if one is due and no other process is at it."""
    with suppress(Timeout), FileLock(overlay.folder / "snapshot.lock", timeout=0):
        saved, cursor = overlay.snapshot(), overlay.cursor()
        if cursor - saved < max(SNAPSHOT_AFTER, saved // GROWTH):
            return
        index = _index(overlay, 0, cursor, base.indexes if base else [])
        folder = overlay.folder / f"overlay-names-{cursor}"
        shutil.rmtree(folder, ignore_errors=True)
        index.save(folder)
        with writing(overlay.folder) as connection:
            connection.execute("INSERT INTO snapshots VALUES (?)", (cursor,))
        for old in set(overlay.folder.glob("overlay-names-*")) - {folder}:
            shutil.rmtree(old, ignore_errors=True)


class Layers:
    """The name indexes of one base and one overlay. The caller keeps threads apart."""

    def __init__(self, base: Base | None, overlay: Overlay | None) -> None:
        self.base, self.overlay = base, overlay
        self._base_indexes = base.indexes if base else []
        self._changed: frozenset[str] = frozenset()
        self._recent: list[tuple[int, Layer]] = []
        """Each layer of the overlay, with the cursor after which it starts."""
        self._cursor = self._snapshot = 0
        self._matcher = Matcher(map(Layer, self._base_indexes))

    def matcher(self) -> Matcher:
        if self.overlay:
            saved, cursor = self.overlay.snapshot(), self.overlay.cursor()
            if cursor != self._cursor:
                self._catch_up(self.overlay, saved, cursor)
        return self._matcher

    def _catch_up(self, overlay: Overlay, saved: int, cursor: int) -> None:
        if self.base:
            self._changed = self._changed.union(
                id for id, _ in overlay.changed(self._cursor, cursor)
            )
        after, recent = self._cursor, list(self._recent)
        if saved != self._snapshot:
            # If a newer snapshot has just removed this one, memory does the same job.
            with suppress(OSError, ValueError, EOFError):
                index = NameIndex.load(overlay.folder / f"overlay-names-{saved}")
                after, recent, self._snapshot = saved, [(0, Layer(index))], saved
        while recent and recent[-1][0] >= self._snapshot:
            if after - recent[-1][0] >= GROWTH * (cursor - after):
                break
            after = recent.pop()[0]
        changed = frozenset(id for id, _ in overlay.changed(after, cursor))
        recent = [(start, Layer(old.names, changed.union(old.hidden))) for start, old in recent]
        others = self._base_indexes + [layer.names for _, layer in recent]
        recent.append((after, Layer(_index(overlay, after, cursor, others))))
        layers = [Layer(index, self._changed) for index in self._base_indexes]
        self._matcher = Matcher(layers + [layer for _, layer in recent])
        self._cursor, self._recent = cursor, recent
