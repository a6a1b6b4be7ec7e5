"""Checking a row against the limits on its model."""

from typing import TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model

from linking.errors import DelicateError

Row = TypeVar("Row", bound=Model)


def save_valid(row: Row) -> Row:
    """Save the row, or raise an error that names the first field that breaks a limit."""
    try:
        row.clean_fields([field.name for field in row._meta.fields if field.is_relation])
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise DelicateError(f"{name.capitalize()}: {messages[0]}") from None
    row.save()
    return row
