"""Work in progress, and the files that it makes."""

from typing import Any

import django_filters as filters
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request

from annotations.api.base import FlagFilter, InProject, action
from annotations.http import attachment
from annotations.models import Job, Role
from annotations.services.exports import release
from annotations.services.jobs import kinds


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = [
            "id",
            "kind",
            "status",
            "stage",
            "done",
            "total",
            "error",
            "created_at",
            "finished_at",
        ]


class JobDetailSerializer(JobSerializer):
    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "result"]


class JobFilter(filters.FilterSet):
    unfinished = FlagFilter("finished_at", "isnull")

    class Meta:
        model = Job
        fields = ["kind", "status"]


downloads = extend_schema(responses={(200, "*/*"): bytes})


class Jobs(mixins.ListModelMixin, mixins.RetrieveModelMixin, InProject):
    """Poll a job until its status is `done` or `failed`."""

    reads = Role.LEAD
    queryset = Job.objects.none()
    filterset_class = JobFilter

    def rows(self) -> Any:
        return self.project.jobs.defer("result", "arguments")

    def get_serializer_class(self) -> type[JobSerializer]:
        return JobSerializer if self.action == "list" else JobDetailSerializer

    @downloads
    @action(detail=True)
    def file(self, request: Request, **_: Any) -> FileResponse:
        """What a finished export, release check or archive job made."""
        made = (
            self.get_object()
            .files.filter(job__status=Job.Status.DONE)
            .exclude(job__kind=kinds.Import.name)
        )
        file = get_object_or_404(made.exclude(name=release.DIFF_FILE))
        return attachment(file.name, file.content)

    @downloads
    @action(detail=True)
    def diff(self, request: Request, **_: Any) -> FileResponse:
        """How the files that a release check looked at differ from their sources."""
        file = get_object_or_404(self.get_object().files, name=release.DIFF_FILE)
        return attachment(file.name, file.content)
