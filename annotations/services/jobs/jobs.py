"""Asking for work to be done. `runner` does it."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import msgspec
from celery import current_app
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotations.models import Job, JobFile, Project
from annotations.services.jobs.kinds import Kind
from linking.progress import Progress

logger = logging.getLogger(__name__)

# A new job goes before those under way, unless they have already waited this long for a step.
HEAD_START_SECONDS = 60


@dataclass(frozen=True)
class Again:
    """There is more to do: after others have had their turn, and not before these seconds."""

    seconds: float = 0


Arguments = TypeVar("Arguments", bound=Kind)
Handler = Callable[[Job, Arguments, Progress], Again | None]
HANDLERS: dict[type[Kind], Handler[Any]] = {}


def handles(kind: type[Arguments]) -> Callable[[Handler[Arguments]], Handler[Arguments]]:
    """Declare the function that does a step of such a job, and returns Again if there is more.

    It may be killed at any point and called again, so each step must be safe to repeat.
    """
    return lambda handler: HANDLERS.setdefault(kind, handler)


def turn(head_start: int = 0) -> int:
    """A place in the queue, by the clock: whoever has waited longest goes next."""
    return time.time_ns() - head_start * 10**9


def enqueue(
    kind: Kind,
    project: Project | None = None,
    user: User | None = None,
    *,
    files: Iterable[tuple[str, bytes]] | None = None,
    delay: float = 0,
) -> Job:
    """Queue a job, or return the same one if it is waiting. Shards may run side by side."""
    arguments = msgspec.to_builtins(kind)
    lane = f"{kind.name}:{project.pk if project else ''}:{arguments.get('shard', 0)}"
    with transaction.atomic():
        if files is None:
            for job in Job.objects.filter(status=Job.Status.QUEUED, lane=lane, user=user):
                if job.arguments == arguments:
                    return job
        job = Job.objects.create(
            kind=kind.name,
            project=project,
            user=user,
            arguments=arguments,
            queue=kind.queue,
            lane=lane,
            turn=turn(HEAD_START_SECONDS),
            not_before=timezone.now() + timedelta(seconds=delay),
        )
        for name, content in files or ():
            JobFile.objects.create(job=job, name=name, content=content)
        transaction.on_commit(lambda: wake(kind.queue, delay))
    return job


_sending = threading.BoundedSemaphore(32)


def wake(queue: str, delay: float = 0) -> None:
    """Tell a worker to look, without ever waiting for the broker. Beat makes up for a lost call."""

    def send() -> None:
        try:
            current_app.send_task(
                "worker.tasks.work", [queue], queue=queue, countdown=delay or None, retry=False
            )
        except Exception as error:
            logger.warning("Could not reach the broker: %s", error)
        finally:
            _sending.release()

    if _sending.acquire(blocking=False):
        # A job that is to wait anyway should not hold up the reply that is being rendered.
        sender = threading.Timer(min(delay, 0.2), send)
        sender.daemon = True
        sender.start()
