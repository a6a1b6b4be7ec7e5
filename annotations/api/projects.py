"""Projects, their settings and their models."""

from typing import Any

import django_filters as filters
from rest_framework import mixins, serializers
from rest_framework.generics import get_object_or_404

from annotations.api.base import Body, Data, FlagFilter, InProject, action, operation, row_id
from annotations.api.jobs import JobSerializer
from annotations.http import full_address
from annotations.models import Job, ModelVersion, Project, Role
from annotations.services.accounts import access
from annotations.services.authorities import reconciliation
from annotations.services.knowledge import wikidata
from annotations.services.projects import archive, overview, projects
from annotations.services.suggestions import versions


class ProjectSerializer(serializers.ModelSerializer):
    slug = serializers.CharField()

    class Meta:
        model = Project
        fields = ["slug", *projects.SETTINGS, "pointers", "write_resp", "write_cert", "created_at"]


class NewProjectSerializer(Body, serializers.ModelSerializer):
    class Meta:
        model = Project
        fields = ["name", "language"]


class SettingsSerializer(Body, serializers.ModelSerializer):
    class Meta:
        model = Project
        fields = [*projects.SETTINGS, "pointers", "write_resp", "write_cert"]
        extra_kwargs = {"name": {"required": False}}


class StandingSerializer(serializers.Serializer):
    documents = serializers.IntegerField()
    complete = serializers.IntegerField()
    entities = serializers.IntegerField()
    mentions = serializers.IntegerField()
    undecided = serializers.IntegerField()
    states = serializers.DictField(child=serializers.IntegerField())


class ActivitySerializer(serializers.Serializer):
    running = serializers.ListField(child=serializers.DictField())
    failures = serializers.ListField(child=serializers.DictField())
    stalled = serializers.BooleanField(help_text="There is work, and no worker to do it.")


class AddressSerializer(serializers.Serializer):
    address = serializers.CharField(help_text="Yours alone, unless the service is open.")


class RetrainingSerializer(Body):
    search = serializers.BooleanField(default=False, help_text="Also search hyper-parameters.")


class Projects(mixins.ListModelMixin, mixins.RetrieveModelMixin, InProject):
    """The projects of which you are a member."""

    queryset = Project.objects.none()
    serializer_class = ProjectSerializer
    lookup_field = "slug"
    lookup_value_regex = "[^/]+"

    def rows(self) -> Any:
        return access.projects_of(self.user)

    @operation(body=NewProjectSerializer, returns=ProjectSerializer, status=201)
    def create(self, data: Data) -> Project:
        return projects.create(self.user, **data)

    @operation(body=SettingsSerializer, returns=ProjectSerializer)
    def partial_update(self, data: Data) -> Project:
        projects.update(self.user, self.project, **data)
        return self.project

    @operation()
    def destroy(self) -> None:
        """Delete the project with its documents and history, for good."""
        projects.delete(self.user, self.project)

    @action(detail=True)
    @operation(returns=StandingSerializer)
    def standing(self) -> overview.Progress:
        """How far the review has come."""
        return overview.progress(self.project)

    @action(detail=True)
    @operation(returns=ActivitySerializer)
    def activity(self) -> overview.Activity:
        """What the workers are doing for the project, and what has failed."""
        return overview.activity(self.project)

    @action(detail=True, reads=Role.LEAD)
    @operation(returns=AddressSerializer)
    def reconciliation(self) -> Data:
        """Where OpenRefine and TEI Publisher find the project."""
        member = access.membership(self.user, self.project.slug, Role.LEAD)
        return {"address": full_address(self.request, reconciliation.address_for(member))}

    @action(detail=True, methods=["post"])
    @operation(returns=JobSerializer, status=202)
    def suggest(self) -> Job:
        """Find names in the documents that have not been searched, and link what is waiting."""
        return projects.request_suggestions(self.user, self.project)

    @action(detail=True, methods=["post"])
    @operation(body=RetrainingSerializer, returns=JobSerializer, status=202)
    def retrain(self, data: Data) -> Job:
        """Train the re-ranker and the detector."""
        return versions.request_retraining(self.user, self.project, **data)

    @action(detail=True, methods=["post"])
    @operation(returns=JobSerializer, status=202)
    def archive(self) -> Job:
        """Write the whole project as one file."""
        return archive.request(self.user, self.project)

    @action(detail=True, methods=["post"])
    @operation()
    def refresh(self) -> None:
        """Ask Wikidata which of the register's items have been merged or deleted."""
        wikidata.request_refresh(self.project)


class ModelVersionSerializer(serializers.ModelSerializer):
    class Meta:
        model = ModelVersion
        fields = ["kind", "number", "active", "reason", "metrics", "created_at"]


class ModelChoiceSerializer(Body):
    kind = serializers.ChoiceField(ModelVersion.Kind.choices)
    number = row_id(help_text="0 is the shipped model.")


class ModelFilter(filters.FilterSet):
    active = FlagFilter()

    class Meta:
        model = ModelVersion
        fields = ["kind"]


class Models(mixins.ListModelMixin, InProject):
    """Each training run, with what was measured on held-out documents."""

    queryset = ModelVersion.objects.none()
    serializer_class = ModelVersionSerializer
    filterset_class = ModelFilter

    def rows(self) -> Any:
        return self.project.model_versions.all()

    @action(detail=False, methods=["post"])
    @operation(body=ModelChoiceSerializer)
    def use(self, data: Data) -> None:
        """Roll back, or forward."""
        version = get_object_or_404(self.rows(), **data) if data["number"] else None
        versions.activate(self.user, self.project, ModelVersion.Kind(data["kind"]), version)
