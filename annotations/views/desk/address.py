"""A desk page's address holds all its state, so Back, a reload and Undo restore it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.http import urlencode

from annotations.models import State, limits
from annotations.models.mentions import UNDECIDED
from annotations.services.review.groups import PAGE_LINES
from annotations.views import inputs
from annotations.views.inputs import whole
from linking.errors import DelicateError


class Filters(forms.Form):
    first_year = inputs.year("From year")
    last_year = inputs.year("To year")
    title = forms.CharField(
        label="Document title or path", required=False, max_length=limits.MAX_QUERY
    )
    type = forms.ChoiceField(required=False)
    state = forms.ChoiceField(choices=[(s.value, s.label) for s in UNDECIDED], required=False)
    mine = forms.BooleanField(label="Assigned to me", required=False)
    document = inputs.number(least=1)
    order = forms.ChoiceField(
        choices=[("useful", "Most useful first"), ("certain", "Most certain first")], required=False
    )

    def __init__(self, query: QueryDict, types: Mapping[str, str]) -> None:
        super().__init__(query)
        self.fields["type"].choices = [("", "Any"), *types.items()]  # type: ignore[attr-defined]

    def chosen(self) -> dict[str, Any]:
        """The filters that differ from their defaults."""
        for name, errors in self.errors.items():
            raise DelicateError(f"The filter “{self[name].label}” is wrong. {errors[0]}")
        defaults = [("state", State.OPEN), ("order", "useful")]
        values = self.cleaned_data.items()
        return {name: value for name, value in values if value and (name, value) not in defaults}


@dataclass(frozen=True)
class Position:
    """What is on the desk. When it names no mention, the view chooses the next."""

    mentions: list[int] = field(default_factory=list)
    unticked: list[int] = field(default_factory=list)
    group: str = ""
    excepted: Mapping[int, Sequence[str]] = field(default_factory=dict)
    """Lines that wait for their own answer, each with the candidates it was unticked from."""
    part: int = 0
    item: str = ""
    """A Wikidata item that was chosen, while the editor is asked whether the register has it."""

    @classmethod
    def read(cls, query: QueryDict) -> "Position":
        def values(name: str) -> list[str]:
            return query.getlist(name)[:PAGE_LINES]

        excepted = (value.split(":") for value in values("excepted"))
        return cls(
            mentions=[whole(pk) for pk in values("mention")],
            unticked=[whole(pk) for pk in values("unticked")],
            group=query.get("group", ""),
            excepted={whole(pk): keys for pk, *keys in excepted},
            part=whole(query.get("part", "0")),
            item=query.get("item", ""),
        )

    def __str__(self) -> str:
        parameters: dict[str, Any] = {
            "group": self.group,
            "part": self.part,
            "mention": self.mentions,
            "excepted": [":".join([str(pk), *keys]) for pk, keys in self.excepted.items()],
            "unticked": self.unticked,
            "item": self.item,
        }
        return urlencode({name: value for name, value in parameters.items() if value}, doseq=True)


def with_query(address: str, *parts: object) -> str:
    """Add query strings to an address."""
    path, _, query = address.partition("?")
    query = "&".join(filter(None, [*map(str, parts), query]))
    return f"{path}?{query}" if query else path
