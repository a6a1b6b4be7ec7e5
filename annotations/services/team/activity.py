"""Choosing a part of the history, to read it or to undo it."""

from dataclasses import asdict, dataclass, replace
from datetime import date, datetime, time
from typing import Any

import msgspec
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from annotations.models import Batch, Decision, EntityChange, Job, Project, Role
from annotations.services.accounts import access
from annotations.services.history import history, undo
from annotations.services.jobs import jobs, kinds
from annotations.services.register import register_undo
from annotations.services.suggestions import corpus
from linking.errors import DelicateError
from linking.progress import Progress

# An undo holds the project's lock for this many mentions, or changes to the register, at a time.
CHUNK = 1000
CHANGES_CHUNK = 100
BULK_KINDS = (Batch.Kind.IMPORT, Batch.Kind.AUTOMATIC)


@dataclass(frozen=True)
class Selection:
    """All that is given must hold. The period includes both days, and the numbers are pks."""

    person: str = ""
    since: date | None = None
    until: date | None = None
    kind: str = ""
    document: int | None = None
    mention: int | None = None
    entity: int | None = None
    batch: int | None = None
    decision: int | None = None
    # Nothing after this batch: what was previewed is what is undone.
    up_to: int | None = None

    def batch_filter(self, prefix: str = "") -> Q:
        def moment(day: date | None, clock: time) -> datetime | None:
            if day is None:
                return None
            # The calendar's first and last days have no counterpart in some time zones.
            day = min(max(day, date(1970, 1, 1)), date(9998, 1, 1))
            return datetime.combine(day, clock, timezone.get_current_timezone())

        tests = {
            "username": self.person,
            "kind": self.kind,
            "created_at__gte": moment(self.since, time.min),
            "created_at__lte": moment(self.until, time.max),
            "id": self.batch,
            "id__lte": self.up_to,
        }
        return _all_of(tests, prefix)

    def decision_filter(self) -> Q:
        tests = {"mention__document": self.document, "mention": self.mention, "pk": self.decision}
        return _all_of(tests | {"entity": self.entity})

    def change_filter(self) -> Q:
        if self.document or self.mention or self.decision:
            return Q(pk__in=[])
        return Q(entity=self.entity) | Q(target=self.entity) if self.entity else Q()


def _all_of(tests: dict[str, Any], prefix: str = "") -> Q:
    return Q(**{prefix + name: value for name, value in tests.items() if value not in (None, "")})


def decisions(project: Project, chosen: Selection) -> QuerySet[Decision]:
    rows = Decision.objects.filter(chosen.batch_filter("batch__"), batch__project=project)
    return rows.filter(chosen.decision_filter())


def changes(project: Project, chosen: Selection) -> QuerySet[EntityChange]:
    rows = EntityChange.objects.filter(chosen.batch_filter("batch__"), batch__project=project)
    return rows.filter(chosen.change_filter())


def batches(project: Project, chosen: Selection) -> QuerySet[Batch]:
    """The actions that hold something of the selection, newest first."""
    found = project.batches.filter(chosen.batch_filter()).order_by("-pk")
    if narrower := chosen.decision_filter():
        deciding = Decision.objects.filter(narrower).values("batch")
        changing = EntityChange.objects.filter(chosen.change_filter()).values("batch")
        found = found.filter(pk__in=deciding.union(changing))
    return found


@dataclass
class Summary:
    """An action in brief: how much of it is selected, and its first decision and change."""

    batch: Batch
    decisions: int
    changes: int
    first_decision: Decision | None
    first_change: EntityChange | None
    undone: bool


def summaries(chosen: Selection, shown: list[Batch]) -> list[Summary]:
    tables: list[QuerySet] = [
        Decision.objects.filter(chosen.decision_filter(), batch=OuterRef("pk")),
        EntityChange.objects.filter(chosen.change_filter(), batch=OuterRef("pk")),
    ]
    columns = [
        *(Subquery(rows.values("batch").annotate(n=Count("*")).values("n")) for rows in tables),
        *(Subquery(rows.order_by("pk").values("pk")[:1]) for rows in tables),
        *(Exists(rows.filter(undone_by=None)) for rows in tables),
    ]
    listed = Batch.objects.filter(pk__in=[batch.pk for batch in shown])
    figures = {pk: rest for pk, *rest in listed.values_list("pk", *columns)}
    made = Decision.objects.select_related("mention", "entity")
    first_decisions = made.in_bulk([row[2] or 0 for row in figures.values()])
    edits = EntityChange.objects.select_related("target")
    first_changes = edits.in_bulk([row[3] or 0 for row in figures.values()])
    found = []
    for batch in shown:
        decided, changed, decision, change, *standing = figures[batch.pk]
        firsts = first_decisions.get(decision), first_changes.get(change)
        found.append(Summary(batch, decided or 0, changed or 0, *firsts, not any(standing)))
    return found


