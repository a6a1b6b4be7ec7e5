"""Starting Celery's processes, and starting them again when they die."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

logger = logging.getLogger(__name__)

CELERY = [sys.executable, "-m", "celery", "--app", "worker.app"]
BEAT = ["--quiet", "beat"]


def worker(queues: Sequence[str], name: str) -> list[str]:
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    return ["--quiet", "worker", "--queues", ",".join(queues), "--hostname", f"{name}@%h", *alone]


class Supervisor:
    """Keeps Celery commands running for as long as it is entered.

    They are killed outright at the end: a job is safe to interrupt at any point.
    """

    def __init__(self, commands: Sequence[list[str]]) -> None:
        self._commands = commands
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch)

    def __enter__(self) -> None:
        self._children = [self._start(command) for command in self._commands]
        self._watcher.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._watcher.join()
        for child in self._children:
            child.kill()
        for child in self._children:
            child.communicate()

    @staticmethod
    def _start(command: list[str]) -> subprocess.Popen[bytes]:
        # The child watches this pipe, and so ends even when we are killed without warning.
        ours = str(Path(__file__).resolve().parents[1])
        path = os.pathsep.join(filter(None, [ours, os.environ.get("PYTHONPATH")]))
        environment = os.environ | {"DELICATE_SUPERVISED": "1", "PYTHONPATH": path}
        return subprocess.Popen([*CELERY, *command], stdin=subprocess.PIPE, env=environment)

    def _watch(self) -> None:
        while not self._stopping.wait(1):
            for index, child in enumerate(self._children):
                if child.poll() is not None and not self._stopping.wait(1):
                    logger.warning(
                        "Process %d ended (%d); restarting.", child.pid, child.returncode
                    )
                    child.communicate()
                    self._children[index] = self._start(self._commands[index])
