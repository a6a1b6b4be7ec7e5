"""Editors' questions and the replies to them. A question is the action that asked it."""

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from annotations.models import Batch, Decision, Mention, Project, Reply, Role, State
from annotations.models.history import STANDING
from annotations.services.accounts import access
from annotations.services.database.validation import save_valid
from linking.errors import DelicateError

# From a mention to the action that asked about it, though its span has been mended since.
_ASKING = Coalesce("decision__source__batch", "decision__batch")


def _undecided(project: Project) -> Q:
    return Q(pk__in=project.mentions.filter(state=State.ASKED).values(question=_ASKING))


def _replied(**tests: object) -> Exists:
    return Exists(Reply.objects.filter(question=OuterRef("pk"), **tests))


def unanswered(project: Project) -> QuerySet[Batch]:
    """The questions that wait for a lead, oldest first."""
    return Batch.objects.filter(_undecided(project), ~_replied(answer=None)).order_by("pk")


def answered(project: Project) -> QuerySet[Batch]:
    """The questions that have a reply, newest first."""
    replies = Reply.objects.filter(question__project=project)
    return Batch.objects.filter(pk__in=replies.values("question")).order_by("-pk")


def waiting_for_asker(user: User, project: Project) -> QuerySet[Batch]:
    """This person's questions with a reply that is new, or that leaves the name to them."""
    theirs_again = _undecided(project) & Q(_replied(answer=None))
    return answered(project).filter(Q(_replied(seen=False)) | theirs_again, user=user)


def asking(questions: list[Batch]) -> QuerySet[Decision]:
    """The decisions that put these questions."""
    return Decision.objects.filter(STANDING, batch__in=questions, state=State.ASKED, source=None)


def replies_about(mention: Mention) -> QuerySet[Reply]:
    """The replies in words to the questions that have been asked about a mention."""
    asked = mention.decisions.filter(STANDING, state=State.ASKED).values("batch")
    return Reply.objects.filter(question__in=asked, answer=None).order_by("pk")


def reply(user: User | None, project: Project, question: int, text: str) -> Reply:
    """Answer in words. The names stay undecided, for the asker or anyone else to settle."""
    access.require(user, project, Role.LEAD)
    if not text.strip():
        raise DelicateError("Write your reply first.")
    with project.locked():
        found = list(project.batches.filter(pk=question))
        if not asking(found).exists():
            raise DelicateError("There is no such question. It may have been taken back.")
        fields = {"username": user.get_username() if user else "", "text": text.strip()}
        sent_twice = found[0].replies.filter(**fields).first()
        return sent_twice or save_valid(Reply(question=found[0], **fields))


def mark_seen(user: User, replies: list[Reply]) -> None:
    if new := [row.pk for row in replies if not row.seen]:
        Reply.objects.filter(pk__in=new, question__user=user).update(seen=True)
