"""Full-text search, and tagging what it finds."""

from rest_framework import serializers
from rest_framework.generics import get_object_or_404

from annotations.api.base import Body, Data, Flag, InProject, action, operation, row_id, text, year
from annotations.api.review import ActionSerializer, MentionSerializer
from annotations.models import Role, limits
from annotations.services.review import review
from annotations.services.search import hits, indexing, lines, query, similar, tagging


class TextQuerySerializer(serializers.Serializer):
    q = serializers.CharField(
        max_length=limits.MAX_QUERY,
        help_text="Words that follow one another. `word*` is a prefix, `word~` a near spelling.",
    )
    near = Flag(default=False, help_text="Near spellings of every word.")
    show = serializers.ChoiceField(list(hits.SHOW.items()), default="")
    first_year = year()
    last_year = year()
    document = row_id(required=False)
    title = text(help_text="Part of a document's title or path.")
    position = row_id(default=0, help_text="The `next` of the previous answer.")
    limit = serializers.IntegerField(min_value=1, max_value=tagging.MAX_PLACES, default=hits.PAGE)


class SimilarQuerySerializer(serializers.Serializer):
    entity = row_id()


class PlaceSerializer(Body):
    document = row_id()
    version = row_id(help_text="The number of the document's version.")
    start = row_id(help_text="In code points of the document's text.")
    end = row_id()
    revision = row_id(allow_null=True, default=None, help_text="If a mention has this very span.")


class TextHitSerializer(serializers.Serializer):
    place = PlaceSerializer(help_text="What `tag` takes. Within a name, it is the whole name.")
    path = serializers.CharField(source="mention.document.path")
    before = serializers.CharField()
    surface = serializers.CharField(source="mention.surface")
    after = serializers.CharField()
    tagged = serializers.BooleanField()
    mention = MentionSerializer(source="stored", allow_null=True)
    reason = serializers.CharField(help_text="For `similar`: how it is like the entry.")


class TextHitsSerializer(serializers.Serializer):
    results = TextHitSerializer(many=True)
    next = serializers.IntegerField(
        allow_null=True, help_text="Null at the end. A page before that may be short, or empty."
    )
    indexed = serializers.BooleanField(help_text="False while documents are still being indexed.")


class TaggingSerializer(ActionSerializer):
    places = serializers.ListField(
        child=PlaceSerializer(), min_length=1, max_length=tagging.MAX_PLACES
    )
    key = text(help_text="An entry's key, or any QID.")
    label = text(limits.MAX_LABEL, help_text="Without a key: the name of a new entry.")  # type: ignore[assignment]
    type = text(help_text="Of a new entry.")


class RefusalSerializer(serializers.Serializer):
    place = PlaceSerializer()
    reason = serializers.CharField()


class TaggedSerializer(serializers.Serializer):
    batch = serializers.IntegerField(source="batch.pk", allow_null=True)
    changed = MentionSerializer(many=True)
    refused = RefusalSerializer(many=True)


class Hits(InProject):
    """Places in the reading text, in the order of the edition."""

    writes = Role.EDITOR
    pagination_class = None

    @action(detail=False)
    @operation(query=TextQuerySerializer, returns=TextHitsSerializer)
    def search(self, data: Data) -> Data:
        indexed = indexing.keep_up(self.project)
        phrase = query.parse(self.project, data.pop("q"), data.pop("near"))
        paging = [data.pop(name) for name in ("show", "position", "limit")]
        page = hits.find(self.project, phrase, review.Scope(**data).of_documents(), *paging)
        return self._answer(page, indexed)

    @action(detail=False)
    @operation(query=SimilarQuerySerializer, returns=TextHitsSerializer)
    def similar(self, data: Data) -> Data:
        """The untagged places that look like one of an entry's names, the likeliest first."""
        entry = get_object_or_404(self.project.entities.living(), pk=data["entity"])
        indexed = indexing.keep_up(self.project)
        return self._answer(hits.Page(similar.places(entry)), indexed)

    @action(detail=False, methods=["post"])
    @operation(body=TaggingSerializer, returns=TaggedSerializer)
    def tag(self, data: Data) -> tagging.Tagged:
        """Tag and link places, as one batch."""
        places = [tagging.Place(**place) for place in data.pop("places")]
        return tagging.tag(self.user, self.project, places, **data)

    def _answer(self, page: hits.Page, indexed: bool) -> Data:
        found = lines.lines(self.user, self.project, page.hits)
        return {"results": found, "next": page.next, "indexed": indexed}
