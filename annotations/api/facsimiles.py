"""The images of the manuscript."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, parsers, serializers
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request

from annotations.api.base import Body, Data, InProject, action, operation, row_id
from annotations.models.publishing import FacsimileImage, FacsimileSettings
from annotations.services.facsimiles import pages, settings, uploads


class FacsimileSettingsSerializer(Body, serializers.ModelSerializer):
    hosts = serializers.ListField(
        child=serializers.CharField(max_length=300), max_length=settings.MAX_HOSTS, required=False
    )

    class Meta:
        model = FacsimileSettings
        fields = ["pattern", "hosts"]
        # The service checks addresses, by an expression that JSON Schema cannot state.
        extra_kwargs: dict[str, Data] = {"pattern": {"validators": []}}


class DocumentQuerySerializer(serializers.Serializer):
    document = row_id()


class PageSerializer(serializers.Serializer):
    label = serializers.CharField(help_text="Its number in the edition.")  # type: ignore[assignment]
    name = serializers.CharField(help_text="The image as the file names it.")
    image = serializers.IntegerField(allow_null=True, help_text="The id of an uploaded image.")
    address = serializers.CharField(help_text="Without an upload: where the image lies, if known.")


class FacsimileSerializer(serializers.Serializer):
    pages = PageSerializer(many=True)
    turns = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="[offset, index]: from that offset of the text on, it is on that page.",
    )


class ImageSerializer(serializers.ModelSerializer):
    class Meta:
        model = FacsimileImage
        fields = ["id", "path", "media_type", "size"]


class ImageUploadSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(), min_length=1)


class UploadedSerializer(serializers.Serializer):
    added = serializers.IntegerField()
    replaced = serializers.IntegerField()
    refused = serializers.ListField(child=serializers.CharField())


class Facsimiles(InProject):
    """Which image shows each page, and where images may come from."""

    pagination_class = None

    @action(detail=False, url_path="pages")
    @operation(query=DocumentQuerySerializer, returns=FacsimileSerializer)
    def document_pages(self, data: Data) -> pages.Facsimile:
        return pages.of(get_object_or_404(self.project.documents, pk=data["document"]))

    @action(detail=False, url_path="settings")
    @operation(returns=FacsimileSettingsSerializer)
    def sources(self) -> FacsimileSettings:
        return settings.of(self.project)

    @sources.mapping.patch
    @operation(body=FacsimileSettingsSerializer, returns=FacsimileSettingsSerializer)
    def change_sources(self, data: Data) -> FacsimileSettings:
        """The host of a new pattern is allowed with it."""
        return settings.change(self.user, self.project, **data)


class Images(mixins.ListModelMixin, InProject):
    """Uploaded images."""

    queryset = FacsimileImage.objects.none()
    serializer_class = ImageSerializer
    parser_classes = [parsers.MultiPartParser]

    def rows(self) -> Any:
        return self.project.images.defer("content").order_by("path")

    @operation(body=ImageUploadSerializer, returns=UploadedSerializer)
    def create(self, data: Data) -> uploads.Uploaded:
        return uploads.store(self.user, self.project, ((file.name, file) for file in data["files"]))

    @extend_schema(responses={(200, "image/*"): OpenApiTypes.BINARY})
    def retrieve(self, request: Request, **_: Any) -> HttpResponse:
        image = self.get_object()
        return HttpResponse(bytes(image.content), content_type=image.media_type)

    @operation()
    def destroy(self) -> None:
        uploads.remove(self.user, self.project, self.get_object().pk)
