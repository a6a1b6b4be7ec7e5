"""The robot policy, as limiters that share nothing but the database keep it."""

import time

import pytest

from annotations.services.knowledge.cache import DatabaseCache
from linking.wikidata.limiter import LEASE_SECONDS, RateLimiter, RetryLater

pytestmark = pytest.mark.django_db


def limiter(per_minute=10**6):
    return RateLimiter(DatabaseCache(), per_minute)


def take(limiter, batch=True):
    with limiter.turn(batch=batch):
        pass


def test_limiters_share_one_rate():
    take(limiter(0.1))
    with pytest.raises(RetryLater) as wait:
        take(limiter(0.1))
    assert 500 < wait.value.seconds < 600


def test_requests_are_spaced():
    started = time.time()
    for _ in range(4):
        take(limiter(600))
    assert time.time() - started >= 0.3


def test_one_request_is_in_flight():
    with limiter().turn(batch=True), pytest.raises(RetryLater):
        take(limiter())
    take(limiter())


def test_a_killed_workers_turn_ends(later):
    never_left = limiter().turn(batch=True)
    never_left.__enter__()
    later(LEASE_SECONDS + 1)
    take(limiter())
    assert limiter().state().requests == 2


def test_a_slow_request_is_followed_by_a_pause_and_a_waiting_editor_goes_first(later):
    with limiter().turn(batch=True):
        later(1.5)
    with pytest.raises(RetryLater) as wait:
        take(limiter(), batch=False)
    assert not wait.value.trouble and limiter().state().next_at - time.time() > 4
    later(5)
    with pytest.raises(RetryLater):
        take(limiter())
    take(limiter(), batch=False)


def test_a_slow_download_is_no_load_on_the_server(later):
    with limiter().turn(batch=True) as turn:
        turn.served_at = time.time()
        later(8)
    assert limiter().state().next_at < time.time()


def test_lag_stops_batches_only_and_a_429_stops_all():
    limiter().failed("lag", 60, batches_only=True)
    take(limiter(), batch=False)
    limiter().clear()
    with pytest.raises(RetryLater, match="lag"):
        take(limiter())
    limiter().failed("too many", 60)
    with pytest.raises(RetryLater, match="too many"):
        take(limiter(), batch=False)


def test_pauses_double_up_to_five_minutes():
    pauses = [limiter().failed("down", None).seconds for _ in range(8)]
    assert pauses == [5, 10, 20, 40, 80, 160, 300, 300]
