"""Mentions, what is suggested for them, and the answers that editors give."""

from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from rest_framework import mixins, serializers
from rest_framework.generics import get_object_or_404

from annotations.api.base import (
    Body,
    Data,
    InProject,
    WholeNumberFilter,
    action,
    operation,
    row_id,
    text,
    year,
)
from annotations.models import Mention, Role, State, limits
from annotations.models.mentions import TYPE_LENGTH
from annotations.services.history import history
from annotations.services.history.history import Outcome
from annotations.services.quality import blinding
from annotations.services.register import duplicates, search
from annotations.services.review import concordance, decisions, groups, marking, review
from annotations.services.suggestions import suggestions


def type_code(**options: Any) -> serializers.CharField:
    about = "PER, LOC, ORG, WORK, or one of the project's own types."
    return serializers.CharField(max_length=TYPE_LENGTH, help_text=about, **options)


class CandidateSerializer(serializers.Serializer):
    id = serializers.CharField(help_text="A QID, or E and the id of an entry.")
    label = serializers.CharField()  # type: ignore[assignment]
    description = serializers.CharField()
    types = serializers.ListField(child=serializers.CharField())
    date = serializers.CharField(allow_null=True)
    end_date = serializers.CharField(allow_null=True)
    probability = serializers.FloatField()
    reasons = serializers.ListField(child=serializers.CharField())


class ExplainedCandidateSerializer(CandidateSerializer):
    features = serializers.DictField(child=serializers.FloatField())


class OfferSerializer(serializers.Serializer):
    candidates = ExplainedCandidateSerializer(many=True)
    none = serializers.FloatField(help_text="The probability that no candidate is right.")
    provisional = serializers.BooleanField()
    scored = serializers.BooleanField()


class MentionSerializer(serializers.ModelSerializer):
    qid = serializers.CharField(source="entity.qid", default="")

    class Meta:
        model = Mention
        fields = [
            *("id", "revision", "document", "start", "end", "surface", "type", "origin"),
            *("state", "status", "entity", "qid", "rejected", "suggested", "probability"),
            "name_probability",
        ]


class MentionInContextSerializer(serializers.Serializer):
    mention = MentionSerializer()
    before = serializers.CharField()
    after = serializers.CharField()
    suggestion = OfferSerializer()


class OutcomeSerializer(serializers.Serializer):
    batch = serializers.IntegerField(source="batch.pk", allow_null=True)
    changed = MentionSerializer(many=True)
    conflicts = MentionSerializer(
        many=True, help_text="Left as they are, since they changed after you saw them."
    )


class SeenSerializer(Body):
    id = row_id()
    revision = row_id(help_text="As it was when you saw the mention.")


class ActionSerializer(Body):
    token = text(64, help_text="Your own unique string. A request repeated with it counts once.")


class SeenMentionsSerializer(Body):
    mentions = serializers.ListField(
        child=SeenSerializer(), min_length=1, max_length=history.MAX_MENTIONS
    )

    def validate_mentions(self, mentions: list[Data]) -> history.Seen:
        return {mention["id"]: mention["revision"] for mention in mentions}


class AnswerSerializer(ActionSerializer, SeenMentionsSerializer):
    state = serializers.ChoiceField(State.choices)
    key = text(help_text="For a link: a candidate's id or any QID.")
    label = text(limits.MAX_LABEL, help_text="For a link without a key: the name of a new entry.")  # type: ignore[assignment]
    description = text(limits.MAX_DESCRIPTION)
    comment = text(limits.MAX_COMMENT)
    type = type_code(required=False)
    same_as = row_id(
        required=False,
        help_text="An entry to link to, which gains the QID in `key`. NIL says that it has none.",
    )


class RejectionSerializer(ActionSerializer, SeenMentionsSerializer):
    key = serializers.CharField(max_length=limits.MAX_QUERY)


