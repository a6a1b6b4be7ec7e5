"""Wikimedia's robot policy, kept by all of an installation's processes together.

A client that is not logged in sends one request at a time, and pauses for five seconds after any
that took the server more than one.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from linking.wikidata.cache import Cache

SLOW_SECONDS, PAUSE_AFTER_SLOW = 1.0, 5.0
LEASE_SECONDS = 80.0
"""Longer than any request. A killed worker's turn ends by itself after this."""
BUSY_SECONDS = 0.3
EDITOR_SECONDS = 2.0
"""How long background work stands back, so that a waiting editor's search goes first."""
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
    busy_until: float = 0
    editor_until: float = 0
    paused_until: float = 0
    batches_paused_until: float = 0
    """Lag stops only background work. An editor's search goes ahead."""
    trouble: str = ""
    """Why the last request failed; empty once one has succeeded."""
    failures: int = 0
    refused: bool = False
    """The trouble is one that waiting will not mend."""
    batch_size: int = 0
    """How many items to ask for at once since a request timed out; 0 for as many as allowed."""
    query_service_lag: float = 0
    query_service_until: float = 0


@dataclass
class Turn:
    state: LimiterState
    """As it was when the turn began."""
    served_at: float | None = None
    """When the reply began to arrive. The download is no load on Wikidata."""


class RateLimiter:
    def __init__(self, cache: Cache, per_minute: float) -> None:
        self._cache, self._interval = cache, 60 / per_minute

    def state(self) -> LimiterState:
        return LimiterState(**self._cache.get("limiter", ["state"]).get("state", {}))

    @contextmanager
    def changing(self) -> Iterator[LimiterState]:
        with self._cache.changing("limiter", "state") as stored:
            yield (state := LimiterState(**stored))
            stored.update(asdict(state))

    @contextmanager
    def turn(self, *, batch: bool) -> Iterator[Turn]:
        """Hold the right to send the one request in flight, or raise RetryLater."""
        with self.changing() as state:
            now = time.time()
            if not (wait := _wait(state, now, batch)):
                started = max(state.next_at, now)
                state.next_at, state.busy_until = started + self._interval, started + LEASE_SECONDS
                state.requests += 1
            elif not batch:
                state.editor_until = now + wait.seconds + EDITOR_SECONDS
        if wait:
            raise wait
        turn = Turn(state)
        try:
            time.sleep(started - now)
            yield turn
        finally:
            with self.changing() as state:
                state.busy_until, now = 0, time.time()
                if (turn.served_at or now) - started > SLOW_SECONDS:
                    state.next_at = max(state.next_at, now + PAUSE_AFTER_SLOW)

    def failed(self, trouble: str, seconds: float | None, batches_only: bool = False) -> RetryLater:
        """Pause all processes for as long as the server asks, or back off exponentially."""
        with self.changing() as state:
            if seconds is None:
                seconds = min(FIRST_BACKOFF * 2 ** min(state.failures, 10), LONGEST_BACKOFF)
            until = time.time() + seconds
            if batches_only:
                state.batches_paused_until = max(state.batches_paused_until, until)
            else:
                state.paused_until = max(state.paused_until, until)
            state.trouble, state.failures, state.refused = trouble, state.failures + 1, False
        return RetryLater(seconds, trouble)

    def refused(self, trouble: str) -> None:
        with self.changing() as state:
            state.trouble, state.refused = trouble, True

    def clear(self) -> None:
        """Forget the last failure. A pause that still runs keeps its explanation."""
        if self.state().trouble:
            with self.changing() as state:
                state.refused = False
                if max(state.paused_until, state.batches_paused_until) <= time.time():
                    state.trouble, state.failures = "", 0


def _wait(state: LimiterState, now: float, batch: bool) -> RetryLater | None:
    if (resume := max(state.paused_until, state.batches_paused_until if batch else 0)) > now:
        return RetryLater(resume - now, state.trouble)
    if batch and state.editor_until > now:
        return RetryLater(state.editor_until - now)
    if state.busy_until > now:
        return RetryLater(BUSY_SECONDS)
    if state.next_at - now > LONGEST_SLEEP:
        return RetryLater(state.next_at - now - LONGEST_SLEEP / 2)
    return None
