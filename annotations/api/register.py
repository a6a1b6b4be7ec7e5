"""The project's own entities."""

from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from rest_framework import mixins, serializers
from rest_framework.generics import get_object_or_404

from annotations.api.base import Body, Data, InProject, action, operation, row_id, text
from annotations.api.review import CandidateSerializer, OutcomeSerializer, SeenMentionsSerializer
from annotations.models import Entity, EntityType, Identifier, Role, limits
from annotations.services.history.history import Outcome
from annotations.services.register import entries, register

MAX_MATCHES = 1000


class IdentifierSerializer(serializers.ModelSerializer):
    class Meta:
        model = Identifier
        fields = ["scheme", "value", "scope"]


class EntitySerializer(serializers.ModelSerializer):
    key = serializers.CharField(help_text="What answers call it.")
    identifiers = IdentifierSerializer(many=True)
    candidates = CandidateSerializer(many=True, help_text="Proposed, while it has no QID.")

    class Meta:
        model = Entity
        fields = ["id", "key", *register.FIELDS, "qid_deleted", "identifiers", "candidates"]


class EntityFieldsSerializer(Body):
    label = text(limits.MAX_LABEL)  # type: ignore[assignment]
    type = serializers.ChoiceField(EntityType.choices, required=False, allow_blank=True)
    description = text(limits.MAX_DESCRIPTION)
    aliases = serializers.ListField(
        child=text(limits.MAX_LABEL), max_length=limits.MAX_ALIASES, required=False
    )
    date = text()
    end_date = text()
    qid = text()
    not_in_wikidata = serializers.BooleanField(required=False)


class MergeSerializer(Body):
    into = row_id()


class SplitSerializer(SeenMentionsSerializer):
    into = row_id(required=False, help_text="An entry that exists.")
    new = EntityFieldsSerializer(required=False, help_text="Or else a new one.")


class EntityFilter(filters.FilterSet):
    q = filters.CharFilter(
        method="search", max_length=limits.MAX_QUERY, help_text="The start of a name."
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
