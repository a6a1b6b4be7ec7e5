"""Automatic acceptance, double review and audits."""

from typing import Any

from rest_framework import mixins, serializers

from annotations.api.base import Body, Data, Flag, InProject, action, operation, row_id, text
from annotations.api.jobs import JobSerializer
from annotations.api.review import CandidateSerializer, MentionSerializer
from annotations.models import AuditPassage, Job, Opinion, Role, Sample
from annotations.services.quality import (
    audit,
    audit_report,
    automatic,
    blinding,
    double_review,
    passages,
)
from annotations.services.review import concordance
from linking.errors import DelicateError


class TargetSerializer(serializers.Serializer):
    target = serializers.FloatField(
        min_value=automatic.LOWEST_TARGET, max_value=automatic.HIGHEST_TARGET
    )
    detected = Flag(default=False, help_text="Include the detector's names.")


class AcceptanceSerializer(Body, TargetSerializer):
    at_most = row_id(help_text="The number of links in the plan that you saw.")


class PlanSerializer(serializers.Serializer):
    links = serializers.IntegerField()
    expected_errors = serializers.FloatField()
    threshold = serializers.FloatField()
    provisional = serializers.BooleanField()
    incomplete = serializers.BooleanField(help_text="Workers are changing these figures.")


class Automatic(InProject):
    reads = Role.LEAD

    @action(detail=False)
    @operation(query=TargetSerializer, returns=PlanSerializer)
    def plan(self, query: Data) -> automatic.Plan:
        """How many links a target precision would accept, and how many would be wrong."""
        return automatic.plan(self.project, **query)

    @operation(body=AcceptanceSerializer, returns=JobSerializer, status=202)
    def create(self, data: Data) -> Job:
        """Accept them, as one batch."""
        return automatic.start(self.user, self.project, **data)


class OpinionsSizeSerializer(Body):
    size = serializers.IntegerField(
        min_value=double_review.MIN_SIZE, max_value=double_review.MAX_SIZE
    )


class AuditSizeSerializer(Body):
    size = serializers.IntegerField(min_value=audit.MIN_SIZE, max_value=audit.MAX_SIZE)


class SampleSerializer(serializers.ModelSerializer):
    class Meta:
        model = Sample
        fields = ["id", "population", "created_at"]


class EstimateSerializer(serializers.Serializer):
    value = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()


class AgreementSerializer(serializers.Serializer):
    editor = serializers.CharField(help_text="Empty for everyone together.")
    pairs = serializers.IntegerField()
    observed = EstimateSerializer(allow_null=True)
    kappa = serializers.FloatField(allow_null=True)


class BlindSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    surface = serializers.CharField(source="first.mention.surface")


class BlindCaseSerializer(serializers.Serializer):
    before = serializers.CharField()
    surface = serializers.CharField(source="mention.surface")
    after = serializers.CharField()
    date = serializers.CharField(source="mention.document.date")
    choices = CandidateSerializer(many=True)


class SecondOpinionSerializer(Body):
    state = serializers.ChoiceField([state.value for state in double_review.ANSWERS])
    key = text(200)


class DoubleReview(mixins.ListModelMixin, InProject):
    """The second opinions that you may give. The first answer is not shown."""

    reads = Role.EDITOR
    queryset = Opinion.objects.none()
    serializer_class = BlindSerializer

    def rows(self) -> Any:
        waiting = double_review.waiting_for(self.user, self.project)
        return waiting.select_related("first__mention").order_by("pk")

    @operation(body=OpinionsSizeSerializer, returns=SampleSerializer, status=202)
    def create(self, data: Data) -> Sample:
        """Draw a sample of validated mentions for a second opinion."""
        return double_review.draw(self.user, self.project, **data)

    @operation(returns=BlindCaseSerializer)
    def retrieve(self) -> Data:
        opinion = self.get_object()
        [line] = concordance.lines([opinion.first.mention], width=300)
        return vars(line) | {"choices": double_review.choices(self.project, opinion)}

    @action(detail=True, methods=["post"], writes=Role.EDITOR)
    @operation(body=SecondOpinionSerializer)
    def answer(self, data: Data) -> None:
        double_review.give(self.user, self.project, self.get_object().pk, **data)

    @action(detail=False, methods=["post"], writes=Role.EDITOR)
    @operation()
    def decline(self) -> None:
        """Leave the opinions drawn so far to others, and see their first answers again."""
        blinding.decline(self.user, self.project)

    @action(detail=False, methods=["post"])
    @operation()
    def withdraw(self) -> None:
        """Drop the opinions that nobody has given yet."""
        double_review.withdraw_waiting(self.user, self.project)

    @action(detail=False, reads=Role.VIEWER, pagination_class=None)
    @operation(returns=AgreementSerializer, many=True)
    def agreement(self) -> Any:
        """How often the two opinions agree."""
        return double_review.agreement(self.project)


