"""What belongs to no project: your tokens, the knowledge base, and health."""

from typing import Any

from rest_framework import mixins, serializers

from annotations.api.base import Body, Data, Endpoint, action, operation
from annotations.models import ApiToken, Heartbeat
from annotations.services.accounts import accounts
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base, vectors
from annotations.services.projects import health


class TokenSerializer(serializers.ModelSerializer):
    class Meta:
        model = ApiToken
        fields = ["id", "name", "created_at"]


class NewTokenSerializer(Body, TokenSerializer):
    pass


class TokenSecretSerializer(TokenSerializer):
    secret = serializers.CharField(help_text="It cannot be shown again.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "secret"]


class Tokens(mixins.ListModelMixin, Endpoint):
    """Your own API tokens."""

    serializer_class = TokenSerializer

    def get_queryset(self) -> Any:
        return ApiToken.objects.filter(user=self.user.pk).order_by("pk")

    @operation(body=NewTokenSerializer, returns=TokenSecretSerializer, status=201)
    def create(self, data: Data) -> Data:
        token, secret = accounts.create_token(self.user, **data)
        return vars(token) | {"secret": secret}

    @operation()
    def destroy(self) -> None:
        accounts.revoke_token(self.user, self.get_object().pk)


class KnowledgeSerializer(serializers.Serializer):
    entities = serializers.IntegerField()
    vectors = serializers.IntegerField()
    encoder = serializers.CharField()
    live = serializers.BooleanField(help_text="Whether names are looked up in Wikidata itself.")


class ContactSerializer(Body):
    contact = serializers.CharField(max_length=200, allow_blank=True, help_text=wikidata.NOTICE)


class HeartbeatSerializer(serializers.ModelSerializer):
    class Meta:
        model = Heartbeat
        fields = ["name", "serves", "seen_at"]


class HealthSerializer(serializers.Serializer):
    problems = serializers.ListField(child=serializers.CharField())
    alive = HeartbeatSerializer(many=True)
    queues = serializers.ListField(child=serializers.DictField())
    free_bytes = serializers.IntegerField()


class Installation(Endpoint):
    @action(detail=False)
    @operation(returns=KnowledgeSerializer)
    def knowledge(self) -> Data:
        """The state of the knowledge base."""
        dense = vectors()
        return {
            "entities": knowledge_base().state().entities,
            "vectors": dense.done,
            "encoder": dense.encoder,
            "live": wikidata.is_on(),
        }

    @action(detail=False, methods=["put"])
    @operation(body=ContactSerializer)
    def wikidata(self, data: Data) -> None:
        """For the operator: switch live Wikidata on, or with an empty address off."""
        accounts.require_operator(self.user)
        wikidata.set_contact(data["contact"])

    @action(detail=False)
    @operation(returns=HealthSerializer)
    def health(self) -> health.Health:
        """For the operator: workers, beat and queues."""
        accounts.require_operator(self.user)
        return health.check()
