"""Sharing one worker between a step that takes minutes and the jobs that wait behind it.

An export or a training run holds too much in memory to save between steps. So it runs in a thread,
with a database connection of its own, and is held at its reports of progress while others work.
Only one thread runs at a time: two would slow each other's transactions, on which review waits.
"""

import threading
import time
from collections import Counter, deque

from django.db import connection
from django.utils import timezone

from annotations.models import Job
from annotations.services.jobs import jobs, runner
from annotations.services.jobs.jobs import KINDS

TURN_SECONDS = 1.0


class _LongStep:
    def __init__(self, job: Job) -> None:
        self.job, self.finished, self._until = job, False, 0.0
        self._resumed, self._held = threading.Semaphore(0), threading.Semaphore(0)
        threading.Thread(target=self._run, daemon=True).start()

    def take_turn(self) -> None:
        self._until = time.monotonic() + TURN_SECONDS
        self._resumed.release()
        self._held.acquire()

    def _give_way(self) -> None:
        # Inside a transaction it has locks that the others would wait for.
        if time.monotonic() >= self._until and not connection.in_atomic_block:
            self._held.release()
            self._resumed.acquire()

    def _run(self) -> None:
        self._resumed.acquire()
        try:
            runner.step(self.job, self._give_way)
        finally:
            connection.close()
            self.finished = True
            self._held.release()


def work(queue: str) -> None:
    """Run the step whose turn it is and, for as long as a long one lasts, those that arrive."""
    begun: deque[_LongStep] = deque()
    if _start_next(queue, begun):
        while begun:
            _let_others_through(queue, begun)
            _advance(begun.popleft(), begun)
        if runner.runnable([queue]).exists():
            jobs.wake(queue)


def _let_others_through(queue: str, begun: deque[_LongStep]) -> None:
    until = time.monotonic() + TURN_SECONDS
    while _start_next(queue, begun) and time.monotonic() < until:
        pass


def _start_next(queue: str, begun: deque[_LongStep]) -> bool:
    kinds = Counter(step.job.kind for step in begun)
    full = [kind for kind, count in kinds.items() if count >= KINDS[kind].long_at_once]
    job = runner.claim(runner.runnable([queue]).exclude(kind__in=full))
    if job and KINDS[job.kind].long_at_once:
        _advance(_LongStep(job), begun)
    elif job:
        _run_short_steps(job)
    return job is not None


def _run_short_steps(first: Job) -> None:
    """A project's turn is a span of time: step for step, a small project would get almost none."""
    until = time.monotonic() + TURN_SECONDS / 2
    short = [name for name, kind in KINDS.items() if not kind.long_at_once]
    job: Job | None = first
    while job:
        runner.step(job)
        _call_back(job)
        own = runner.runnable([first.queue]).filter(project=first.project_id, kind__in=short)
        job = runner.claim(own) if time.monotonic() < until else None


def _advance(step: _LongStep, begun: deque[_LongStep]) -> None:
    step.take_turn()
    if step.finished:
        _call_back(step.job)
    else:
        begun.append(step)


def _call_back(job: Job) -> None:
    """A job that has asked for a pause is woken at its end."""
    if job.active and (pause := (job.not_before - timezone.now()).total_seconds()) > 0:
        jobs.wake(job.queue, pause)
