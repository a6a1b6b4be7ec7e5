"""Taking decisions back, without touching what anyone has decided since."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.db.models.functions import Substr

from annotations.models import Batch, Decision, DocumentVersion, Mention, Project, Role, State
from annotations.models.mentions import name_key
from annotations.services.accounts import access
from annotations.services.history import history
from annotations.services.history.history import Outcome

SPAN_FIELDS = ["start", "end", "surface", "key", "type", "vanished"]


def span_of(mention: Mention) -> dict[str, object]:
    """One side of Decision.span."""
    return {name: getattr(mention, name) for name in ("start", "end", "surface", "type")}


def undo(
    user: User | None, project: Project, chosen: QuerySet[Decision], token: str | None = None
) -> Outcome:
    """Undo one decision, a batch or a period's work. Editors undo their own; leads, anyone's."""
    access.require(user, project, Role.EDITOR)
    # With `undoes=None`, SQLite would walk that unique index through every decision.
    chosen = chosen.filter(batch__project=project, undone_by=None).exclude(undoes__gt=0)
    if user and chosen.exclude(batch__user=user).exists():
        try:
            access.require(user, project, Role.LEAD)
        except PermissionDenied:
            raise PermissionDenied("Only a lead may undo other people's work.") from None
    try:
        with history.action(project, user, Batch.Kind.UNDO, token=token) as batch:
            return revert(batch, chosen)
    except history.Repeated as repeat:
        return repeat.outcome()


def revert(batch: Batch, chosen: QuerySet[Decision]) -> Outcome:
    """Peel the chosen decisions off their mentions, newest first, within an open action."""
    rows = chosen.select_related("mention", "previous__entity__merged_into").order_by("pk")
    waiting = {row.pk: row for row in rows}
    mentions = {row.mention_id: row.mention for row in waiting.values()}
    changed: dict[int, Mention] = {}
    while layer := [
        _reversal(mention, waiting.pop(mention.decision_id))
        for mention in mentions.values()
        if mention.decision_id in waiting
    ]:
        changed |= {mention.pk: mention for mention in history.record(batch, layer)}
        history.save_fields([row.mention for row in layer if row.span], SPAN_FIELDS)
    reopened = [mention for mention in changed.values() if mention.state == State.OPEN]
    history.resummarise(batch.project, reopened)
    conflicts = {row.mention_id: mentions[row.mention_id] for row in waiting.values()}
    return Outcome(batch if changed else None, list(changed.values()), list(conflicts.values()))


def _reversal(mention: Mention, undone: Decision) -> Decision:
    before = undone.previous or Decision(state=State.OPEN)
    return history.decision(
        mention,
        before.state,
        before.status,
        before.entity.surviving() if before.entity else None,
        rejected=before.rejected,
        span=_restore_span(mention, undone.span) if undone.span else None,
        undoes=undone,
    )


def _restore_span(mention: Mention, change: dict[str, dict]) -> dict[str, object]:
    """Put the span back as far as the text allows: a re-import may have moved or changed it."""
    was, before = span_of(mention), change["before"]
    if before is None:
        mention.vanished = True
        return {"before": was, "after": None}
    mention.type = before["type"]
    start = mention.start + before["start"] - change["after"]["start"]
    surface = before["surface"]
    there = DocumentVersion.objects.filter(pk=mention.document.current_id or 0).annotate(
        words=Substr("text", max(start, 0) + 1, len(surface))
    )
    if start >= 0 and there.filter(words=surface).exists():
        mention.start, mention.end = start, start + len(surface)
        mention.surface, mention.key = surface, name_key(surface)
    return {"before": was, "after": span_of(mention)}
