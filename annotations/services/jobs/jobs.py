"""Asking for work to be done. services.runner does it."""

import logging
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from celery import current_app
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotations.models import Job, JobFile, Project

logger = logging.getLogger(__name__)

# Work that needs the models is apart from work that does not, so that neither waits for the other.
HEAVY, LIGHT = "heavy", "light"
QUEUES = (LIGHT, HEAVY)
# A new job goes before those under way, unless they have already waited this long for a step.
HEAD_START_SECONDS = 60


@dataclass(frozen=True)
class Kind:
    """A handler takes the job and a Progress, does a few seconds' work, and returns Again or None.

    It may be killed at any point and called again, so each step must be safe to repeat.
    """

    label: str
    queue: str
    handler: str
    long_at_once: int = 0
    """Set where a step can take minutes: how many such one worker may hold. See services.turns."""


@dataclass(frozen=True)
class Again:
    """There is more to do: after others have had their turn, and not before these seconds."""

    seconds: float = 0


KINDS = {
    "import": Kind("Importing", LIGHT, "imports.importing.run_job", long_at_once=3),
    "export": Kind("Exporting", LIGHT, "exports.exporting.run_job", long_at_once=3),
    "archive": Kind("Making the archive", LIGHT, "projects.archive.run_job", long_at_once=3),
    "release_check": Kind("Checking the release", LIGHT, "exports.release.run_job", long_at_once=3),
    "fetch_names": Kind("Asking Wikidata about names", LIGHT, "authorities.fetching.fetch_names"),
    "search": Kind("Searching Wikidata", LIGHT, "authorities.fetching.search"),
    "resolve_identifiers": Kind(
        "Looking up identifiers", LIGHT, "authorities.fetching.resolve_identifiers"
    ),
    "refresh": Kind("Refreshing from Wikidata", LIGHT, "authorities.fetching.refresh"),
    "auto_accept": Kind("Accepting automatically", LIGHT, "quality.automatic.run_job"),
    "undo": Kind("Undoing", LIGHT, "team.activity.run_job"),
    "suggest": Kind("Preparing suggestions", LIGHT, "suggestions.freshness.run_job"),
    "detect": Kind("Finding names", HEAVY, "learning.detecting.run_job"),
    "score": Kind("Linking names", HEAVY, "learning.scoring.run_job"),
    "score_register": Kind("Linking the register", HEAVY, "learning.scoring.register_job"),
    "retrain": Kind("Retraining", HEAVY, "learning.training.run_job", long_at_once=1),
    "vectors": Kind("Building vectors", HEAVY, "learning.engine.vectors_job"),
}


def turn(head_start: int = 0) -> int:
    """A place in the queue, by the clock: whoever has waited longest goes next."""
    return time.time_ns() - head_start * 10**9


def enqueue(
    kind: str,
    project: Project | None = None,
    user: User | None = None,
    *,
    files: Iterable[tuple[str, bytes]] | None = None,
    delay: float = 0,
    shard: int = 0,
    **arguments: Any,
) -> Job:
    """Queue a job, or return the same one if it is waiting. Shards may run side by side."""
    lane = f"{kind}:{project.pk if project else ''}:{shard}"
    if shard:
        arguments["shard"] = shard
    queue = KINDS[kind].queue
    with transaction.atomic():
        if files is None:
            for job in Job.objects.filter(status=Job.Status.QUEUED, lane=lane, user=user):
                if job.arguments == arguments:
                    return job
        job = Job.objects.create(
            kind=kind,
            project=project,
            user=user,
            arguments=arguments,
            queue=queue,
            lane=lane,
            turn=turn(HEAD_START_SECONDS),
            not_before=timezone.now() + timedelta(seconds=delay),
        )
        for name, content in files or ():
            JobFile.objects.create(job=job, name=name, content=content)
        transaction.on_commit(lambda: wake(queue, delay))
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
        threading.Thread(target=send, daemon=True).start()
