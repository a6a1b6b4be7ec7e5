"""Work in progress, and the files that it makes."""

import io
from typing import Any

import django_filters as filters
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request

from annotations.api.base import InProject
from annotations.models import Job, Role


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
    unfinished = filters.BooleanFilter("finished_at", "isnull")

    class Meta:
        model = Job
        fields = ["kind", "status"]


def download(content: bytes, name: str) -> FileResponse:
    return FileResponse(
        io.BytesIO(content),
        as_attachment=True,
        filename=name,
        content_type="application/octet-stream",
    )


downloads = extend_schema(responses={(200, "application/octet-stream"): bytes})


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
        """What a finished export or archive job made."""
        made = (
            self.get_object().files.filter(job__status=Job.Status.DONE).exclude(job__kind="import")
        )
        file = get_object_or_404(made.order_by("pk")[:1])
        return download(file.content, file.name)