def _undoable(
    project: Project, chosen: Selection
) -> tuple[QuerySet[Decision], QuerySet[EntityChange]]:
    """A person's work leaves out the imports and automatic runs that they only started."""
    if not (chosen.person or chosen.batch or chosen.decision):
        raise DelicateError("Choose what to undo: a decision, an action or one person's work.")
    work = ~Q(batch__kind=Batch.Kind.UNDO)
    if not (chosen.batch or chosen.decision or chosen.kind):
        work &= ~Q(batch__kind__in=BULK_KINDS)
    # Unlike `undone_by=None`, this is planned well by PostgreSQL.
    standing = ~Exists(Decision.objects.filter(undoes=OuterRef("pk")))
    edits = changes(project, chosen).filter(work, undone_by=None)
    return decisions(project, chosen).filter(work, standing), edits


def _require_right(user: User | None, project: Project, chosen: Selection) -> None:
    access.require(user, project, Role.EDITOR)
    if user is None or project.memberships.filter(user=user, role=Role.LEAD).exists():
        return
    if any(rows.exclude(batch__user=user).exists() for rows in _undoable(project, chosen)):
        raise PermissionDenied("Only a lead may undo other people's work.")


@dataclass(frozen=True)
class Preview:
    """`reverting` mentions would change; `superseded` ones have been decided again, and stay."""

    reverting: int
    superseded: int
    changes: int


def preview(user: User | None, project: Project, chosen: Selection) -> Preview:
    _require_right(user, project, chosen)
    rows, edits = _undoable(project, chosen)
    counts = rows.aggregate(
        mentions=Count("mention", distinct=True),
        in_force=Count("pk", filter=Q(mention__decision=F("pk"))),
    )
    return Preview(counts["in_force"], counts["mentions"] - counts["in_force"], edits.count())


@dataclass
class Undone:
    """How far an undo has come. With a job, a worker does the rest."""

    reverted: int = 0
    superseded: int = 0
    changes: int = 0
    changes_kept: int = 0
    last_mention: int = 0
    last_change: int | None = None
    job: Job | None = None


def undo_selection(user: User | None, project: Project, chosen: Selection) -> Undone:
    """Undo decisions and changes to the register. What does not fit in a step goes to a job."""
    _require_right(user, project, chosen)
    if chosen.up_to is None:
        chosen = replace(chosen, up_to=corpus.last_batch(project))
    state = Undone()
    if _step(user, project, chosen, state):
        state.job = jobs.enqueue(
            kinds.Undo(chosen=asdict(chosen), state=asdict(state)), project, user
        )
    return state


@jobs.handles(kinds.Undo)
def run_job(job: Job, given: kinds.Undo, progress: Progress) -> jobs.Again | None:
    assert job.project
    chosen = msgspec.convert({k: v for k, v in given.chosen.items() if v}, Selection)
    state = Undone(**job.result or given.state)
    more = _step(job.user, job.project, chosen, state)
    job.result = asdict(state)
    progress(f"{state.reverted:,} mentions restored", 0, 0)
    return jobs.Again() if more else None


def _step(user: User | None, project: Project, chosen: Selection, state: Undone) -> bool:
    """Undo a chunk: decisions first, then the register, newest first. True if there is more."""
    rows, edits = _undoable(project, chosen)
    waiting = rows.filter(mention__gt=state.last_mention).order_by("mention")
    mentions = list(waiting.values_list("mention", flat=True).distinct()[: CHUNK + 1])
    # Choosing by pk keeps the search for them outside the lock.
    pks = list(waiting.filter(mention__in=mentions[:CHUNK]).values_list("pk", flat=True))
    with history.action(project, user, Batch.Kind.UNDO) as batch:
        outcome = undo.revert(batch, Decision.objects.filter(pk__in=pks, undone_by=None))
        state.reverted += len(outcome.changed)
        state.superseded += len(set(outcome.conflicts) - set(outcome.changed))
        state.last_mention = max(mentions[:CHUNK], default=state.last_mention)
        if len(mentions) > CHUNK:
            return True
        if state.last_change:
            edits = edits.filter(pk__lt=state.last_change)
        due = list(edits.order_by("-pk")[: CHANGES_CHUNK + 1])
        for change in due[:CHANGES_CHUNK]:
            reverted = register_undo.revert(batch, change)
            state.changes += reverted
            state.changes_kept += not reverted
            state.last_change = change.pk
    return len(due) > CHANGES_CHUNK
