"""Giving many rows each its own new values."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import Field


def update(fields: Sequence["Field[Any, Any]"], rows: Iterable[tuple[int, Sequence[Any]]]) -> None:
    """Each row is a pk and its values. bulk_update's CASE expressions are many times slower."""
    database = connections[DEFAULT_DB_ALIAS]
    table = database.ops.quote_name(fields[0].model._meta.db_table)
    columns = ", ".join(f"{database.ops.quote_name(str(field.column))} = %s" for field in fields)
    prepared = [
        [*(f.get_db_prep_save(value, database) for f, value in zip(fields, row, strict=True)), pk]
        for pk, row in rows
    ]
    with transaction.atomic(savepoint=False), database.cursor() as cursor:
        cursor.executemany(f"UPDATE {table} SET {columns} WHERE id = %s", prepared)
