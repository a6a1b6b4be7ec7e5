"""Whether the workers, beat and the queues are in order."""

import logging
import shutil
import threading
import time
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Count, Min, Q
from django.utils import timezone

from annotations.models import Heartbeat, Job
from annotations.services.accounts import passwords
from annotations.services.jobs.kinds import LIGHT, QUEUES

logger = logging.getLogger(__name__)

REPORT_SECONDS = 10
ALIVE = timedelta(seconds=45)
LOW_DISK_BYTES = 500 * 2**20


@dataclass(frozen=True)
class Health:
    alive: list[Heartbeat]
    queues: list[dict[str, object]]
    free_bytes: int
    problems: list[str]


def report(name: str, serves: str) -> None:
    Heartbeat.objects.update_or_create(
        name=name, defaults={"serves": serves, "seen_at": timezone.now()}
    )


def keep_reporting(name: str, serves: str) -> None:
    """From a thread, since a worker that is busy with a long step is alive all the same."""

    def loop() -> None:
        while True:
            try:
                report(name, serves)
            except DatabaseError as error:
                logger.warning("Could not report that %s is alive: %s", name, error)
                connection.close()
            time.sleep(REPORT_SECONDS)

    threading.Thread(target=loop, daemon=True).start()


def alive() -> list[Heartbeat]:
    return list(Heartbeat.objects.filter(seen_at__gt=timezone.now() - ALIVE).order_by("name"))


def unserved(heartbeats: list[Heartbeat]) -> set[str]:
    """The queues that no living worker listens to."""
    return set(QUEUES).difference(*(beat.serves.split() for beat in heartbeats))


def check() -> Health:
    heartbeats = alive()
    problems = [
        f"No worker is serving the {queue} queue." for queue in sorted(unserved(heartbeats))
    ]
    # Its messages pass through the light worker, which reads none during a step.
    working = Job.objects.filter(queue=LIGHT, lease_until__gt=timezone.now(), status="running")
    if not (any(beat.serves == "beat" for beat in heartbeats) or working.exists()):
        problems.append("No message has come from beat lately: it, or the broker, may be down.")
    free = shutil.disk_usage(settings.DELICATE_HOME).free
    if free < LOW_DISK_BYTES:
        problems.append("The disk is nearly full.")
    problems += [
        f"The reset mail for {r.user} was not sent: {r.mail_error}" for r in passwords.undelivered()
    ]
    queued = Q(status=Job.Status.QUEUED)
    queues = [
        {"name": queue}
        | Job.objects.filter(queue=queue, finished_at=None).aggregate(
            waiting=Count("pk", filter=queued),
            running=Count("pk", filter=~queued),
            oldest=Min("not_before", filter=queued),
        )
        for queue in QUEUES
    ]
    return Health(heartbeats, queues, free, problems)
