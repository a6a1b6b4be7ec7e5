"""Tasks carry no work of their own, so a lost or repeated message does no harm."""

import os
import threading
from typing import Any

from celery import signals

from annotations.services.jobs import health, jobs, turns
from annotations.services.projects import upkeep
from worker import broker
from worker.app import app

broker.poll_often()


@app.task
def work(queue: str) -> None:
    turns.work(queue)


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
    if queues == [jobs.HEAVY] and hasattr(os, "nice"):
        os.nice(5)  # On a laptop, the editor's page comes before the models.


@signals.worker_init.connect
@signals.beat_init.connect
def end_with_supervisor(**_: Any) -> None:
    def watch() -> None:
        os.read(0, 1)
        os._exit(0)

    if os.environ.get("DELICATE_SUPERVISED"):
        threading.Thread(target=watch, daemon=True).start()


@signals.setup_logging.connect
def keep_djangos_logging(**_: Any) -> None:
    """Celery sets up no logging of its own when this signal has a receiver."""
