"""Build a review scope from the filters in the URL and the skips in the session."""

from collections.abc import Iterable

from django import forms

from annotations.models import EntityType, Project, State, limits
from annotations.models.mentions import UNDECIDED
from annotations.services.review.review import Scope
from annotations.views import inputs
from annotations.views.base import Request
from linking.errors import DelicateError

MAX_SKIPS = 1000


class Filters(forms.Form):
    first_year = inputs.year("From year")
    last_year = inputs.year("To year")
    title = forms.CharField(
        label="Document title or path", required=False, max_length=limits.MAX_QUERY
    )
    type = forms.ChoiceField(choices=[("", "Any"), *EntityType.choices], required=False)
    state = forms.ChoiceField(choices=[(s.value, s.label) for s in UNDECIDED], required=False)
    mine = forms.BooleanField(label="Assigned to me", required=False)
    document = inputs.number(least=1)
    order = forms.ChoiceField(
        choices=[("useful", "Most useful first"), ("certain", "Most certain first")], required=False
    )


class Skips:
    """What the editor has put aside in this session: mentions' pks and groups' keys, by action."""

    def __init__(self, request: Request, project: Project) -> None:
        self._session, self._name = request.session, f"skips:{project.pk}"
        self._actions: list[list[int | str]] = self._session.get(self._name, [])

    @property
    def items(self) -> list[int | str]:
        return [item for action in self._actions for item in action]

    def add(self, items: Iterable[int | str]) -> None:
        self._actions.append(list(items))
        while len(self.items) > MAX_SKIPS:
            del self._actions[0]
        self._session[self._name] = self._actions

    def take_back(self) -> list[int | str]:
        last = self._actions.pop() if self._actions else []
        self._session[self._name] = self._actions
        return last

    def clear(self) -> None:
        self._actions = self._session[self._name] = []


def read_filters(request: Request) -> Filters:
    filters = Filters(request.GET)
    for name, errors in filters.errors.items():
        raise DelicateError(f"The filter “{filters[name].label}” is wrong. {errors[0]}")
    return filters


def scope_of(request: Request, filters: Filters, skips: Skips) -> Scope:
    chosen = filters.cleaned_data
    return Scope(
        state=chosen["state"] or State.OPEN,
        assignee=request.user if chosen["mine"] else None,
        skipped_mentions=frozenset(item for item in skips.items if isinstance(item, int)),
        skipped_groups=frozenset(item for item in skips.items if isinstance(item, str)),
        **{name: chosen[name] for name in ("type", "first_year", "last_year", "document", "title")},
    )
