"""Members, invitations and their statistics."""

from typing import Any

from django.urls import reverse
from rest_framework import mixins, serializers

from annotations.api.base import Body, Data, InProject, action, operation
from annotations.http import full_address
from annotations.models import Invitation, Membership, Role
from annotations.services.accounts import members
from annotations.services.team import team_statistics


class MemberSerializer(serializers.ModelSerializer):
    username = serializers.CharField(source="user.username")

    class Meta:
        model = Membership
        fields = ["id", "username", "role"]


class ChangedMemberSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="member.pk")
    username = serializers.CharField(source="member.user.username")
    role = serializers.ChoiceField(Role.choices, source="member.role")
    unassigned = serializers.IntegerField(help_text="Documents that the new role cannot hold.")
    invitations_ended = serializers.IntegerField()


class RoleSerializer(Body):
    role = serializers.ChoiceField(Role.choices)


class ReviewCountsSerializer(serializers.Serializer):
    actions = serializers.IntegerField()
    answers = serializers.IntegerField()
    acceptance = serializers.FloatField(allow_null=True)


class MemberStatisticsSerializer(serializers.Serializer):
    total = ReviewCountsSerializer()
    days = serializers.DictField(child=ReviewCountsSerializer())
    documents = serializers.IntegerField(help_text="Assigned to them.")
    waiting = serializers.IntegerField()


class TeamStatisticsSerializer(serializers.Serializer):
    people = serializers.DictField(child=MemberStatisticsSerializer())
    weeks_left = serializers.FloatField(allow_null=True)


class Members(mixins.ListModelMixin, InProject):
    """Who is in the project."""

    reads = Role.LEAD
    queryset = Membership.objects.none()
    serializer_class = MemberSerializer
    filterset_fields = ["role"]

    def rows(self) -> Any:
        return self.project.memberships.select_related("user").order_by("pk")

    @operation(body=RoleSerializer, returns=ChangedMemberSerializer)
    def update(self, data: Data) -> members.Changed:
        return members.set_role(self.user, self.project, self.get_object().user.username, **data)

    @operation()
    def destroy(self) -> None:
        """Remove a member. Their decisions stay; their assignments and invitations end."""
        members.remove(self.user, self.project, self.get_object().user.username)

    @action(detail=False)
    @operation(returns=TeamStatisticsSerializer)
    def pace(self) -> team_statistics.TeamStatistics:
        """Each person's work, in all and by day."""
        return team_statistics.measure(self.project)


class InvitationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Invitation
        fields = ["id", "role", "note", "expires_at"]


class NewInvitationSerializer(Body, serializers.ModelSerializer):
    class Meta:
        model = Invitation
        fields = ["role", "note"]


class InvitationLinkSerializer(serializers.Serializer):
    invitation = InvitationSerializer()
    link = serializers.CharField(help_text="It works once, and cannot be shown again.")


class Invitations(mixins.ListModelMixin, InProject):
    """Invitations that are still open."""

    reads = Role.LEAD
    queryset = Invitation.objects.none()
    serializer_class = InvitationSerializer

    def rows(self) -> Any:
        return members.open_invitations().filter(project=self.project).order_by("pk")

    @operation(body=NewInvitationSerializer, returns=InvitationLinkSerializer, status=201)
    def create(self, data: Data) -> Data:
        invitation, token = members.invite(self.user, self.project, **data)
        link = full_address(self.request, reverse("join", args=[token]))
        return {"invitation": invitation, "link": link}

    @operation()
    def destroy(self) -> None:
        members.withdraw(self.user, self.project, self.get_object().pk)
