"""Which failures a user can put right, and what to tell them."""

import errno

from django.db import DatabaseError, OperationalError

from linking.errors import DelicateError

DISK_FULL = "The disk is full, so this was not saved. Free some space and try again."
DAMAGED = (
    "The database file is damaged. Stop the server, move delicate.sqlite3 and the files whose "
    "names begin so out of DELICATE_HOME, and restore a backup."
)


def explain(error: BaseException) -> str | None:
    """A message for the user, or None when the failure is a fault of ours."""
    if isinstance(error, DelicateError):
        return str(error)
    text = str(error).lower()
    if (
        getattr(error, "errno", None) == errno.ENOSPC
        or "database or disk is full" in text
        or "no space left on device" in text
    ):
        return DISK_FULL
    if isinstance(error, DatabaseError) and (
        "image is malformed" in text or "not a database" in text
    ):
        return DAMAGED
    if isinstance(error, OperationalError):
        return f"The database failed, so this was not saved: {error}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return None
