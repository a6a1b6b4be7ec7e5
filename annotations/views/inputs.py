"""Reading the small forms that need no page of their own for their errors."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict

from linking.errors import DelicateError


def text(length: int = 300) -> forms.CharField:
    return forms.CharField(required=False, max_length=length)


def number(required: bool = False, least: int = 0) -> forms.IntegerField:
    return forms.IntegerField(required=required, min_value=least, max_value=2**53)


def year(label: str | None = None) -> forms.IntegerField:
    return forms.IntegerField(label=label, required=False, min_value=-9999, max_value=9999)


def choice(values: Iterable[str]) -> forms.ChoiceField:
    return forms.ChoiceField(required=False, choices=[(value, value) for value in values])


def read(data: QueryDict, **fields: forms.Field) -> dict[str, Any]:
    """The fields' values, or a refusal that names the first one that is wrong."""
    form = forms.Form(data)
    form.fields.update(fields)
    for name, errors in form.errors.items():
        raise DelicateError(f"{form[name].label}: {errors[0]}")
    return form.cleaned_data


def numbers(values: Iterable[str]) -> list[int]:
    """The values of ticked boxes."""
    try:
        return [number(required=True).clean(value) for value in values]
    except forms.ValidationError:
        raise DelicateError("The form is damaged. Reload the page and try again.") from None
