"""The details of publication, and an entry's mentions over time. The files come from `exports`."""

from rest_framework import serializers
from rest_framework.generics import get_object_or_404

from annotations.api.base import Body, Data, InProject, action, operation, row_id
from annotations.models.publishing import Publication
from annotations.services.publishing import publication, timeline
from annotations.services.quality import blinding


class PublicationSerializer(Body, serializers.ModelSerializer):
    class Meta:
        model = Publication
        fields = publication.FIELDS
        # The service checks addresses, by an expression that JSON Schema cannot state.
        extra_kwargs: dict[str, Data] = {
            name: {"validators": []} for name in ("address", "document_pattern", "entry_pattern")
        }


class TimelineQuerySerializer(serializers.Serializer):
    entity = row_id()


class YearSerializer(serializers.Serializer):
    year = serializers.IntegerField()
    when = serializers.CharField(help_text="before, during or after the entry's own dates.")
    mentions = serializers.IntegerField()


class TimelineSerializer(serializers.Serializer):
    years = YearSerializer(many=True)
    undated = serializers.IntegerField()


class Publishing(InProject):
    """What the index, CMIF and BEACON say of the edition, and when it names an entry."""

    pagination_class = None

    @action(detail=False)
    @operation(returns=PublicationSerializer)
    def details(self) -> Publication:
        return publication.of(self.project)

    @details.mapping.patch
    @operation(body=PublicationSerializer, returns=PublicationSerializer)
    def change_details(self, data: Data) -> Publication:
        return publication.change(self.user, self.project, **data)

    @action(detail=False, url_path="timeline")
    @operation(query=TimelineQuerySerializer, returns=TimelineSerializer)
    def mentions_by_year(self, data: Data) -> timeline.Timeline:
        entry = get_object_or_404(self.project.entities.living(), pk=data["entity"])
        return timeline.of(entry, blinding.hidden_mentions(self.user, self.project))
