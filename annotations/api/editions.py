"""Documents going in and coming out."""

from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request

from annotations.api.base import (
    Body,
    Data,
    Flag,
    FlagFilter,
    InProject,
    WholeNumberFilter,
    action,
    operation,
    row_id,
    text,
)
from annotations.api.jobs import JobSerializer, downloads
from annotations.api.policy import JSONParser
from annotations.http import attachment, contents
from annotations.models import Document, Job, Role
from annotations.services.accounts import members
from annotations.services.documents import documents, removal
from annotations.services.exports import exporting, release
from annotations.services.imports import importing
from annotations.services.review import marking


class DocumentSerializer(serializers.ModelSerializer):
    assignee = serializers.CharField(source="assignee.username", default="")

    class Meta:
        model = Document
        fields = [
            "id",
            "path",
            "title",
            "format",
            "date",
            "date_end",
            "date_source",
            "language",
            "complete",
            "tagging",
            "tagging_fixed",
            "assignee",
        ]


class DocumentTextSerializer(DocumentSerializer):
    version = serializers.IntegerField(source="current.number")
    text = serializers.CharField(source="current.text", help_text="Mentions point into this.")
    blocks = serializers.JSONField(source="current.blocks", help_text="[start, end, kind, anchor]")

    class Meta(DocumentSerializer.Meta):
        fields = [*DocumentSerializer.Meta.fields, "version", "text", "blocks"]


class UploadSerializer(serializers.Serializer):
    files = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),
        min_length=1,
        help_text="Editions, zips of them, and CSV files of paragraphs, annotations or metadata.",
    )
    replace = Flag(
        default=False, help_text="Let a different text take the place of the one at its path."
    )


class VersionSerializer(serializers.Serializer):
    version = row_id(required=False, help_text="An earlier version's number, counting from 1.")


class DateSerializer(Body):
    date = serializers.CharField(
        max_length=100,
        allow_blank=True,
        allow_null=True,
        help_text="Empty: unknown. Null: the file's.",
    )


class CompleteSerializer(Body):
    complete = serializers.BooleanField()


class CompletenessSerializer(Body):
    documents = serializers.ListField(child=row_id(), max_length=10_000)
    complete = serializers.BooleanField(allow_null=True, help_text="Null: judge by the tags again.")


class ChangedSerializer(serializers.Serializer):
    changed = serializers.IntegerField(help_text="One without any marked name cannot be complete.")


class AssignmentSerializer(Body):
    documents = serializers.ListField(child=row_id(), max_length=10_000)
    username = text(150, help_text="Empty for nobody.")


class DocumentFilter(filters.FilterSet):
    path = filters.CharFilter()
    complete = FlagFilter()
    assignee = filters.CharFilter("assignee__username")
    first_year = WholeNumberFilter("year", "gte")
    last_year = WholeNumberFilter("year", "lte")
    q = filters.CharFilter(method="search", help_text="Part of the title or the path.")

    class Meta:
        model = Document
        fields = ["format", "language", "tagging"]

    def search(self, rows: QuerySet[Document], name: str, words: str) -> QuerySet[Document]:
        return rows.filter(documents.called(words))


class Documents(mixins.ListModelMixin, mixins.RetrieveModelMixin, InProject):
    """The edition's files."""

    queryset = Document.objects.none()
    filterset_class = DocumentFilter
    parser_classes = [MultiPartParser]

    def rows(self) -> Any:
        return self.project.documents.select_related("assignee").order_by("pk")

    def get_serializer_class(self) -> type[DocumentSerializer]:
        return DocumentSerializer if self.action == "list" else DocumentTextSerializer

    @operation(body=UploadSerializer, returns=JobSerializer, status=202)
    def create(self, data: Data) -> Job:
        """Upload files. The job's result is the report on them."""
        return importing.start(self.user, self.project, contents(data["files"]), data["replace"])

    @operation()
    def destroy(self) -> None:
        """Remove a document with its versions. Refused if a person has decided any of its names."""
        removal.remove(self.user, self.get_object())

    @extend_schema(parameters=[VersionSerializer])
    @downloads
    @action(detail=True)
    def source(self, request: Request, **_: Any) -> FileResponse:
        """The bytes as they were uploaded."""
        document = self.get_object()
        query = VersionSerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        number = query.validated_data.get("version")
        version = (
            get_object_or_404(document.versions, number=number) if number else document.current
        )
        return attachment(document.path, version.content)

    @action(detail=True, methods=["put"], parser_classes=[JSONParser])
    @operation(body=DateSerializer, returns=DocumentSerializer)
    def date(self, data: Data) -> Document:
        """Correct the date."""
        return documents.correct_date(self.user, self.get_object(), data["date"])

    @action(detail=True, methods=["put"], parser_classes=[JSONParser], writes=Role.EDITOR)
    @operation(body=CompleteSerializer)
    def complete(self, data: Data) -> None:
        """Say that a person has been through all its names."""
        marking.set_complete(self.user, self.get_object(), **data)

    @action(detail=False, methods=["post"], parser_classes=[JSONParser])
    @operation(body=CompletenessSerializer, returns=ChangedSerializer)
    def completeness(self, data: Data) -> dict[str, int]:
        """Say which documents have all their names marked, and so teach the detector."""
        chosen = self.project.documents.filter(pk__in=data["documents"])
        changed = documents.count_as_complete(self.user, self.project, chosen, data["complete"])
        return {"changed": changed}

    @action(detail=False, methods=["post"], parser_classes=[JSONParser])
    @operation(body=AssignmentSerializer)
    def assign(self, data: Data) -> None:
        """Give documents to an editor."""
        chosen = self.project.documents.filter(pk__in=data["documents"])
        members.assign(self.user, self.project, chosen, data.get("username", ""))


class ExportSerializer(Body):
    format = serializers.ChoiceField(list(exporting.FORMATS))
    length_filter = serializers.BooleanField(default=False, help_text="For the corpus.")


class SchemaSerializer(serializers.Serializer):
    file = serializers.FileField()


class Exports(InProject):
    reads = Role.LEAD

    @operation(body=ExportSerializer, returns=JobSerializer, status=202)
    def create(self, data: Data) -> Job:
        """Export. For TEI and RDFa, the job's result is the release check."""
        return exporting.start(self.user, self.project, **data)

    @action(detail=False, methods=["put"], url_path="schema", parser_classes=[MultiPartParser])
    @operation(body=SchemaSerializer)
    def set_schema(self, data: Data) -> None:
        """Give the RELAX NG file against which releases are checked."""
        release.set_schema(self.user, self.project, data["file"].name, data["file"])

    @set_schema.mapping.delete
    @operation()
    def drop_schema(self) -> None:
        release.set_schema(self.user, self.project, "", None)
