"""What every endpoint shares: roles, paging, errors, and how it is declared."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import django_filters as filters
from django import forms
from django.contrib.auth.models import User
from drf_spectacular.utils import extend_schema
from rest_framework import decorators, serializers, viewsets
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.models import Project, Role, limits
from annotations.services.accounts import access

Data = dict[str, Any]
Handler = Callable[..., Any]

_JSON_TYPES: dict[type[serializers.Field], tuple[type, ...]] = {
    serializers.BooleanField: (bool,),
    serializers.IntegerField: (int, float),
    serializers.FloatField: (int, float),
    serializers.CharField: (str,),
}


class Body(serializers.Serializer):
    """A JSON body. Unlike a form's, its values must already be of the right type."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            wrong = [n for n, f in self.fields.items() if n in data and not _is_typed(f, data[n])]
            if wrong:
                raise serializers.ValidationError({n: ["This has the wrong type."] for n in wrong})
        return super().to_internal_value(data)


def _is_typed(field: serializers.Field, value: Any) -> bool:
    if isinstance(field, serializers.ListField) and isinstance(value, list):
        return all(_is_typed(field.child, item) for item in value)
    allowed = [types for kind, types in _JSON_TYPES.items() if isinstance(field, kind)]
    return value is None or all(type(value) in types for types in allowed)


def row_id(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=limits.MAX_ID, **options)


class WholeNumberFilter(filters.NumberFilter):
    """A row's id or a year, within what the databases can compare."""

    field_class = forms.IntegerField

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(
            *args, **{"min_value": -limits.MAX_ID, "max_value": limits.MAX_ID} | options
        )


class _FlagField(forms.TypedChoiceField):
    def __init__(self, **options: Any) -> None:
        choices = [("true", "true"), ("false", "false")]
        super().__init__(choices=choices, coerce=lambda word: word == "true", **options)


class FlagFilter(filters.BooleanFilter):
    """`true` or `false`. The usual filter would pass over anything else in silence."""

    field_class = _FlagField


class Flag(serializers.BooleanField):
    """The same, for a query or a form that a serializer reads."""

    TRUE_VALUES, FALSE_VALUES = {"true", True}, {"false", False}

    def get_value(self, dictionary: Any) -> Any:
        return dictionary.get(self.field_name, serializers.empty)


def year() -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=-limits.MAX_YEAR, max_value=limits.MAX_YEAR, required=False
    )


def text(max_length: int = limits.MAX_QUERY, **options: Any) -> serializers.CharField:
    """Text that may be left out."""
    return serializers.CharField(max_length=max_length, required=False, allow_blank=True, **options)


def operation(
    *,
    body: type[serializers.Serializer] | None = None,
    query: type[serializers.Serializer] | None = None,
    returns: Any = None,
    many: bool = False,
    status: int = 200,
) -> Callable[[Handler], Handler]:
    """Declare a handler's input and output once, for both the schema and the request.

    The handler gets the valid body or query, and returns what `returns` can serialise.
    """
    status = status if returns else 204

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        def answer(self: viewsets.ViewSet, request: Request, **_: Any) -> Response:
            given = body(data=request.data) if body else None
            if query:
                given = query(data=request.query_params)
            if given:
                given.is_valid(raise_exception=True)
            result = handler(self, given.validated_data) if given else handler(self)
            return Response(returns(result, many=many).data if returns else None, status=status)

        return extend_schema(
            request=body,
            parameters=[query] if query else None,
            responses={status: returns(many=many) if returns else None},
            filters=False,
        )(answer)

    return decorate


def action(**options: Any) -> Callable[[Handler], Any]:
    """Django REST framework's own would throw away the schema that `operation` has declared."""

    def decorate(handler: Handler) -> Any:
        declared = getattr(handler, "kwargs", {})
        routed: Any = decorators.action(**options)(handler)
        routed.kwargs |= declared
        return routed

    return decorate


class Endpoint(viewsets.GenericViewSet):
    lookup_value_regex = "[0-9]{1,18}"
    serializer_class: type[serializers.BaseSerializer] = Body

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """There is nothing to choose from, and `format` is the name of a filter."""
        [renderer] = self.get_renderers()
        return renderer, renderer.media_type

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        for name, values in request.query_params.lists():
            if self.action and (len(values) > 1 or not values[0]):
                raise serializers.ValidationError({name: ["Give this once, with a value."]})

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    @property
    def pk(self) -> int:
        return int(self.kwargs["pk"])


class InProject(Endpoint):
    """Under /api/projects/<slug>/, for the members who have the role."""

    reads = Role.VIEWER
    writes = Role.LEAD
    project: Project

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if "slug" in kwargs:
            needed = self.reads if request.method in SAFE_METHODS else self.writes
            self.project = access.membership(self.user, kwargs["slug"], needed).project

    def filter_queryset(self, queryset: Any) -> Any:
        return super().filter_queryset(queryset) if self.action == "list" else queryset

    def get_queryset(self) -> Any:
        """`queryset` only names the model, for the schema. The rows are the project's."""
        return self.queryset if getattr(self, "swagger_fake_view", False) else self.rows()

    def rows(self) -> Any:
        raise NotImplementedError
