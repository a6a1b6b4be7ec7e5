"""A rate limiter shared by every process that uses one knowledge base."""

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


class RetryLater(Exception):
    """The request was not answered. Repeat the call after `seconds`."""

    def __init__(self, seconds: float, trouble: str = "") -> None:
        super().__init__(trouble)
        self.seconds, self.trouble = seconds, trouble


@dataclass
class LimiterState:
    """Times are seconds since the epoch."""

    requests: int = 0
    next_at: float = 0
    paused_until: float = 0
    batches_paused_until: float = 0
    """Lag stops only background work. An editor's search goes ahead."""
    trouble: str = ""
    """Why the last request failed; empty once one has succeeded."""
    failures: int = 0


class RateLimiter:
    def __init__(self, folder: Path, per_minute: float) -> None:
        self._folder, self._interval, self._cache = folder, 60 / per_minute, Cache(folder)

    def state(self) -> LimiterState:
        return LimiterState(**self._cache.get("limiter", ["pace"]).get("pace", {}))

    @contextmanager
    def turn(self, *, batch: bool) -> Iterator[None]:
        """Reserve the time for one request, or raise RetryLater."""
        with self._slot():
            with self._changing() as state:
                now = time.time()
                resume = max(state.paused_until, state.batches_paused_until if batch else 0)
                if resume > now:
                    raise RetryLater(resume - now, state.trouble)
                delay = max(state.next_at - now, 0)
                if delay > LONGEST_SLEEP:
                    raise RetryLater(delay - LONGEST_SLEEP / 2)
                state.next_at = now + delay + self._interval
                state.requests += 1
            time.sleep(delay)
            yield

    def failed(self, trouble: str, seconds: float | None, batches_only: bool = False) -> RetryLater:
        """Pause all processes for as long as the server asks, or back off exponentially."""
        with self._changing() as state:
            if seconds is None:
                seconds = min(FIRST_BACKOFF * 2 ** min(state.failures, 10), LONGEST_BACKOFF)
            until = time.time() + seconds
            if batches_only:
                state.batches_paused_until = max(state.batches_paused_until, until)
            else:
                state.paused_until = max(state.paused_until, until)
            state.trouble, state.failures = trouble, state.failures + 1
        return RetryLater(seconds, trouble)

    def succeeded(self) -> None:
        if self.state().failures:
            with self._changing() as state:
                # A pause that another worker has just been told to make still holds.
                if max(state.paused_until, state.batches_paused_until) <= time.time():
                    state.trouble, state.failures = "", 0

    def _lock(self, name: str) -> FileLock:
        self._folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self._folder / f"wikidata-{name}.lock")

    @contextmanager
    def _changing(self) -> Iterator[LimiterState]:
        with self._lock("pace"):
            state = self.state()
            yield state
            self._cache.put("limiter", {"pace": state})

    def _slot(self) -> AbstractContextManager[object]:
        """Slots are file locks, which the system frees when a worker is killed."""
        for number in range(CONCURRENT):
            with suppress(Timeout):
                return self._lock(str(number)).acquire(blocking=False)
        raise RetryLater(1)