class NewMentionSerializer(ActionSerializer):
    document = row_id()
    start = row_id(help_text="In code points of the document's text.")
    end = row_id()
    type = type_code()


class RevisionSerializer(ActionSerializer):
    revision = row_id()


class MendingSerializer(RevisionSerializer):
    start = row_id(required=False)
    end = row_id(required=False)
    type = type_code(required=False)


class MentionFilter(filters.FilterSet):
    document = WholeNumberFilter(method="in_document")
    entity = WholeNumberFilter("entity_id")
    first_year = WholeNumberFilter("document__year", "gte")
    last_year = WholeNumberFilter("document__year", "lte")
    order = filters.ChoiceFilter(
        choices=[(order, order) for order in review.ORDERS],
        method="queue",
        help_text="The queue of open mentions, the most useful or the most certain first.",
    )

    class Meta:
        model = Mention
        fields = ["state", "status", "type", "origin", "suggested"]

    def in_document(self, mentions: QuerySet[Mention], name: str, pk: int) -> QuerySet[Mention]:
        # Asked directly, SQLite would go through all the project's mentions.
        return mentions.filter(pk__in=Mention.objects.filter(document=pk))

    def queue(self, mentions: QuerySet[Mention], name: str, order: str) -> QuerySet[Mention]:
        return review.in_order(mentions.filter(state=State.OPEN), order)


class Mentions(mixins.ListModelMixin, InProject):
    """The names in the project's texts."""

    writes = Role.EDITOR
    queryset = Mention.objects.none()
    serializer_class = MentionSerializer
    filterset_class = MentionFilter

    def rows(self) -> Any:
        hidden = blinding.hidden_mentions(self.user, self.project) if self.user else ()
        mentions = self.project.mentions.exclude(pk__in=hidden)
        return mentions.prefetch_related("entity").order_by("pk")

    @operation(returns=MentionInContextSerializer)
    def retrieve(self) -> Data:
        """One mention, with the words around it and its candidates."""
        mention = self.get_object()
        [line] = concordance.lines([mention], width=300)
        return vars(line) | {"suggestion": suggestions.offers(self.project, [mention])[mention.pk]}

    @operation(body=NewMentionSerializer, returns=OutcomeSerializer, status=201)
    def create(self, data: Data) -> Outcome:
        """Mark a missed name."""
        document = get_object_or_404(self.project.documents, pk=data["document"])
        span = data["start"], data["end"]
        return marking.add(self.user, document, span, data["type"], token=data.get("token"))

    @action(detail=True, methods=["post"])
    @operation(body=MendingSerializer, returns=OutcomeSerializer)
    def mend(self, data: Data) -> Outcome:
        """Move a name's edges, or change its type."""
        mention = self.get_object()
        span = data.get("start", mention.start), data.get("end", mention.end)
        moved = span if span != (mention.start, mention.end) else None
        return marking.mend(
            self.user, mention, data["revision"], moved, data.get("type"), token=data.get("token")
        )

    @action(detail=True, methods=["post"], url_path="apply-to-all")
    @operation(body=RevisionSerializer, returns=OutcomeSerializer)
    def apply_to_all(self, data: Data) -> Outcome:
        """Give a name's link to its other whole-word occurrences in the document."""
        return marking.apply_to_all(self.user, self.get_object(), **data)

    @action(detail=False, methods=["post"])
    @operation(body=AnswerSerializer, returns=OutcomeSerializer)
    def decide(self, data: Data) -> Outcome:
        """Give one answer to some mentions. Look at `conflicts` in the reply."""
        seen, token = data.pop("mentions"), data.pop("token", None)
        return decisions.decide(self.user, self.project, seen, decisions.Answer(**data), token)

    @action(detail=False, methods=["post"])
    @operation(body=RejectionSerializer, returns=OutcomeSerializer)
    def reject(self, data: Data) -> Outcome:
        """Rule a candidate out. A link to it goes, and any other answer stands."""
        return decisions.reject(self.user, self.project, data.pop("mentions"), **data)


