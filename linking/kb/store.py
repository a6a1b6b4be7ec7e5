"""The knowledge base as its users see it: the base and the overlay as one, always up to date."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from linking.errors import DelicateError
from linking.kb import overlay
from linking.kb.base import MANIFEST, Base, read_manifest
from linking.kb.layers import Layers, keep_snapshot
from linking.kb.matching import Match, Matcher
from linking.kb.overlay import Change, Overlay
from linking.kb.query import parse_query
from linking.kb.tables import AUTHOR, OFFICE
from linking.records import Entity, parse_qid

SEARCH_POOL = 1000
"""Every page of a search is cut from the same names, so that pages neither skip nor repeat."""


@dataclass(frozen=True, slots=True)
class State:
    build: str = ""
    """Changes with every build; empty when there is no base."""
    base: int = 0
    overlay: int = 0
    cursor: int = 0
    """Grows with every change to the overlay."""
    entities: int = 0
    built_at: str = ""
    sources: tuple[str, ...] = ()
    language: str = ""


class KnowledgeBase:
    """Safe from several threads. Keep one per process: it notices what other processes write."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._reset()

    def _reset(self) -> None:
        self._process = os.getpid()
        self._opening, self._indexing = threading.Lock(), threading.Lock()
        self._published: object = None
        self._base: Base | None = None
        self._overlay: Overlay | None = None
        self._overlay_inode: int | None = None
        self._state = State()
        self._layers = Layers(None, None)

    def get(self, ids: Iterable[str]) -> dict[str, Entity]:
        """Entities by the id asked for. A merged id gives its target; a deleted one, nothing."""
        wanted = list(ids)
        base, changes = self._open()[0], self._changes(wanted)
        targets = {id: _follow(id, changes) for id in wanted}
        found = base.get(id for id in targets.values() if id not in changes) if base else {}
        found |= {id: change.entity for id, change in changes.items() if change.entity}
        return {id: found[target] for id, target in targets.items() if target in found}

    def search(self, query: str, limit: int = 20, offset: int = 0, type: str = "") -> list[Entity]:
        """What an editor typed: a QID, an address, or a name whose last word may be unfinished.

        Entities of the given type come earlier, and no entity is left out for its type.
        """
        if qid := parse_qid(query):
            ids = [qid]
        else:
            names, typed = self._names(), parse_query(query, type, typing=True)
            pool = SEARCH_POOL + names.namesakes(query)
            ids = [match.id for match in names.rank(typed, offset + limit, pool)]
            names.release()
        return list(self.get(ids[offset : offset + limit]).values())

    def match(self, names: Sequence[tuple[str, str]], limit: int = 50) -> list[list[Match]]:
        """The best entities for each pair of surface and type (or ""), best first."""
        return self._names().match(names, limit)

    def namesakes(self, name: str) -> int:
        return self._names().namesakes(name)

    def named(self, names: Iterable[str]) -> dict[str, tuple[int, float]]:
        return self._names().named(names)

    def word_idf(self, word: str) -> float:
        return self._names().word_idf(word)

    def holders(self, office_id: str) -> list[str]:
        return self._related(OFFICE, office_id)

    def works_by(self, author_id: str) -> list[str]:
        return self._related(AUTHOR, author_id)

    def add(self, entities: Iterable[Entity]) -> None:
        """Add entities, or replace those with the same ids."""
        overlay.append(self.path, (Change(entity.id, entity) for entity in entities))
        base, recent = self._open()
        if recent:
            keep_snapshot(base, recent)

    def add_redirects(self, targets: Mapping[str, str]) -> None:
        merges = (Change(id, target=target) for id, target in targets.items() if id != target)
        overlay.append(self.path, merges)

    def add_deletions(self, ids: Iterable[str]) -> None:
        overlay.append(self.path, map(Change, ids))

    def redirects(self, ids: Iterable[str]) -> dict[str, str]:
        """For those that were merged, the item at the end of the chain of merges."""
        wanted = list(ids)
        changes = self._changes(wanted)
        return {id: target for id in wanted if (target := _follow(id, changes)) != id}

    def deletions(self, ids: Iterable[str]) -> set[str]:
        """Those that were deleted, or merged into an item that was."""
        wanted = list(ids)
        changes = self._changes(wanted)
        gone = {id for id, change in changes.items() if change == Change(id)}
        return {id for id in wanted if _follow(id, changes) in gone}

    def state(self) -> State:
        base, recent = self._open()
        manifest = base.manifest if base else {}
        build, cursor = manifest.get("build", ""), recent.cursor() if recent else 0
        if (build, cursor) != (self._state.build, self._state.cursor):
            changed = dict(recent.changed(0, cursor)) if recent else {}
            size, added = manifest.get("entities", 0), sum(changed.values())
            self._state = State(
                build=build,
                base=size,
                overlay=added,
                cursor=cursor,
                entities=size + added - len(base.rows(changed) if base else ()),
                built_at=manifest.get("built_at", ""),
                sources=tuple(manifest.get("sources", ())),
                language=manifest.get("language", ""),
            )
        return self._state

    def base_entities(self, start: int = 0) -> Iterator[Entity]:
        """The base from row `start` on, best known first. The order holds within one build."""
        base = self._open()[0]
        return base.entities(start) if base else iter(())

    def base_rows(self, ids: Iterable[str]) -> dict[str, int]:
        base = self._open()[0]
        return base.rows(ids) if base else {}

    def overlay_entities(self, after: int = 0) -> Iterator[tuple[int, Entity]]:
        """Entities with their cursors, ascending. One that changes comes again, later."""
        recent = self._open()[1]
        return recent.entities(after) if recent else iter(())

    def _changes(self, ids: Iterable[str]) -> dict[str, Change]:
        """What the overlay says of these ids and of all that they were merged into."""
        recent = self._open()[1]
        changes: dict[str, Change] = {}
        while recent and (found := recent.get(ids)):
            changes |= found
            ids = [c.target for c in found.values() if c.target and c.target not in changes]
        return changes

    def _related(self, kind: int, target: str) -> list[str]:
        base, recent = self._open()
        ids = base.table.related(kind, target) if base else []
        if not recent:
            return ids
        changed = recent.get(ids)
        return [id for id in ids if id not in changed] + recent.table.related(kind, target)

    def _open(self) -> tuple[Base | None, Overlay | None]:
        if self._process != os.getpid():
            self._reset()
        with self._opening:
            while (published := _identity(self.path / MANIFEST)) != self._published:
                try:
                    manifest = read_manifest(self.path)
                    self._base = Base(self.path, manifest) if manifest else None
                    self._published = published
                except (OSError, ValueError, EOFError, sqlite3.Error) as error:
                    # Otherwise a newer build has just removed it.
                    if published == _identity(self.path / MANIFEST):
                        raise DelicateError(
                            f"The knowledge base in {self.path} is damaged ({error}). "
                            "Run build_kb with --replace."
                        ) from error
            inode = (_identity(self.path / overlay.FILE) or (None,))[0]
            if inode != self._overlay_inode:
                self._overlay = None if inode is None else Overlay(self.path)
                self._overlay_inode, self._state = inode, State()
            return self._base, self._overlay

    def _names(self) -> Matcher:
        base, recent = self._open()
        with self._indexing:
            if (self._layers.base, self._layers.overlay) != (base, recent):
                self._layers = Layers(base, recent)
            return self._layers.matcher()


def _identity(path: Path) -> tuple[int, int] | None:
    """The inode, which tells that a file was replaced, and the time of its last change."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise DelicateError(f"{path} cannot be read: {error.strerror}.") from error
    return status.st_ino, status.st_mtime_ns


def _follow(id: str, changes: Mapping[str, Change]) -> str:
    seen = {id}
    while id in changes and (target := changes[id].target) and target not in seen:
        seen.add(id := target)
    return id
