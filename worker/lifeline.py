"""Child processes that end with their parent, even one that is killed without warning.

The parent holds a file lock and the children wait for it. A pipe would do the same, but on Windows
a thread that is blocked on standard input can hang the loading of SciPy.
"""

import os
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock

_VARIABLE = "DELICATE_LIFELINE"


@contextmanager
def held() -> Iterator[dict[str, str]]:
    """The environment for children that are to end with this block."""
    lock = Path(gettempdir()) / f"delicate-{uuid.uuid4().hex}.lock"
    path = filter(None, [str(Path(__file__).resolve().parents[1]), os.environ.get("PYTHONPATH")])
    with FileLock(lock):
        yield os.environ | {_VARIABLE: str(lock), "PYTHONPATH": os.pathsep.join(path)}
    lock.unlink(missing_ok=True)


def follow_parent() -> None:
    def watch() -> None:
        FileLock(os.environ[_VARIABLE]).acquire(poll_interval=0.5).lock.release()
        os._exit(0)

    if _VARIABLE in os.environ:
        threading.Thread(target=watch, daemon=True).start()
