"""Tasks carry no work of their own, so a lost or repeated message does no harm."""

import os
from typing import Any

from celery import signals

from annotations.services.jobs import kinds, runner
from annotations.services.knowledge import sharing
from annotations.services.projects import health, upkeep
from worker import broker, lifeline, long_jobs
from worker.app import app

broker.poll_often()


@app.task
def work(queue: str) -> None:
    sharing.try_catch_up()
    if queue == kinds.LONG:
        long_jobs.work()
    else:
        runner.work(queue)


@app.task
def wake() -> None:
    upkeep.wake_workers()


@app.task
def schedule() -> None:
    health.report("beat", "beat")
    upkeep.schedule()


@app.task
def prune() -> None:
    upkeep.prune()
    broker.prune()


@signals.worker_ready.connect
def announce(sender: Any, **_: Any) -> None:
    queues = sorted(app.amqp.queues.consume_from)
    health.keep_reporting(sender.hostname, " ".join(queues))


@signals.worker_init.connect
def yield_to_the_server(**_: Any) -> None:
    """On a laptop the editor's page comes first, and a worker ends with the server."""
    if hasattr(os, "nice"):
        os.nice(10)
    lifeline.follow_parent()


@signals.setup_logging.connect
def keep_djangos_logging(**_: Any) -> None:
    """Celery sets up no logging of its own when this signal has a receiver."""
