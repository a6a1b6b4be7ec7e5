"""Running jobs a step at a time, under a lease that outlives a killed worker only briefly."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

import msgspec
from django.db import DatabaseError, IntegrityError, OperationalError, connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotations import services
from annotations.errors import DISK_FULL, explain
from annotations.models import Job
from annotations.services.jobs import jobs, kinds
from annotations.services.jobs.jobs import HANDLERS, HEAD_START_SECONDS, Again, turn
from annotations.services.jobs.kinds import KINDS, QUEUES

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=20)
HEARTBEAT_SECONDS = 0.5
# A step that has taken its worker down this many times in a row is given up.
MAX_INTERRUPTIONS = 8
RETRY_AFTER = timedelta(seconds=3)
TURN_SECONDS = 0.5

Jobs = QuerySet[Job]


def _lease() -> datetime:
    return timezone.now() + LEASE


def _in_line() -> Jobs:
    """An import waits for those uploaded before it: it may hold their files' next version."""
    busy = Job.objects.filter(status=Job.Status.RUNNING).values("lane")
    earlier = Job.objects.filter(lane=OuterRef("lane"), pk__lt=OuterRef("pk"), finished_at=None)
    waiting = Job.objects.filter(
        ~Q(kind=kinds.Import.name) | ~Exists(earlier), status=Job.Status.QUEUED
    )
    return waiting.exclude(lane__in=busy).order_by(_last_served(), "turn", "pk")


def _last_served() -> Coalesce:
    """Projects take turns before jobs do, so that one with many jobs gets no more of the worker."""
    lately = Job.objects.filter(
        status__in=[Job.Status.QUEUED, Job.Status.DONE],
        queue=OuterRef("queue"),
        turn__gt=turn(HEAD_START_SECONDS),
        project=OuterRef("project"),
    )
    return Coalesce(Subquery(lately.order_by("-turn").values("turn")[:1]), "turn")


def runnable(queues: Sequence[str] = QUEUES) -> Jobs:
    return _in_line().filter(queue__in=queues, not_before__lte=timezone.now())


def claim(candidates: Jobs) -> Job | None:
    for pk, claims in candidates.values_list("pk", "claims")[:20]:
        unclaimed = Job.objects.filter(pk=pk, claims=claims, status=Job.Status.QUEUED)
        try:
            with transaction.atomic():
                won = unclaimed.update(
                    status=Job.Status.RUNNING, claims=claims + 1, lease_until=_lease()
                )
        except IntegrityError:
            continue  # Another worker has just entered this lane.
        if won:
            return Job.objects.select_related("project", "user").filter(pk=pk).first()
    return None


def _held(job: Job) -> Jobs:
    """The job's row, as long as nobody else has taken it over."""
    return Job.objects.filter(pk=job.pk, claims=job.claims, status=Job.Status.RUNNING)


@contextmanager
def _heartbeat(job: Job) -> Iterator[None]:
    """Renew the lease and publish progress while the handler works."""
    finished = threading.Event()

    def beat() -> None:
        published, renewed = None, time.monotonic()
        while not finished.wait(HEARTBEAT_SECONDS):
            progress = {"stage": job.stage, "done": job.done, "total": job.total}
            if progress != published or time.monotonic() - renewed > LEASE.seconds / 5:
                try:
                    _held(job).update(lease_until=_lease(), **progress)
                    published, renewed = progress, time.monotonic()
                except DatabaseError as error:
                    logger.warning("Could not renew the lease of job %d: %s", job.pk, error)
                    connection.close()
        connection.close()

    # Inside an outer transaction, another connection would neither see the job nor get to write.
    if not connection.in_atomic_block:
        threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def _handler(kind: type[kinds.Kind]) -> jobs.Handler[Any]:
    """Load services until one declares it. Those of `learning` are large, so only if need be."""
    for module in walk_packages(services.__path__, f"{services.__name__}."):
        if kind in HANDLERS:
            break
        if kind.needs_models == (".learning." in module.name):
            import_module(module.name)
    return HANDLERS[kind]


def step(job: Job) -> None:
    """Run one step of a claimed job and record how it ended."""

    def progress(stage: str, done: int, total: int) -> None:
        job.stage, job.done, job.total = stage[:200], done, total

    try:
        with _heartbeat(job):
            kind = KINDS[job.kind]
            more = _handler(kind)(job, msgspec.convert(job.arguments, kind), progress)
    except Exception as error:
        message = explain(error)
        if isinstance(error, OperationalError) and message != DISK_FULL and _retry(job):
            logger.warning("Job %d (%s) will be tried again: %s", job.pk, job.kind, error)
            return
        logger.error("Job %d (%s) failed: %s", job.pk, job.kind, error, exc_info=not message)
        job.status = Job.Status.FAILED
        job.error = message or f"An unexpected fault ({type(error).__name__}); the log has more."
    else:
        job.status = Job.Status.QUEUED if isinstance(more, Again) else Job.Status.DONE
        job.not_before = timezone.now() + timedelta(seconds=more.seconds if more else 0)
        logger.debug("Job %d (%s) is %s", job.pk, job.kind, job.status)
    job.finished_at = None if job.active else timezone.now()
    saved = ("status", "error", "result", "stage", "done", "total", "not_before", "finished_at")
    _held(job).update(turn=turn(), interruptions=0, **{name: getattr(job, name) for name in saved})


def work(queue: str) -> None:
    """Give the next project its turn: a span of time, since some jobs' steps are very short."""
    until, job = time.monotonic() + TURN_SECONDS, claim(runnable([queue]))
    while job:
        step(job)
        if job.active and (pause := (job.not_before - timezone.now()).total_seconds()) > 0:
            jobs.wake(queue, pause)
        own = runnable([queue]).filter(project=job.project_id)
        job = claim(own) if time.monotonic() < until else None
    wake_if_due(queue)


def wake_if_due(queue: str) -> None:
    if runnable([queue]).exists():
        jobs.wake(queue)


def _retry(job: Job) -> bool:
    """A database that was restarted, or locked for too long, is no fault of the job's."""
    if job.interruptions >= MAX_INTERRUPTIONS - 1:
        return False
    job.status, job.not_before = Job.Status.QUEUED, timezone.now() + RETRY_AFTER
    _held(job).update(
        status=job.status, not_before=job.not_before, interruptions=F("interruptions") + 1
    )
    return True


def requeue_expired() -> None:
    """Give the jobs of dead workers to the living."""
    expired = Job.objects.filter(status=Job.Status.RUNNING, lease_until__lt=timezone.now())
    if expired.exists():
        expired.filter(interruptions__gte=MAX_INTERRUPTIONS - 1).update(
            status=Job.Status.FAILED,
            error="The worker stopped each time that it tried this. It may be short of memory.",
            finished_at=timezone.now(),
        )
        expired.update(status=Job.Status.QUEUED, interruptions=F("interruptions") + 1)


def drain(*names: str) -> None:
    """Run the waiting jobs, or those of some kinds, here and now, ignoring their first delay."""
    due = _in_line().filter(kind__in=names or KINDS, claims=0)
    while job := claim(runnable().filter(kind__in=names or KINDS)) or claim(due):
        step(job)
