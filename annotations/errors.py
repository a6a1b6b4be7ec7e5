"""Which failures a user can put right, and what to tell them."""

import errno

from django.db import DatabaseError, OperationalError

from linking.errors import DelicateError

_POSTGRES_FULL = "53100"
DISK_FULL = "The disk is full, so this was not saved. Free some space and try again."
DAMAGED = (
    "The database file is damaged. Stop the server, move delicate.sqlite3 and the files whose "
    "names begin so out of DELICATE_HOME, and restore a backup."
)


def explain(error: BaseException) -> str | None:
    """A message for the user, or None when the failure is a fault of ours."""
    if isinstance(error, DelicateError):
        return str(error)
    # Django wraps the error of the database's driver, which has the code.
    cause = error.__cause__ if isinstance(error, DatabaseError) else error
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
    if code in ("SQLITE_FULL", _POSTGRES_FULL) or getattr(error, "errno", None) == errno.ENOSPC:
        return DISK_FULL
    if isinstance(error, DatabaseError) and code in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
        return DAMAGED
    if isinstance(error, OperationalError):
        return f"The database failed, so this was not saved: {error}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return None