class DisagreementSerializer(serializers.ModelSerializer):
    mention = MentionSerializer(source="first.mention")
    first_editor = serializers.CharField(source="first.author")
    ruling = serializers.CharField(source="ruling_in_force", help_text="Empty while it is open.")
    second_editor = serializers.CharField(source="username")

    class Meta:
        model = Opinion
        fields = [
            *("id", "mention", "first_editor", "first_answer"),
            *("second_editor", "second_answer", "ruling", "judge"),
        ]


class RulingSerializer(Body):
    ruling = serializers.ChoiceField(Opinion.Ruling.choices)
    revision = row_id(help_text="The mention's, as you saw it.")


class Disagreements(mixins.ListModelMixin, InProject):
    """Where two editors differ, for a lead to settle."""

    reads = Role.LEAD
    queryset = Opinion.objects.none()
    serializer_class = DisagreementSerializer

    def rows(self) -> Any:
        found = double_review.disagreements(self.project).exclude(state="")
        return found.select_related("first__mention__entity", "verdict").order_by("pk")

    @action(detail=True, methods=["post"])
    @operation(body=RulingSerializer)
    def rule(self, data: Data) -> None:
        double_review.rule(self.user, self.project, self.get_object().pk, **data)


class ReportSerializer(serializers.Serializer):
    drawn = serializers.IntegerField()
    read = serializers.IntegerField()
    annotations = serializers.IntegerField()
    wrong = serializers.IntegerField()
    missing = serializers.IntegerField()
    precision = EstimateSerializer(allow_null=True)
    recall = EstimateSerializer(allow_null=True)
    automatic_precision = EstimateSerializer(allow_null=True)
    mixes_states = serializers.BooleanField(help_text="Why an old audit may have no statement.")
    statement = serializers.CharField(help_text="Fit to quote in a preface.")


class Audits(mixins.ListModelMixin, InProject):
    """Random samples of documents, read for wrong and missing links."""

    queryset = Sample.objects.none()
    serializer_class = SampleSerializer

    def rows(self) -> Any:
        return self.project.samples.filter(kind=Sample.Kind.AUDIT).order_by("-pk")

    @operation(body=AuditSizeSerializer, returns=SampleSerializer, status=201)
    def create(self, data: Data) -> Sample:
        return audit.draw(self.user, self.project, **data)

    @operation(returns=ReportSerializer)
    def retrieve(self) -> audit_report.Report:
        """Precision and recall, with 95% confidence intervals."""
        return audit_report.report(self.get_object())


class PassageSerializer(serializers.ModelSerializer):
    class Meta:
        model = AuditPassage
        fields = [
            *("id", "sample", "document", "username", "read_at"),
            *("annotations", "wrong", "missing"),
        ]


class AuditedMentionSerializer(serializers.Serializer):
    """As it stood when the audit was drawn."""

    id = serializers.IntegerField()
    start = serializers.IntegerField()
    end = serializers.IntegerField()
    surface = serializers.CharField()
    type = serializers.CharField()
    state = serializers.CharField()
    status = serializers.CharField()
    answer = serializers.CharField(help_text="The entry's name, or the state in words.")
    entity = serializers.IntegerField(source="entry.id", allow_null=True)
    own_id = serializers.CharField(source="entry.own_id", default="")
    qid = serializers.CharField(source="entry.qid", default="")


class PassageContentSerializer(serializers.Serializer):
    start = serializers.IntegerField()
    text = serializers.CharField()
    mentions = AuditedMentionSerializer(many=True)
    unannotated = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="Ranges that the encoding profile leaves out.",
    )
    fingerprint = serializers.CharField()


class FindingsSerializer(Body):
    fingerprint = serializers.CharField(max_length=100, help_text="Of the passage that you read.")
    faulty = serializers.ListField(child=row_id(), max_length=5000, help_text="Ids of mentions.")
    missed = serializers.ListField(
        child=text(500), max_length=audit.MAX_MISSED, help_text="Names not marked at all."
    )


class AuditPassages(mixins.ListModelMixin, InProject):
    """The passages that audits have drawn."""

    reads = writes = Role.EDITOR
    queryset = AuditPassage.objects.none()
    serializer_class = PassageSerializer

    def rows(self) -> Any:
        return audit.of_project(self.project).defer("content").order_by("-pk")

    @operation(returns=PassageContentSerializer)
    def retrieve(self) -> passages.Content:
        if audit.gives_away(passage := self.get_object(), self.user):
            raise DelicateError("Give or decline your second opinions in this document first.")
        return audit.content_of(passage)

    @action(detail=True, methods=["post"])
    @operation(body=FindingsSerializer, returns=PassageSerializer)
    def record(self, data: Data) -> AuditPassage:
        return audit.record(self.user, self.project, self.get_object().pk, **data)
