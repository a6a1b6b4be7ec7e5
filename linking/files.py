"""Writing a file so that no reader ever meets half of it."""

import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5, 1.0)


def replace(draft: Path, path: Path) -> None:
    """Windows refuses while any process has `path` open, as a worker that reads it briefly does."""
    for pause in RETRY_SECONDS if sys.platform == "win32" else ():
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".delicate-{uuid.uuid4().hex}.part")
    try:
        yield draft
        replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
