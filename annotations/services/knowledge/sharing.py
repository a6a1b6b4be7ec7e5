"""Keeping each machine's copy of the knowledge base in step, through the database.

What live Wikidata adds is appended to a log. Every process applies the log to the overlay in its
own folder before it works, and a process that links gives the new items their vectors.
"""

import logging
import sqlite3
import uuid
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import orjson
from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse

from annotations.models import ModelVersion
from annotations.models.shared import KnowledgeUpdate, ModelFile
from annotations.services.knowledge.base import knowledge_base, vectors
from annotations.services.knowledge.cache import cache
from linking.dense.build import build_vectors
from linking.errors import DelicateError
from linking.kb import overlay
from linking.kb.overlay import Change
from linking.kb.tables import pack, unpack
from linking.progress import Progress, silent
from linking.sequences import chunks

logger = logging.getLogger(__name__)

ROWS_AT_ONCE = 1000
VECTORS_PER_STEP = 8192
RELEASED_CACHE = "wikidata-1.sqlite3"
"""Where release 0.1 kept Wikidata's answers, in the knowledge base's folder."""

Handler = Callable[[HttpRequest], HttpResponse]


def publish(changes: Sequence[Change]) -> None:
    """Add to the knowledge base of this machine now, and of the others before they next work."""
    for some in chunks(changes, ROWS_AT_ONCE):
        rows = [(c.id, c.entity and pack(c.entity).decode(), c.target) for c in some]
        # Under a lock, so that rows become visible in the order of their numbers.
        with cache.changing("locks", "updates"):
            KnowledgeUpdate.objects.create(changes=zlib.compress(orjson.dumps(rows)))
    catch_up()


def catch_up() -> None:
    """Apply what other machines, or a restored backup, have added. One query if nothing."""
    if last := _last_update():
        _apply_up_to(settings.DELICATE_KB, last)


def _last_update() -> uuid.UUID | None:
    return KnowledgeUpdate.objects.order_by("-pk").values_list("token", flat=True).first()


@lru_cache(maxsize=1)
def _apply_up_to(folder: Path, last: uuid.UUID) -> None:
    applied = overlay.applied_updates(folder)
    for pk, token in list(KnowledgeUpdate.objects.order_by("pk").values_list("pk", "token")):
        if token.hex not in applied:
            rows = orjson.loads(zlib.decompress(KnowledgeUpdate.objects.get(pk=pk).changes))
            changes = (Change(id, data and unpack(data), target) for id, data, target in rows)
            overlay.apply_update(folder, token.hex, changes)
    knowledge_base().add(())  # Saves the index of names, if that is due.


def try_catch_up() -> None:
    """For callers that may not need the knowledge base, and must go on without it."""
    try:
        catch_up()
    except (DelicateError, DatabaseError) as error:
        logger.warning("The knowledge base could not be brought up to date: %s", error)


def middleware(get_response: Handler) -> Handler:
    if connection.vendor == "sqlite":
        raise MiddlewareNotUsed("With SQLite there is one machine, whose workers keep up.")

    def follow(request: HttpRequest) -> HttpResponse:
        try_catch_up()
        return get_response(request)

    return follow


def encode(progress: Progress = silent, limit: int | None = VECTORS_PER_STEP) -> bool:
    """Give this machine's entities their vectors. True once all have one."""
    last = _last_update()
    catch_up()
    if finished := build_vectors(knowledge_base(), settings.DELICATE_ENCODER, progress, limit):
        state = vectors()
        cache.put("vectors", {state.encoder: {"identity": state.identity, "update": str(last)}})
    return finished


def _encoded_anywhere(encoder: str) -> dict[str, str]:
    return cache.get("vectors", [encoder]).get(encoder, {})


def prepare_for_linking() -> None:
    """A job for vectors runs on one machine only. The others encode the same items here."""
    try_catch_up()
    state, dense = knowledge_base().state(), vectors()
    if state.overlay and not dense.finished and dense.done >= state.base and encoder_in_use():
        try:
            encode()
        except DelicateError as error:
            logger.warning("Linking without the newest vectors: %s", error)


def encoder_in_use() -> str:
    """The identity of the encoder whose vectors are ready, the same on every machine."""
    base, dense = knowledge_base().state().base, vectors()
    here = dense.identity if dense.done >= max(base, 1) else ""
    return here if base else _encoded_anywhere(dense.encoder).get("identity", here)


def vectors_are_due() -> bool:
    """A machine that never links never encodes what arrives, and that is no reason for a job."""
    dense = vectors()
    if not dense.identity or dense.finished:
        return False
    last = _last_update()
    elsewhere = last and _encoded_anywhere(dense.encoder).get("update") == str(last)
    return not elsewhere or dense.done < knowledge_base().state().base


def maintain() -> None:
    """Periodic work: forget expired answers, and share what only this machine's folders hold."""
    cache.prune()
    for version in ModelVersion.objects.filter(stored=None).exclude(file=""):
        ModelFile.keep(version)
    adopt_released_cache()


def adopt_released_cache() -> None:
    """Copy the items and answers that release 0.1 fetched into the database, once."""
    folder = settings.DELICATE_KB
    if not (folder / RELEASED_CACHE).exists() or cache.get("adopted", [RELEASED_CACHE]):
        return
    if (folder / overlay.FILE).exists():
        publish(overlay.Overlay(folder).everything())
    kept = """SELECT shelf, key, value FROM answers
              WHERE shelf LIKE 'names %' OR shelf LIKE 'items %' OR shelf = 'parents'"""
    shelves: dict[str, dict[str, object]] = {}
    try:
        with closing(sqlite3.connect(folder / RELEASED_CACHE)) as answers:
            for shelf, key, value in answers.execute(kept):
                shelves.setdefault(shelf, {})[key] = orjson.loads(value)
    except sqlite3.Error as error:
        logger.warning("%s cannot be read, so names are searched again: %s", RELEASED_CACHE, error)
    for shelf, values in shelves.items():
        for keys in chunks(list(values), ROWS_AT_ONCE):
            cache.put(shelf, {key: values[key] for key in keys})
    cache.put("adopted", {RELEASED_CACHE: True})
