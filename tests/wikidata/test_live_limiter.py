import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from linking.wikidata.limiter import RateLimiter, RetryLater


def take(limiter, batch=True):
    with limiter.turn(batch=batch):
        pass


def test_processes_share_one_pace(tmp_path):
    script = (
        "import sys, pathlib; from linking.wikidata.limiter import RateLimiter\n"
        "with RateLimiter(pathlib.Path(sys.argv[1]), 0.1).turn(batch=True): pass"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    with pytest.raises(RetryLater) as wait:
        take(RateLimiter(tmp_path, 0.1))
    assert 500 < wait.value.seconds < 600


def test_requests_are_spaced(tmp_path):
    started = time.time()
    for _ in range(4):
        take(RateLimiter(tmp_path, 600))
    assert time.time() - started >= 0.3


def test_at_most_three_requests_are_in_flight(tmp_path):
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(RateLimiter(tmp_path, 10**6).turn(batch=True))
        with pytest.raises(RetryLater):
            take(RateLimiter(tmp_path, 10**6))
    take(RateLimiter(tmp_path, 10**6))


def test_lag_stops_batches_only_and_a_429_stops_all(tmp_path):
    limiter = RateLimiter(tmp_path, 10**6)
    limiter.failed("lag", 60, batches_only=True)
    take(limiter, batch=False)
    limiter.succeeded()
    with pytest.raises(RetryLater, match="lag"):
        take(limiter)
    limiter.failed("too many", 60)
    with pytest.raises(RetryLater, match="too many"):
        take(limiter, batch=False)


def test_pauses_double_up_to_five_minutes(tmp_path):
    limiter = RateLimiter(tmp_path, 10**6)
    pauses = [limiter.failed("down", None).seconds for _ in range(8)]
    assert pauses == [5, 10, 20, 40, 80, 160, 300, 300]
