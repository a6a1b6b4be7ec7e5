"""A temporary folder that goes even if its process is killed."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

PREFIX = ".delicate-scratch-"
_REMOVER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A second process removes the folder as soon as its pipe from this one closes.

    If both die, as in a power cut, the next scratch folder in `parent` does it.
    """
    parent.mkdir(parents=True, exist_ok=True)
    for lock in parent.glob(f"{PREFIX}*/lock"):
        with suppress(OSError):
            with FileLock(lock, timeout=0):
                pass
            shutil.rmtree(lock.parent)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    remover = [sys.executable, "-I", "-S", "-c", _REMOVER, str(folder)]
    with (
        subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True),
        FileLock(folder / "lock"),
    ):
        yield folder
