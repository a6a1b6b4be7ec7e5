"""Taking decisions back and restoring them, without touching what anyone has decided since.

A mention's answer is always that of its latest decision that stands. So one that is undone
beneath a later one changes nothing now, and does not come back when the later one goes.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet

from annotations.models import Batch, Decision, EntityChange, Mention, Project, Role, State
from annotations.services.accounts import access
from annotations.services.history import entry_changes, history, spans
from annotations.services.history.history import Outcome


def require_right(
    user: User | None, project: Project, *chosen: QuerySet[Decision] | QuerySet[EntityChange]
) -> None:
    """Editors undo their own work, and leads anyone's."""
    access.require(user, project, Role.EDITOR)
    if user is None or project.memberships.filter(user=user, role=Role.LEAD).exists():
        return
    if any(rows.exclude(batch__user=user).exists() for rows in chosen):
        raise PermissionDenied("Only a lead may undo other people's work.")


def undo(
    user: User | None,
    project: Project,
    decisions: QuerySet[Decision],
    token: str | None = None,
    changes: QuerySet[EntityChange] | None = None,
) -> Outcome:
    """Undo decisions and changes to the register as one action. Undoing an undo restores."""
    changes = EntityChange.objects.none() if changes is None else changes
    decisions = decisions.filter(batch__project=project, undone=False)
    changes = changes.filter(batch__project=project, undone=False)
    require_right(user, project, decisions, changes)
    try:
        with history.action(project, user, Batch.Kind.UNDO, token=token) as batch:
            outcome = reverse(batch, decisions)
            for change in in_order(changes):
                if entry_changes.reverse(batch, change):
                    outcome.batch = batch
            return outcome
    except history.Repeated as repeat:
        return repeat.outcome()


def undo_batch(
    user: User | None, project: Project, batch: Batch, token: str | None = None
) -> Outcome:
    """Undo one action whole."""
    return undo(user, project, batch.decisions.all(), token, batch.entity_changes.all())


def in_order(changes: QuerySet[EntityChange]) -> QuerySet[EntityChange]:
    """Newest first. An undo lists them in that order, so undoing it restores the oldest first."""
    return changes.order_by("-pk")


@dataclass
class Effect:
    """What an undo does to one mention. `mention` has its new span, and still its old answer."""

    mention: Mention
    flipped: list[Decision]
    """The original decisions that are taken back or restored."""
    in_force: Decision | None
    rejected: list[str]
    span: dict[str, object] | None
    has_work: bool
    """Whether any decision stands, if only a mended span."""

    @property
    def changes(self) -> bool:
        mention, before = self.mention, self.mention.decision
        was = before.pk if before and not before.undoes_id else None
        now = self.in_force.pk if self.in_force else None
        return bool(was != now or self.span or set(self.rejected) != set(mention.rejected))

    @property
    def answer(self) -> Decision:
        return self.in_force or Decision(state=State.OPEN)


def plan(chosen: QuerySet[Decision]) -> list[Effect]:
    """What undoing these rows would do. Nothing is saved."""
    rows = list(chosen.values_list("mention", "pk", "undoes"))
    flipping = {original or pk for _, pk, original in rows}
    mentions = Mention.with_vanished.select_related("decision").defer("decision__shown")
    found = mentions.in_bulk({mention for mention, *_ in rows})
    originals: dict[int, list[Decision]] = defaultdict(list)
    made = Decision.objects.filter(mention__in=list(found), undoes=None).defer("shown")
    for row in made.select_related("entity").order_by("pk"):
        row.undone ^= row.pk in flipping
        originals[row.mention_id].append(row)
    return [_effect(found[pk], originals[pk], flipping) for pk in sorted(found)]


def _effect(mention: Mention, originals: Sequence[Decision], flipping: set[int]) -> Effect:
    flipped = [row for row in originals if row.pk in flipping]
    standing = {row.pk: row for row in originals if not row.undone}
    answers = [row for row in standing.values() if (row.source_id or row.pk) in standing]
    in_force = answers[-1] if answers else None
    span = spans.follow(mention, originals, [row for row in flipped if not row.undone])
    return Effect(mention, flipped, in_force, _rejected(originals), span, bool(standing))


def _rejected(originals: Sequence[Decision]) -> list[str]:
    """Each row lists all that was ruled out by then. Keep what the standing ones added."""
    lists = {row.pk: set(row.rejected) for row in originals}
    rejected: set[str] = set()
    for row in originals:
        if not row.undone:
            inherited = lists.get(row.previous_id or 0, set())
            rejected |= lists[row.pk] - inherited
            rejected &= lists[row.pk]
    return sorted(rejected)


def reverse(batch: Batch, chosen: QuerySet[Decision]) -> Outcome:
    """Undo the chosen rows, within an open action."""
    effects = plan(chosen)
    changing = [effect for effect in effects if effect.changes]
    kept = [effect.mention for effect in effects if not effect.changes]
    rows = {effect.mention.pk: list(_reversals(effect)) for effect in effects}
    _save_flags([row for effect in effects for row in effect.flipped])
    history.append(batch, [row for some in rows.values() for row in some])

    firsts = [rows[effect.mention.pk][0] for effect in changing]
    # Where only a mended span stands, the reversal takes the place of an answer.
    in_force = [
        effect.in_force or (row if effect.has_work else None)
        for effect, row in zip(changing, firsts, strict=True)
    ]
    changed = history.put_in_force(firsts, in_force)
    history.save_fields([e.mention for e in changing if e.span], spans.SPAN_FIELDS)
    history.resummarise(batch.project, [m for m in changed if m.state == State.OPEN])
    return Outcome(batch if effects else None, changed, kept)


def _save_flags(flipped: Sequence[Decision]) -> None:
    """The originals are now undone or not, and their earlier reversals no longer count."""
    taken_back = [row.pk for row in flipped if row.undone]
    Decision.objects.filter(Q(pk__in=taken_back) | Q(undoes__in=flipped)).update(undone=True)
    Decision.objects.filter(pk__in=[r.pk for r in flipped if not r.undone]).update(undone=False)


def _reversals(effect: Effect) -> Iterable[Decision]:
    """A row for each decision that is flipped. It has no state if the mention stays as it is."""
    answer = effect.answer
    entries = [row.entity for row in effect.flipped if row.entity and not row.undone]
    for entry in entries:
        if entry.withdrawn:
            entry.refresh_from_db()
            entry_changes.reinstate(entry)
    outcome = Decision(mention=effect.mention, previous_id=effect.mention.decision_id)
    if effect.changes:
        entity = answer.entity.surviving() if answer.entity else None
        outcome = history.decision(
            effect.mention, answer.state, answer.status, entity, rejected=effect.rejected
        )
    for number, original in enumerate(reversed(effect.flipped)):
        row = copy(outcome)
        row.undoes, row.restores = original, not original.undone
        row.span = None if number else effect.span
        yield row