class ScopeSerializer(serializers.Serializer):
    type = type_code(required=False)
    first_year = year()
    last_year = year()
    document = row_id(required=False)


class GroupsQuerySerializer(ScopeSerializer):
    offset = serializers.IntegerField(min_value=0, max_value=1_000_000, default=0)


class GroupQuerySerializer(ScopeSerializer):
    key = serializers.CharField(max_length=limits.MAX_QUERY)


class GroupSerializer(serializers.Serializer):
    key = serializers.CharField(source="group.key")
    size = serializers.IntegerField(source="group.size")
    probability = serializers.FloatField(source="group.probability")
    surface = serializers.CharField()
    candidate = CandidateSerializer(allow_null=True)


class LineSerializer(serializers.Serializer):
    mention = MentionSerializer()
    before = serializers.CharField()
    after = serializers.CharField()


class GroupPageSerializer(serializers.Serializer):
    lines = LineSerializer(many=True)
    suggestion = OfferSerializer()


class Groups(InProject):
    pagination_class = None

    @operation(query=GroupsQuerySerializer, returns=GroupSerializer, many=True)
    def list(self, query: Data) -> Any:
        """Open mentions by suggested entity, the largest groups first, fifty at a time."""
        offset = query.pop("offset")
        listed = groups.groups(self.project, self._scope(query), offset)
        return groups.summaries(self.project, listed)

    @action(detail=False)
    @operation(query=GroupQuerySerializer, returns=GroupPageSerializer)
    def lines(self, query: Data) -> Data:
        """A group's next page of concordance lines, the doubtful first."""
        page = groups.first_page(self.project, query.pop("key"), self._scope(query))
        return {"lines": concordance.lines(page.mentions), "suggestion": page.offer}

    def _scope(self, query: Data) -> review.Scope:
        if "type" in query:
            marking.check_type(self.project, query["type"])
        return review.Scope(**query)


class WordsSerializer(serializers.Serializer):
    q = serializers.CharField(max_length=search.MAX_QUERY, help_text="A name, a QID or an address.")


class SearchSerializer(WordsSerializer):
    offset = serializers.IntegerField(min_value=0, max_value=search.MAX_RESULTS, default=0)
    type = type_code(required=False)


class ItemSerializer(serializers.Serializer):
    qid = serializers.RegexField(r"^Q[1-9][0-9]{0,14}$")


class HitsSerializer(serializers.Serializer):
    hits = CandidateSerializer(many=True)
    more = serializers.BooleanField()


class WikidataHitsSerializer(HitsSerializer):
    state = serializers.CharField(help_text="off, waiting (ask again in a second) or done.")
    message = serializers.CharField()


class Search(InProject):
    pagination_class = None

    @action(detail=False)
    @operation(query=SearchSerializer, returns=HitsSerializer)
    def local(self, query: Data) -> search.Results:
        """Search the register and the knowledge base."""
        if "type" in query:
            marking.check_type(self.project, query["type"])
        return search.search(self.project, query.pop("q"), **query)

    @action(detail=False, url_path="same-entries")
    @operation(query=ItemSerializer, returns=CandidateSerializer, many=True)
    def same_entries(self, query: Data) -> list[suggestions.Candidate]:
        """The entries without a QID that a Wikidata item could be. Give one as `same_as`."""
        found = duplicates.entries_for_item(self.project, query["qid"])
        return [suggestions.Candidate.of(entry.record()) for entry in found]

    @action(detail=False, reads=Role.EDITOR)
    @operation(query=WordsSerializer, returns=WikidataHitsSerializer)
    def wikidata(self, query: Data) -> Data:
        """Have a worker search Wikidata itself."""
        lookup, hits = search.on_wikidata(self.project, query["q"])
        return vars(lookup) | {"hits": hits}
