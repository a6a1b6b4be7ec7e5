"""Starting Celery's workers, and starting them again when they die."""

import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from annotations.services.jobs import kinds
from worker import lifeline, long_jobs

logger = logging.getLogger(__name__)

CELERY = [sys.executable, "-m", "celery", "--app", "worker.app"]


def worker(queue: str, name: str) -> list[str]:
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    if queue == kinds.LONG:
        options += ["--pool=threads", f"--concurrency={long_jobs.AT_ONCE}"]
    return ["--quiet", "worker", "--queues", queue, "--hostname", f"{name}@%h", *options]


@contextmanager
def workers(suffix: str = "") -> Iterator[None]:
    """Keep a worker running for each queue. A job is safe to interrupt, so they end by a kill."""
    commands = [[*CELERY, *worker(queue, queue + suffix)] for queue in kinds.QUEUES]
    stopping = threading.Event()

    def watch() -> None:
        while not stopping.wait(1):
            for index, child in enumerate(children):
                if child.poll() is not None and not stopping.wait(1):
                    logger.warning("Process %d ended (%d); restarting.", child.pid, child.poll())
                    children[index] = subprocess.Popen(child.args, env=environment)

    with lifeline.held() as environment:
        children = [subprocess.Popen(command, env=environment) for command in commands]
        (watcher := threading.Thread(target=watch)).start()
        try:
            yield
        finally:
            stopping.set()
            watcher.join()
            for child in children:
                child.kill()
                child.wait()
