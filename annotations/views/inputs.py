"""Reading the small forms that need no page of their own for their errors."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict

from annotations.models import limits
from linking.errors import DelicateError


def text(length: int = limits.MAX_QUERY) -> forms.CharField:
    return forms.CharField(required=False, max_length=length)


def number(required: bool = False, least: int = 0) -> forms.IntegerField:
    return forms.IntegerField(required=required, min_value=least, max_value=limits.MAX_ID)


def year(label: str | None = None) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, required=False, min_value=-limits.MAX_YEAR, max_value=limits.MAX_YEAR
    )


def choice(values: Iterable[str]) -> forms.ChoiceField:
    return forms.ChoiceField(required=False, choices=[(value, value) for value in values])


def read(data: QueryDict, **fields: forms.Field) -> dict[str, Any]:
    """The fields' values, or a refusal that names the first one that is wrong."""
    form = forms.Form(data)
    form.fields.update(fields)
    for name, errors in form.errors.items():
        raise DelicateError(f"{form[name].label}: {errors[0]}")
    return form.cleaned_data


_WHOLE = number(required=True)


def whole(text: str | None) -> int:
    """An id, offset or revision that the page gave out."""
    try:
        return _WHOLE.clean(text)
    except forms.ValidationError:
        raise DelicateError("This request is garbled. Reload the page.") from None


def numbers(values: Iterable[str]) -> list[int]:
    return [whole(value) for value in values]
