"""Who did what, and taking it back."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers

from annotations.api.base import Body, Data, InProject, action, operation, row_id
from annotations.api.jobs import JobSerializer
from annotations.models import Batch, Decision, EntityChange, Role
from annotations.services.team import activity


class SelectionSerializer(serializers.Serializer):
    person = serializers.CharField(max_length=150, required=False)
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False)
    kind = serializers.ChoiceField(Batch.Kind.choices, required=False)
    document = row_id(required=False)
    mention = row_id(required=False)
    entity = row_id(required=False)
    batch = row_id(required=False)
    decision = row_id(required=False)
    up_to = row_id(required=False, help_text="Nothing after this batch.")


class UndoSerializer(Body, SelectionSerializer):
    pass


class BatchSerializer(serializers.ModelSerializer):
    class Meta:
        model = Batch
        fields = ["id", "kind", "username", "note", "token", "created_at"]


class DecisionSerializer(serializers.ModelSerializer):
    batch = BatchSerializer()

    class Meta:
        model = Decision
        fields = [
            *("id", "batch", "mention", "state", "status", "entity", "qid"),
            *("rejected", "comment", "shown", "span", "undoes"),
        ]


class EntityChangeSerializer(serializers.ModelSerializer):
    batch = BatchSerializer()

    class Meta:
        model = EntityChange
        fields = ["id", "batch", "kind", "entity", "label", "before", "after", "target", "undoes"]


class PreviewSerializer(serializers.Serializer):
    reverting = serializers.IntegerField()
    superseded = serializers.IntegerField(help_text="Kept, since others have decided since.")
    changes = serializers.IntegerField(help_text="In the register.")


class UndoneSerializer(serializers.Serializer):
    reverted = serializers.IntegerField()
    superseded = serializers.IntegerField()
    changes = serializers.IntegerField()
    changes_kept = serializers.IntegerField()
    job = JobSerializer(allow_null=True, help_text="Does the rest of a large undo.")


class Selected(mixins.ListModelMixin, InProject):
    def selection(self) -> activity.Selection:
        query = SelectionSerializer(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        return activity.Selection(**query.validated_data)


selectable = extend_schema_view(list=extend_schema(parameters=[SelectionSerializer]))


@selectable
class Batches(Selected):
    """Actions, newest first."""

    queryset = Batch.objects.none()
    serializer_class = BatchSerializer

    def rows(self) -> Any:
        return activity.batches(self.project, self.selection())


@selectable
class Decisions(Selected):
    """Every decision ever made, newest first. An undo is one more."""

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
        return rows.prefetch_related("batch").order_by("-batch", "-pk")

    def batches(self, chosen: activity.Selection) -> QuerySet[Batch]:
        return self.project.batches.filter(chosen.batch_filter())


@selectable
class EntityChanges(Selected):
    """Edits, merges and splits in the register, newest first."""

    queryset = EntityChange.objects.none()
    serializer_class = EntityChangeSerializer

    def rows(self) -> Any:
        return (
            activity.changes(self.project, self.selection()).select_related("batch").order_by("-pk")
        )


class Undo(InProject):
    reads = writes = Role.EDITOR

    @operation(body=UndoSerializer, returns=UndoneSerializer)
    def create(self, data: Data) -> activity.UndoProgress:
        """Undo a decision, a batch, or a person's work. Only leads may undo other people's."""
        return activity.undo_selection(self.user, self.project, activity.Selection(**data))

    @action(detail=False)
    @operation(query=SelectionSerializer, returns=PreviewSerializer)
    def preview(self, query: Data) -> activity.Preview:
        """What an undo would do."""
        return activity.preview(self.user, self.project, activity.Selection(**query))
