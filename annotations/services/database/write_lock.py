"""Fair turns for SQLite's writers.

SQLite keeps no queue: a writer that finds the database locked tries again now and then, and never
gets in between the transactions of an import. So a writer holds a file lock while it waits, which
keeps the present one from starting its next transaction first.
"""

from collections.abc import Callable
from typing import Any

from django.db import OperationalError
from filelock import FileLock, Timeout

WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")
POLL_SECONDS = 0.004


def install(connection: Any, **_: Any) -> None:
    if connection.vendor == "sqlite" and _in_turn not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _in_turn)


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    database = context["connection"]
    if database.connection.in_transaction or not sql.startswith(WRITES):
        return execute(sql, params, many, context)
    settings = database.settings_dict
    turnstile = FileLock(f"{settings['NAME']}-turnstile")
    try:
        with turnstile.acquire(settings["OPTIONS"]["timeout"], POLL_SECONDS):
            return execute(sql, params, many, context)
    except Timeout as error:
        raise OperationalError("database is locked") from error
