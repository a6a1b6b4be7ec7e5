"""Editors' questions and the replies to them. A question is the action that asked it."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Count, Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from annotations.models import Batch, Decision, Mention, Project, Reply, Role, State
from annotations.models.history import STANDING
from annotations.models.limits import MAX_COMMENT
from annotations.services.accounts import access
from linking.errors import DelicateError

# From a mention to the action that asked about it, though its span has been mended since.
_ASKING = Coalesce("decision__source__batch", "decision__batch")


def _undecided(project: Project, field: str = "pk") -> Q:
    asking = project.mentions.filter(state=State.ASKED).values(asking=_ASKING)
    return Q(**{f"{field}__in": asking})


def _asking() -> QuerySet[Decision]:
    return Decision.objects.filter(STANDING, state=State.ASKED, source=None)


def _replies(project: Project) -> QuerySet[Reply]:
    """Those that count: neither the question nor the answering action has been undone."""
    question_stands = Exists(_asking().filter(batch=OuterRef("question")))
    answer_stands = Exists(Decision.objects.filter(STANDING, batch=OuterRef("answer")))
    found = Reply.objects.filter(Q(answer=None) | answer_stands, question_stands)
    return found.filter(question__project=project).order_by("pk")


def _has_reply(project: Project, **tests: object) -> Q:
    return Q(pk__in=_replies(project).filter(**tests).values("question"))


def unanswered(project: Project) -> QuerySet[Batch]:
    """The questions that wait for a lead, oldest first."""
    waiting = _undecided(project) & ~_has_reply(project, answer=None)
    return Batch.objects.filter(waiting).order_by("pk")


def answered(project: Project) -> QuerySet[Batch]:
    return Batch.objects.filter(_has_reply(project)).order_by("-pk")


def waiting_for_asker(user: User, project: Project) -> QuerySet[Batch]:
    """This person's questions with a reply that is new, or that leaves the names to them."""
    new, in_words = Q(seen=False), Q(answer=None) & _undecided(project, "question")
    theirs = _replies(project).filter(new | in_words, question__user=user)
    return Batch.objects.filter(pk__in=theirs.values("question"))


@dataclass(frozen=True)
class Thread:
    """A question with its replies. `mention` is one that is still undecided, if any is."""

    batch: Batch
    text: str
    mention: Mention
    mentions: int
    replies: list[Reply]


def threads(project: Project, questions: list[Batch]) -> list[Thread]:
    undecided = Min("pk", filter=Q(mention__state=State.ASKED))
    counted = _asking().filter(batch__in=questions).values_list("batch")
    examples = {
        batch: rest
        for batch, *rest in counted.annotate(example=Coalesce(undecided, Min("pk")), n=Count("pk"))
    }
    related = Decision.objects.select_related("mention__document", "mention__entity")
    rows = related.in_bulk([example for example, _ in examples.values()])
    replies = list(_replies(project).filter(question__in=questions))
    found = []
    for batch in questions:
        if batch.pk in examples:
            example, count = examples[batch.pk]
            own = [row for row in replies if row.question_id == batch.pk]
            found.append(Thread(batch, rows[example].comment, rows[example].mention, count, own))
    return found


def replies_about(mention: Mention) -> QuerySet[Reply]:
    """The replies in words to the questions that have been asked about a mention."""
    asked = mention.decisions.filter(STANDING, state=State.ASKED).values("batch")
    return Reply.objects.filter(question__in=asked, answer=None).order_by("pk")


def reply(user: User | None, project: Project, question: int, text: str) -> Reply:
    """Answer in words. The names stay undecided, for the asker or anyone else to settle."""
    access.require(user, project, Role.LEAD)
    if not 0 < len(text.strip()) <= MAX_COMMENT:
        raise DelicateError(f"A reply has from 1 to {MAX_COMMENT:,} characters.")
    with project.locked():
        if not _asking().filter(batch=question, batch__project=project).exists():
            raise DelicateError("There is no such question. It may have been taken back.")
        name = user.get_username() if user else ""
        # The same words sent twice count once.
        return Reply.objects.get_or_create(question_id=question, username=name, text=text.strip())[
            0
        ]


def mark_seen(user: User, replies: list[Reply]) -> None:
    if new := [row.pk for row in replies if not row.seen]:
        Reply.objects.filter(pk__in=new, question__user=user).update(seen=True)
