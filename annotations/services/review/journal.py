"""Each editor's actions at the desk, from which come their skips and what Undo takes back."""

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q

from annotations.models import Batch, Mention, Project, State
from annotations.models.desk import DeskAction
from annotations.services.history import undo as history_undo
from annotations.services.history.history import Outcome
from annotations.services.review import marking

Kind = DeskAction.Kind

MAX_SKIPS = 5000


def describe(mentions: list[Mention]) -> str:
    return f"“{mentions[0].surface}”" if len(mentions) == 1 else f"{len(mentions):,} names"


def skipped(user: User, project: Project) -> list[int | str]:
    """The mentions' pks and groups' keys that the user has put aside since logging in."""
    actions = project.desk_actions.filter(
        user=user,
        kind__in=[Kind.SKIP, Kind.UNSKIP],
        created_at__gte=user.last_login or user.date_joined,
        undone=False,
    )
    found: list[int | str] = []
    for kind, items in actions.order_by("-created_at").values_list("kind", "items")[:MAX_SKIPS]:
        if kind == Kind.UNSKIP:
            break
        found += items
    return found[:MAX_SKIPS]


def last(user: User, project: Project) -> DeskAction | None:
    """The user's latest action that still stands. It is unsaved if it was made on another page."""
    standing = project.batches.standing()
    actions = project.desk_actions.filter(user=user, undone=False)
    action = (
        actions.filter(Q(batch=None) | Exists(standing.filter(pk=OuterRef("batch"))))
        .order_by("-created_at")
        .first()
    )
    elsewhere = standing.filter(
        user=user, kind__in=[Batch.Kind.REVIEW, Batch.Kind.MARK], desk_action=None
    )
    if action:
        elsewhere = elsewhere.filter(created_at__gt=action.created_at)
    batch = elsewhere.order_by("-created_at").first()
    return for_batch(batch) if batch else action


def for_batch(batch: Batch) -> DeskAction:
    """The action for answers that were not given at the desk, such as through the API."""
    if saved := DeskAction.objects.filter(batch=batch).first():
        return saved
    mentions = list(Mention.with_vanished.filter(decisions__batch=batch).order_by("pk"))
    first = next(iter(mentions), None)
    return DeskAction(
        project_id=batch.project_id,
        user=batch.user,
        batch=batch,
        summary=f"{describe(mentions)}: answered away from the desk.",
        address=f"documents/{first.document_id}/?mention={first.pk}" if first else "queue/",
        created_at=batch.created_at,
    )


def undo(action: DeskAction) -> None:
    """Take an action back, apart from what others have changed since. Repeating it does nothing."""
    project = action.project
    with project.locked():
        if project.desk_actions.filter(pk=action.pk or 0, undone=True).exists():
            return
        if action.batch:
            history_undo.undo_batch(action.user, project, action.batch)
        elif action.kind in (Kind.COMPLETE, Kind.INCOMPLETE):
            complete = action.kind == Kind.INCOMPLETE
            for document in project.documents.filter(pk__in=action.items):
                if not (complete and document.mentions.filter(state=State.OPEN).exists()):
                    marking.set_complete(action.user, document, complete)
        action.undone = True
        action.save()


def outcome_of_undo(action: DeskAction) -> Outcome:
    """The mentions that an undo restored, and those that it left to someone else's answer."""
    outcome = Outcome()
    if action.batch:
        for row in action.batch.decisions.select_related("mention").order_by("pk"):
            overruled = (row.mention.decision_id or 0) > row.pk and row.mention.state != State.OPEN
            (outcome.conflicts if overruled else outcome.changed).append(row.mention)
    return outcome
