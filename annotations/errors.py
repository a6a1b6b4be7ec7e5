"""Which failures a user can put right, and what to tell them."""

import errno

from django.db import OperationalError

from linking.errors import DelicateError

DISK_FULL = "The disk is full, so this was not saved. Free some space and try again."


def explain(error: BaseException) -> str | None:
    """A message for the user, or None when the failure is a fault of ours."""
    if isinstance(error, DelicateError):
        return str(error)
    text = str(error).lower()
    if (
        getattr(error, "errno", None) == errno.ENOSPC
        or "disk is full" in text
        or "no space" in text
    ):
        return DISK_FULL
    if isinstance(error, OperationalError):
        return f"The database failed, so this was not saved: {error}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return None
