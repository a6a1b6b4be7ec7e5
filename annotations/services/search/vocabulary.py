"""The words of a project's texts, among which near spellings are found."""

import threading
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from uuid import UUID

import orjson
from django.db import connection
from django.db.models import F
from rapidfuzz import process
from rapidfuzz.distance import OSA

from annotations.models import Project
from annotations.models.search import SearchWord

MAX_SPELLINGS = 40


def add(project: Project, words: Collection[str]) -> None:
    """In one statement, since most of the words are known already."""
    postgres = connection.vendor == "postgresql"
    each = "json_array_elements_text(%s::json)" if postgres else "json_each(%s)"
    table = SearchWord._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} (project_id, word) SELECT %s, value FROM {each} "
            f"WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE project_id = %s AND word = value)",
            [project.pk, orjson.dumps(sorted(words)).decode(), project.pk],
        )


@dataclass
class _Loaded:
    by_length: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    last: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=3)
def _loaded(project: int, epoch: UUID) -> _Loaded:
    return _Loaded()


def near(project: Project, word: str) -> tuple[str, ...]:
    """The word, then the closest others: one letter apart from 4 letters on, and two from 8."""
    edits = min(len(word) // 4, 2)
    if not edits or word.isdigit():
        return (word,)
    held = _loaded(project.pk, project.epoch)
    with held.lock:
        # The sum keeps SQLite to the range of new rows, and off the project's index.
        new = SearchWord.objects.alias(owner=F("project") + 0).filter(pk__gt=held.last)
        for pk, other in new.filter(owner=project.pk).order_by("pk").values_list("pk", "word"):
            held.by_length[len(other)].append(other)
            held.last = pk
        found = sorted(
            (distance, other)
            for length in range(len(word) - edits, len(word) + edits + 1)
            for other, distance, _ in process.extract(
                word, held.by_length[length], scorer=OSA.distance, score_cutoff=edits, limit=None
            )
            if distance
        )
    return (word, *(other for _, other in found[:MAX_SPELLINGS]))
