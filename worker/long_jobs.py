"""The long queue. Each step runs in a process of its own, whose memory is then given back."""

import subprocess
import sys
import threading

from django.db import connection

from annotations.services.jobs import runner
from annotations.services.jobs.kinds import KINDS, LONG
from worker import lifeline

AT_ONCE = 4
_NEED_MODELS = [name for name, kind in KINDS.items() if kind.needs_models]
# One retraining at a time: a second would double the memory.
_models = threading.Lock()


def work() -> None:
    waiting = runner.runnable([LONG])
    if _models.acquire(blocking=False):
        try:
            if _run(waiting.filter(kind__in=_NEED_MODELS)):
                return
        finally:
            _models.release()
    _run(waiting.exclude(kind__in=_NEED_MODELS))


def _run(waiting: runner.Jobs) -> bool:
    """If the process is killed, the job's lease runs out and beat queues it again."""
    if job := runner.claim(waiting):
        runner.wake_if_due(LONG)
        connection.close()
        with lifeline.held() as environment:
            command = [sys.executable, "-m", "django", "run_job", str(job.pk), str(job.claims)]
            subprocess.run(command, env=environment, check=False)
        runner.wake_if_due(LONG)
    return job is not None
