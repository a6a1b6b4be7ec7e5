"""The project's own entities."""

from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from rest_framework import mixins, serializers
from rest_framework.generics import get_object_or_404

from annotations.api.base import Body, Data, InProject, action, operation, row_id, text
from annotations.api.review import CandidateSerializer, OutcomeSerializer, SeenMentionsSerializer
from annotations.models import Entity, Identifier, Role, limits
from annotations.services.history.history import Outcome
from annotations.services.register import duplicates, entries, register
from annotations.services.register.fields import FIELDS, typed_ids

MAX_MATCHES = 1000


class IdentifierSerializer(serializers.ModelSerializer):
    class Meta:
        model = Identifier
        fields = ["scheme", "value", "scope"]


class EntitySerializer(serializers.ModelSerializer):
    key = serializers.CharField(help_text="What answers call it.")
    identifiers = IdentifierSerializer(many=True)
    outside_ids = serializers.SerializerMethodField()
    conflicts = serializers.ListField(
        child=serializers.CharField(),
        help_text="The fields that both a file and a person have changed.",
    )
    candidates = CandidateSerializer(many=True, help_text="Proposed, while it has no QID.")

    class Meta:
        model = Entity
        fields = [
            "id",
            "key",
            *FIELDS,
            "source",
            "conflicts",
            "qid_deleted",
            "identifiers",
            "candidates",
        ]

    def get_outside_ids(self, entity: Entity) -> list[str]:
        return typed_ids(entity)


class EntityFieldsSerializer(Body):
    label = text(limits.MAX_LABEL)  # type: ignore[assignment]
    type = text(help_text="PER, LOC, ORG, WORK or one of the project's own types.")
    description = text(limits.MAX_DESCRIPTION)
    aliases = serializers.ListField(
        child=text(limits.MAX_LABEL), max_length=limits.MAX_ALIASES, required=False
    )
    outside_ids = serializers.ListField(
        child=text(limits.MAX_LABEL),
        max_length=limits.MAX_ALIASES,
        required=False,
        help_text="Addresses, or such as gnd:118625063. They replace those that it has.",
    )
    own_id = text(limits.MAX_LABEL)
    date = text()
    end_date = text()
    qid = text()
    not_in_wikidata = serializers.BooleanField(required=False)


class MergeSerializer(Body):
    into = row_id()


class SplitSerializer(SeenMentionsSerializer):
    into = row_id(required=False, help_text="An entry that exists.")
    new = EntityFieldsSerializer(required=False, help_text="Or else a new one.")


class SettlementSerializer(Body):
    field = serializers.CharField(max_length=limits.MAX_QUERY, help_text="One of `conflicts`.")
    by_file = serializers.BooleanField(help_text="Take the file's value, or keep the edit.")


class OtherEntrySerializer(Body):
    other = row_id()


class PairSerializer(serializers.Serializer):
    first = serializers.IntegerField()
    second = serializers.IntegerField()
    reason = serializers.CharField()


class EntityFilter(filters.FilterSet):
    q = filters.CharFilter(
        method="search",
        max_length=limits.MAX_QUERY,
        help_text="A name's start, an id or an identifier.",
    )
    show = filters.ChoiceFilter(
        choices=[(name, label) for name, (label, _) in entries.SHOW.items()], method="only"
    )

    class Meta:
        model = Entity
        fields = ["type", "qid"]

    def search(self, rows: QuerySet[Entity], name: str, words: str) -> QuerySet[Entity]:
        found = entries.listing(self.request.parser_context["view"].project, words)
        return rows.filter(pk__in=found[:MAX_MATCHES])

    def only(self, rows: QuerySet[Entity], name: str, show: str) -> QuerySet[Entity]:
        return rows.filter(entries.SHOW[show][1])


class Entities(mixins.ListModelMixin, mixins.RetrieveModelMixin, InProject):
    """The register. A new QID holds at once for all of an entry's mentions."""

    writes = Role.EDITOR
    queryset = Entity.objects.none()
    serializer_class = EntitySerializer
    filterset_class = EntityFilter

    def rows(self) -> Any:
        return self.project.entities.living().prefetch_related("identifiers").order_by("pk")

    @operation(body=EntityFieldsSerializer, returns=EntitySerializer, status=201)
    def create(self, data: Data) -> Entity:
        return register.create(self.user, self.project, data)

    @operation(body=EntityFieldsSerializer, returns=EntitySerializer)
    def partial_update(self, data: Data) -> Entity:
        return register.edit(self.user, self.project, self.get_object(), data)

    @action(detail=True, methods=["post"])
    @operation(body=MergeSerializer, returns=EntitySerializer)
    def merge(self, data: Data) -> Entity:
        """Make this entry one with another."""
        target = get_object_or_404(self.rows(), pk=data["into"])
        return register.merge(self.user, self.project, self.get_object(), target)

    @action(detail=True, methods=["post"])
    @operation(body=SplitSerializer, returns=OutcomeSerializer)
    def split(self, data: Data) -> Outcome:
        """Move some of this entry's mentions to another."""
        into = (
            get_object_or_404(self.rows(), pk=data["into"])
            if "into" in data
            else data.get("new", {})
        )
        return register.split(self.user, self.project, self.get_object(), data["mentions"], into)

    @action(detail=True, methods=["post"])
    @operation(body=SettlementSerializer, returns=EntitySerializer)
    def settle(self, data: Data) -> Entity:
        """End a conflict between an edit and a corrected register file."""
        return register.settle(self.user, self.project, self.get_object(), **data)

    @action(detail=False, pagination_class=None)
    @operation(returns=PairSerializer, many=True)
    def duplicates(self) -> Any:
        """Pairs of entries that may be one. Merge them, or keep them apart."""
        return duplicates.pairs(self.project)

    @action(detail=True, methods=["post"], url_path="keep-apart")
    @operation(body=OtherEntrySerializer)
    def keep_apart(self, data: Data) -> None:
        """Say that this entry and another are not one."""
        other = get_object_or_404(self.rows(), pk=data["other"])
        duplicates.keep_apart(self.user, self.project, self.get_object(), other)
