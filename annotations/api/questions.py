"""Editors' questions, and the replies to them."""

from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers

from annotations.api.base import Body, Data, InProject, action, operation
from annotations.models import Batch, Reply, Role
from annotations.services.team import questions


class ReplySerializer(serializers.ModelSerializer):
    class Meta:
        model = Reply
        fields = ["id", "username", "text", "answer", "created_at", "seen"]
        extra_kwargs = {"answer": {"help_text": "The batch that decided the names, if one did."}}


class NewReplySerializer(Body, serializers.ModelSerializer):
    class Meta:
        model = Reply
        fields = ["text"]
        extra_kwargs = {"text": {"required": True, "allow_blank": False}}


class QuestionSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="batch.pk", help_text="That of the batch that asked.")
    username = serializers.CharField(source="batch.username")
    created_at = serializers.DateTimeField(source="batch.created_at")
    text = serializers.CharField()
    mention = serializers.IntegerField(source="mention.pk", help_text="One of those asked about.")
    mentions = serializers.IntegerField(help_text="How many were asked about.")
    replies = ReplySerializer(many=True)


class WaitingSerializer(serializers.Serializer):
    waiting_for = serializers.ChoiceField(["lead", "me"], required=False)


@extend_schema_view(list=extend_schema(parameters=[WaitingSerializer]))
class Questions(mixins.ListModelMixin, InProject):
    """Questions, newest first. To ask one, give mentions the answer `asked` with a comment."""

    queryset = Batch.objects.none()
    serializer_class = QuestionSerializer

    def rows(self) -> Any:
        query = WaitingSerializer(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        unanswered = questions.unanswered(self.project)
        found = {
            "lead": unanswered,
            "me": questions.waiting_for_asker(self.user, self.project),
            None: unanswered | questions.answered(self.project),
        }
        return found[query.validated_data.get("waiting_for")].order_by("-pk")

    def paginate_queryset(self, queryset: Any) -> Any:
        return questions.threads(self.project, list(super().paginate_queryset(queryset) or ()))

    @action(detail=True, methods=["post"])
    @operation(body=NewReplySerializer, returns=ReplySerializer, status=201)
    def reply(self, data: Data) -> Reply:
        """Reply in words. The names stay undecided."""
        return questions.reply(self.user, self.project, self.get_object().pk, **data)

    @action(detail=True, methods=["post"], writes=Role.EDITOR)
    @operation()
    def seen(self) -> None:
        """Say that you have read the replies to your own question."""
        questions.mark_seen(self.user, list(self.get_object().replies.all()))
