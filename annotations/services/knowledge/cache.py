"""The cache of `linking.wikidata.cache`, in the database."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import orjson
from django.db import transaction
from django.db.models import F, Q

from annotations.models.shared import CacheEntry
from linking.sequences import chunks

KEYS_AT_ONCE = 5000


class DatabaseCache:
    def get(self, shelf: str, keys: Iterable[str]) -> dict[str, Any]:
        current = Q(expires_at=None) | Q(expires_at__gt=time.time())
        entries = CacheEntry.objects.filter(current, shelf=shelf).values_list("key", "value")
        return {
            key: orjson.loads(value)
            for some in chunks(list(keys), KEYS_AT_ONCE)
            for key, value in entries.filter(key__in=some)
        }

    def put(self, shelf: str, values: Mapping[str, Any], seconds: float | None = None) -> None:
        end = None if seconds is None else time.time() + seconds
        entries = [
            CacheEntry(shelf=shelf, key=key, value=orjson.dumps(value).decode(), expires_at=end)
            for key, value in sorted(values.items())  # In order, so that writers cannot deadlock.
        ]
        CacheEntry.objects.bulk_create(
            entries,
            update_conflicts=True,
            unique_fields=["shelf", "key"],
            update_fields=["value", "expires_at"],
        )

    def drop(self, shelf: str, keys: Iterable[str]) -> None:
        for some in chunks(list(keys), KEYS_AT_ONCE):
            CacheEntry.objects.filter(shelf=shelf, key__in=some).delete()

    @contextmanager
    def changing(self, shelf: str, key: str) -> Iterator[dict[str, Any]]:
        entry = CacheEntry.objects.filter(shelf=shelf, key=key)
        with transaction.atomic():
            # An update takes the row's lock on both databases.
            while not entry.update(value=F("value")):
                empty = CacheEntry(shelf=shelf, key=key, value="{}")
                CacheEntry.objects.bulk_create([empty], ignore_conflicts=True)
            yield (value := orjson.loads(entry.get().value))
            entry.update(value=orjson.dumps(value).decode())

    def clear(self, prefix: str) -> None:
        """Empty the shelves whose names begin so."""
        CacheEntry.objects.filter(shelf__startswith=prefix).delete()

    def prune(self) -> None:
        CacheEntry.objects.filter(expires_at__lt=time.time()).delete()


cache = DatabaseCache()
