"""Who did what, and taking it back."""

from datetime import date
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.base import Body, Data, InProject, action, operation, row_id
from annotations.api.jobs import JobSerializer
from annotations.models import Batch, Decision, EntityChange, Role
from annotations.services.quality import blinding
from annotations.services.team import activity


@extend_schema_field({"anyOf": [{"type": "string", "format": f} for f in ("date", "date-time")]})
class MomentField(serializers.Field):
    def to_internal_value(self, data: Any) -> date:
        try:
            return activity.parse_moment(data)
        except (TypeError, ValueError):
            raise serializers.ValidationError("Write 2024-05-31 or 2024-05-31T14:00Z.") from None


class SelectionSerializer(serializers.Serializer):
    person = serializers.CharField(max_length=150, required=False)
    since = MomentField(required=False, help_text="A day, or a time in ISO 8601.")
    until = MomentField(required=False, help_text="The same. It is included.")
    kind = serializers.ChoiceField(Batch.Kind.choices, required=False)
    document = row_id(required=False)
    mention = row_id(required=False)
    entity = row_id(required=False)
    batch = row_id(required=False)
    decision = row_id(required=False)
    from_batch = row_id(required=False, help_text="This batch and all later ones.")
    up_to = row_id(required=False, help_text="Nothing after this batch.")


class UndoSerializer(Body, SelectionSerializer):
    pass


class BatchSerializer(serializers.ModelSerializer):
    class Meta:
        model = Batch
        fields = ["id", "kind", "username", "note", "token", "created_at", "part_of"]


class DecisionSerializer(serializers.ModelSerializer):
    batch = BatchSerializer()

    class Meta:
        model = Decision
        fields = [
            *("id", "batch", "mention", "state", "status", "entity", "qid"),
            *("rejected", "comment", "shown", "span", "author"),
            *("undoes", "restores", "undone"),
        ]


class EntityChangeSerializer(serializers.ModelSerializer):
    batch = BatchSerializer()

    class Meta:
        model = EntityChange
        fields = [
            *("id", "batch", "kind", "entity", "label", "before", "after", "target"),
            *("undoes", "restores", "undone"),
        ]


class PreviewSerializer(serializers.Serializer):
    reverting = serializers.IntegerField()
    superseded = serializers.IntegerField(help_text="Kept, since others have decided since.")
    changes = serializers.IntegerField(help_text="In the register.")


class AnswerAfterSerializer(serializers.Serializer):
    state = serializers.CharField()
    status = serializers.CharField()
    entity = serializers.IntegerField(source="entity_id", allow_null=True)
    author = serializers.CharField()


class EffectSerializer(serializers.Serializer):
    mention = serializers.IntegerField(source="mention.pk")
    changes = serializers.BooleanField(help_text="False where later work stays.")
    answer = AnswerAfterSerializer(help_text="After the undo.")
    span = serializers.JSONField(allow_null=True, help_text="Any change to its edges or type.")


class UndoneSerializer(serializers.Serializer):
    reverted = serializers.IntegerField()
    superseded = serializers.IntegerField()
    changes = serializers.IntegerField()
    changes_kept = serializers.IntegerField()
    batch = serializers.IntegerField(allow_null=True, help_text="Undo it to take this back.")
    job = JobSerializer(allow_null=True, help_text="Does the rest of a large undo.")


class Selected(InProject):
    def selection(self) -> activity.Selection:
        query = SelectionSerializer(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        return activity.Selection(**query.validated_data)

    @cached_property
    def hidden(self) -> set[int]:
        return blinding.hidden_mentions(self.user, self.project)


selectable = extend_schema_view(list=extend_schema(parameters=[SelectionSerializer]))


@selectable
class Batches(mixins.ListModelMixin, Selected):
    """Actions, newest first."""

    queryset = Batch.objects.none()
    serializer_class = BatchSerializer

    def rows(self) -> Any:
        return activity.batches(self.project, self.selection(), self.hidden)


@selectable
class Decisions(mixins.ListModelMixin, Selected):
    """Every decision ever made, newest first. An undo is one more.

    Those on which you are asked for a second opinion are left out.
    """

    queryset = Decision.objects.none()
    serializer_class = DecisionSerializer

    def rows(self) -> Any:
        chosen = self.selection()
        if chosen.decision_filter():
            # From the few decisions to their batches, and not the other way.
            narrow = Decision.objects.filter(chosen.decision_filter())
            rows = narrow.filter(Exists(self.batches(chosen).filter(pk=OuterRef("batch"))))
        else:
            # In this form the index of batches gives the order, and nothing is sorted.
            rows = Decision.objects.filter(batch__in=self.batches(chosen))
        rows = rows.exclude(mention__in=self.hidden)
        return rows.prefetch_related("batch").order_by("-batch", "-pk")

    def batches(self, chosen: activity.Selection) -> QuerySet[Batch]:
        return self.project.batches.filter(chosen.batch_filter())


@selectable
class EntityChanges(mixins.ListModelMixin, Selected):
    """Edits, merges and splits in the register, newest first."""

    queryset = EntityChange.objects.none()
    serializer_class = EntityChangeSerializer

    def rows(self) -> Any:
        return (
            activity.changes(self.project, self.selection()).select_related("batch").order_by("-pk")
        )


class Undo(Selected):
    queryset = Decision.objects.none()
    reads = writes = Role.EDITOR

    @operation(body=UndoSerializer, returns=UndoneSerializer)
    def create(self, data: Data) -> activity.UndoProgress:
        """Undo a decision, a batch (an undo too), or the work of a person or a period.

        Only leads may undo other people's.
        """
        return activity.undo_selection(self.user, self.project, activity.Selection(**data))

    @action(detail=False)
    @operation(query=SelectionSerializer, returns=PreviewSerializer)
    def preview(self, query: Data) -> activity.Preview:
        """How much an undo would change."""
        return activity.preview(self.user, self.project, activity.Selection(**query))

    @action(detail=False, filter_backends=[])
    @extend_schema(parameters=[SelectionSerializer], responses=EffectSerializer(many=True))
    def effects(self, request: Request, **_: Any) -> Response:
        """What an undo would make of each mention."""
        chosen = self.selection()
        activity.require_right(self.user, self.project, chosen)
        affected = activity.affected_mentions(self.project, chosen)
        page = self.paginate_queryset(affected.exclude(mention__in=self.hidden)) or []
        effects = activity.effects(self.project, chosen, page)
        return self.get_paginated_response(EffectSerializer(effects, many=True).data)
