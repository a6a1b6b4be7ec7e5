"""Giving the entities of a knowledge base their vectors. Importing this does not load torch."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from filelock import FileLock

from linking.dense.state import PROGRESS, read_note, write_note
from linking.dense.table import digest
from linking.kb import KnowledgeBase
from linking.progress import Progress, silent
from linking.records import Entity, is_qid

if TYPE_CHECKING:
    from linking.dense.encoder import Encoder
    from linking.dense.store import VectorStore

TURN_SECONDS = 20
MAX_UNINDEXED_BYTES = 160_000_000
"""Every worker holds the vectors that the index lacks, so a long build indexes on its way."""
FEW_UNINDEXED = 5000
"""So few are searched exactly in less time than a new index would save."""


def _encode_new(encoder: "Encoder", store: "VectorStore", entities: Iterable[Entity]) -> None:
    texts = {int(e.id[1:]): encoder.entity_text(e) for e in entities if is_qid(e.id)}
    given = store.published.rows(texts) if store.published else {}
    digests = {number: digest(text) for number, text in texts.items() if number not in given}
    stored = store.table.digests(digests)
    if new := [number for number in digests if stored.get(number) != digests[number]]:
        vectors = encoder.encode_entities([texts[number] for number in new])
        store.table.put(new, [digests[number] for number in new], vectors)


def _remaining(kb: KnowledgeBase, row: int, cursor: int) -> Iterator[tuple[int, int, Entity]]:
    """Each entity with the place to resume after it. The overlay is last, so that it wins."""
    for entity in kb.base_entities(row):
        row += 1
        yield row, cursor, entity
    for later, entity in kb.overlay_entities(cursor):
        yield row, later, entity


def _prune(kb: KnowledgeBase, store: "VectorStore") -> bool:
    """Drop the vectors of a replaced base, which would crowd real entities out of a search."""
    overlay = {entity.id for _, entity in kb.overlay_entities()}
    gone: list[int] = []
    for numbers, _ in store.table.chunks(0, store.table.last_serial()):
        ids = {f"Q{number}" for number in numbers} - overlay
        gone += [int(qid[1:]) for qid in ids - kb.base_rows(ids).keys()]
    store.table.remove(gone)
    return bool(gone)


def build_vectors(
    kb: KnowledgeBase, encoder: str = "", progress: Progress = silent, limit: int | None = None
) -> bool:
    """Encode what is new or changed, from where the last call stopped; True once all is done.

    With a `limit`, it returns after that many entities, or sooner if the encoder is slow, so that
    a job can take turns with others.
    """
    from linking.dense.loading import open_vectors

    model, store = open_vectors(kb.path, encoder)
    path = store.folder / PROGRESS
    with FileLock(store.folder / "build.lock"):
        state, note = kb.state(), read_note(path)
        resumed = note.get("build") == state.build
        row, cursor, done = (note["row"], note["cursor"], note["done"]) if resumed else (0, 0, 0)
        total = state.base + state.overlay

        def record(finished: bool) -> None:
            shown = total if finished else min(done, total)
            place = {"build": state.build, "row": row, "cursor": cursor}
            write_note(path, **place, done=shown, finished=finished)
            progress("Encoding entities", shown, total)

        def unindexed() -> int:
            return store.table.last_serial() - store.indexed()

        remaining = _remaining(kb, row, cursor)
        allowed, started = islice(remaining, limit), time.monotonic()
        while chunk := list(islice(allowed, model.chunk)):
            _encode_new(model, store, (entity for _, _, entity in chunk))
            row, cursor, _ = chunk[-1]
            done += len(chunk)
            record(finished=False)
            if 4 * store.dimension * unindexed() > MAX_UNINDEXED_BYTES:
                store.reindex()
            if limit and time.monotonic() - started > TURN_SECONDS:
                break
        if next(remaining, None):
            return False
        pruned = store.table.count() > total and _prune(kb, store)
        if pruned or unindexed() > (FEW_UNINDEXED if store.indexed() else 0):
            progress("Indexing vectors", 0, 0)
            store.reindex()
        cursor = max(cursor, state.cursor)
        record(finished=True)
    return True
