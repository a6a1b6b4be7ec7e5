"""One pace for every process that shares a knowledge base."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from linking.wikidata.cache import Cache

CONCURRENT = 3
"""Wikimedia's limit on requests in flight."""
LONGEST_SLEEP = 2.0
"""A worker that would have to wait longer than this does other work instead."""
FIRST_BACKOFF, LONGEST_BACKOFF = 5.0, 300.0


class Wait(Exception):
    """Ask again after these seconds. Nothing is lost, and nothing has been concluded."""

    def __init__(self, seconds: float, trouble: str = "") -> None:
        super().__init__(trouble)
        self.seconds, self.trouble = seconds, trouble


@dataclass
class Pace:
    """Times are seconds since the epoch."""

    requests: int = 0
    next_at: float = 0
    paused_until: float = 0
    batches_paused_until: float = 0
    """Lag stops only background work. An editor's search goes ahead."""
    trouble: str = ""
    """Why the last request failed; empty once one has succeeded."""
    failures: int = 0


class Limiter:
    def __init__(self, folder: Path, per_minute: float) -> None:
        self._folder, self._interval = folder, 60 / per_minute
        self._cache = Cache(folder)

    def pace(self) -> Pace:
        return Pace(**self._cache.get("limiter", ["pace"]).get("pace", {}))

    @contextmanager
    def turn(self, *, batch: bool) -> Iterator[None]:
        """Hold the right to send one request, or raise Wait."""
        with self._slot():
            with self._changing() as pace:
                now = time.time()
                resume = max(pace.paused_until, pace.batches_paused_until if batch else 0)
                if resume > now:
                    raise Wait(resume - now, pace.trouble)
                delay = max(pace.next_at - now, 0)
                if delay > LONGEST_SLEEP:
                    raise Wait(delay - LONGEST_SLEEP / 2)
                pace.next_at = now + delay + self._interval
                pace.requests += 1
            time.sleep(delay)
            yield

    def failed(self, trouble: str, seconds: float | None, *, batches_only: bool = False) -> Wait:
        """Pause everybody: as long as the server asks, or else twice as long as last time."""
        with self._changing() as pace:
            if seconds is None:
                seconds = min(FIRST_BACKOFF * 2 ** min(pace.failures, 10), LONGEST_BACKOFF)
            until = time.time() + seconds
            if batches_only:
                pace.batches_paused_until = max(pace.batches_paused_until, until)
            else:
                pace.paused_until = max(pace.paused_until, until)
            pace.trouble, pace.failures = trouble, pace.failures + 1
        return Wait(seconds, trouble)

    def succeeded(self) -> None:
        if self.pace().failures:
            with self._changing() as pace:
                # A pause that another worker has just been told to make still holds.
                if max(pace.paused_until, pace.batches_paused_until) <= time.time():
                    pace.trouble, pace.failures = "", 0

    def _lock(self, name: str) -> FileLock:
        self._folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self._folder / f"wikidata-{name}.lock")

    @contextmanager
    def _changing(self) -> Iterator[Pace]:
        with self._lock("pace"):
            pace = self.pace()
            yield pace
            self._cache.put("limiter", {"pace": pace})

    def _slot(self) -> AbstractContextManager[object]:
        """A lock, so that the slot of a killed worker is free at once."""
        for number in range(CONCURRENT):
            with suppress(Timeout):
                return self._lock(str(number)).acquire(blocking=False)
        raise Wait(1)
