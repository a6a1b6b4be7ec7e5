"""Choosing a part of the history, to read it or to undo it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime, time
from typing import Any

from django.contrib.auth.models import User
from django.db.models import BigIntegerField, Count, Min, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotations.models import Batch, Decision, EntityChange, Job, Project
from annotations.services.history import entry_changes, history, undo
from annotations.services.jobs import jobs, kinds
from annotations.services.suggestions import corpus
from linking.errors import DelicateError
from linking.progress import Progress

# An undo holds the project's lock for this many mentions, or changes to the register, at a time.
CHUNK = 1000
CHANGES_CHUNK = 100
NOT_BY_HAND = (Batch.Kind.IMPORT, Batch.Kind.AUTOMATIC, Batch.Kind.UNDO)


@dataclass(frozen=True)
class Selection:
    """All that is given must hold. The numbers are pks.

    The period includes both of its ends, each a whole day or a `datetime`.
    """

    person: str = ""
    since: date | None = None
    until: date | None = None
    kind: str = ""
    document: int | None = None
    mention: int | None = None
    entity: int | None = None
    batch: int | None = None
    decision: int | None = None
    # This batch and all later ones.
    from_batch: int | None = None
    # Nothing after this batch: what was previewed is what is undone.
    up_to: int | None = None

    def batch_filter(self, prefix: str = "") -> Q:
        tests: dict[str, Any] = {
            "username": self.person,
            "kind": self.kind,
            "created_at__gte": _instant(self.since, time.min),
            "created_at__lte": _instant(self.until, time.max),
            "id__gte": self.from_batch,
            "id__lte": self.up_to,
        }
        if self.batch is not None:
            parts = Batch.objects.filter(part_of=self.batch).values_list("pk", flat=True)
            tests["id__in"] = [self.batch, *parts]
        return _all_of(tests, prefix)

    def decision_filter(self) -> Q:
        tests = {"mention__document": self.document, "mention": self.mention, "pk": self.decision}
        return _all_of(tests | {"entity": self.entity})

    def change_filter(self) -> Q:
        if self.document or self.mention or self.decision:
            return Q(pk__in=[])
        return Q(entity=self.entity) | Q(target=self.entity) if self.entity else Q()


def parse_moment(text: str) -> date:
    """A day or a time, in ISO 8601. Raises ValueError."""
    return datetime.fromisoformat(text) if len(text) > 10 else date.fromisoformat(text)


def _instant(moment: date | None, clock: time) -> datetime | None:
    if moment is None:
        return None
    at = moment if isinstance(moment, datetime) else datetime.combine(moment, clock)
    # The calendar's first and last days have no counterpart in some time zones.
    if not 1970 <= at.year < 9999:
        at = datetime(min(max(at.year, 1970), 9998), 1, 1)
    return at if at.tzinfo else timezone.make_aware(at)


def _all_of(tests: dict[str, Any], prefix: str = "") -> Q:
    return Q(**{prefix + name: value for name, value in tests.items() if value not in (None, "")})


def decisions(project: Project, chosen: Selection) -> QuerySet[Decision]:
    rows = Decision.objects.filter(chosen.batch_filter("batch__"), batch__project=project)
    return rows.filter(chosen.decision_filter())


def changes(project: Project, chosen: Selection) -> QuerySet[EntityChange]:
    rows = EntityChange.objects.filter(chosen.batch_filter("batch__"), batch__project=project)
    return rows.filter(chosen.change_filter())


def batches(project: Project, chosen: Selection, hidden: Collection[int] = ()) -> QuerySet[Batch]:
    """The actions that hold something of the selection, newest first."""
    found = project.batches.filter(chosen.batch_filter()).order_by("-pk")
    if narrower := chosen.decision_filter():
        deciding = Decision.objects.filter(narrower).exclude(mention__in=hidden).values("batch")
        changing = EntityChange.objects.filter(chosen.change_filter()).values("batch")
        return found.filter(pk__in=deciding.union(changing))
    return found.filter(part_of=None)


@dataclass
class ActionSummary:
    """An action in brief: how much of it is selected, and its first decision and change."""

    batch: Batch
    decisions: int
    changes: int
    first_decision: Decision | None
    first_change: EntityChange | None
    undone: bool


def summaries(
    chosen: Selection, shown: list[Batch], hidden: Collection[int] = ()
) -> list[ActionSummary]:
    """A `hidden` mention is counted, and never the example."""
    parts = Batch.objects.filter(part_of__in=shown).values_list("pk", "part_of")
    whole = {batch.pk: batch.pk for batch in shown} | dict(parts)
    decided = Decision.objects.filter(chosen.decision_filter())
    changed = EntityChange.objects.filter(chosen.change_filter())
    made = _totals(decided.select_related("mention", "entity"), whole, ~Q(mention__in=hidden))
    edits = _totals(changed.select_related("entity", "target"), whole, Q())
    return [
        ActionSummary(batch, a.count, b.count, a.first, b.first, not (a.standing or b.standing))
        for batch, a, b in ((batch, made[batch.pk], edits[batch.pk]) for batch in shown)
    ]


@dataclass
class _Total:
    count: int = 0
    standing: int = 0
    first: Any = None


def _totals(rows: QuerySet[Any], whole: Mapping[int, Any], visible: Q) -> dict[int, _Total]:
    """Count the rows of each action. `whole` maps every step of an action to its first."""
    figures = (
        rows.filter(batch__in=whole)
        .values_list("batch")
        .order_by("batch")
        .annotate(
            count=Count("pk"),
            standing=Count("pk", filter=Q(undone=False)),
            first=Min("pk", filter=visible),
        )
    )
    firsts = rows.in_bulk([first or 0 for *_, first in figures])
    totals: dict[int, _Total] = defaultdict(_Total)
    for batch, count, standing, first in figures:
        total = totals[whole[batch]]
        total.count, total.standing = total.count + count, total.standing + standing
        total.first = total.first or firsts.get(first)
    return totals


def _undoable(
    project: Project, chosen: Selection
) -> tuple[QuerySet[Decision], QuerySet[EntityChange]]:
    """A period's work leaves out imports, automatic runs and undos, unless `kind` names them."""
    if not (chosen.person or chosen.since or chosen.from_batch or chosen.batch or chosen.decision):
        raise DelicateError("Choose what to undo: a decision, an action, a person or a moment.")
    work = Q(undone=False)
    if not (chosen.batch or chosen.decision or chosen.kind):
        work &= ~Q(batch__kind__in=NOT_BY_HAND)
    return decisions(project, chosen).filter(work), changes(project, chosen).filter(work)


def require_right(user: User | None, project: Project, chosen: Selection) -> None:
    undo.require_right(user, project, *_undoable(project, chosen))


@dataclass(frozen=True)
class Preview:
    """`reverting` mentions would change; `superseded` ones have been decided again, and stay."""

    reverting: int
    superseded: int
    changes: int


def preview(user: User | None, project: Project, chosen: Selection) -> Preview:
    require_right(user, project, chosen)
    rows, edits = _undoable(project, chosen)
    original = Coalesce("undoes", "pk", output_field=BigIntegerField())
    latest = (
        Q(mention__decision=None)
        | Q(mention__decision__lte=original)
        | Q(mention__decision__source=original)
    )
    counts = rows.aggregate(
        mentions=Count("mention", distinct=True),
        reverting=Count("mention", distinct=True, filter=latest),
    )
    return Preview(counts["reverting"], counts["mentions"] - counts["reverting"], edits.count())


def affected_mentions(project: Project, chosen: Selection) -> QuerySet[Decision, int]:
    """The pks of the mentions whose decisions an undo would take back or restore."""
    rows, _ = _undoable(project, chosen)
    return rows.order_by("mention").values_list("mention", flat=True).distinct()


def effects(project: Project, chosen: Selection, mentions: Collection[int]) -> list[undo.Effect]:
    """What an undo would do to these of the affected mentions."""
    rows, _ = _undoable(project, chosen)
    return undo.plan(rows.filter(mention__in=mentions))


def affected_changes(project: Project, chosen: Selection) -> QuerySet[EntityChange]:
    return undo.in_order(_undoable(project, chosen)[1])


@dataclass
class UndoProgress:
    """How far an undo has come. With a job, a worker does the rest."""

    reverted: int = 0
    superseded: int = 0
    changes: int = 0
    changes_kept: int = 0
    last_mention: int = 0
    last_change: int | None = None
    batch: int | None = None
    """The undo as an action in the history. None while nothing has been undone."""
    job: Job | None = None


def undo_selection(user: User | None, project: Project, chosen: Selection) -> UndoProgress:
    """Undo decisions and changes to the register. What does not fit in a step goes to a job."""
    require_right(user, project, chosen)
    if chosen.batch and _is_being_made(project, chosen.batch):
        raise DelicateError("That undo is still running. Take it back once it has finished.")
    if chosen.up_to is None:
        chosen = replace(chosen, up_to=corpus.last_batch(project))
    state = UndoProgress()
    if _step(user, project, chosen, state):
        state.job = jobs.enqueue(
            kinds.Undo(chosen=asdict(chosen), state=asdict(state)), project, user
        )
    return state


def _is_being_made(project: Project, batch: int) -> bool:
    running = project.jobs.filter(kind=kinds.Undo.name, finished_at=None)
    return running.filter(arguments__state__batch=batch).exists()


@jobs.handles(kinds.Undo)
def run_job(job: Job, given: kinds.Undo, progress: Progress) -> jobs.Again | None:
    assert job.project
    fields = {name: value for name, value in given.chosen.items() if value not in (None, "")}
    fields |= {name: parse_moment(fields[name]) for name in ("since", "until") if name in fields}
    state = UndoProgress(**job.result or given.state)
    more = _step(job.user, job.project, Selection(**fields), state)
    job.result = asdict(state)
    progress(f"{state.reverted:,} mentions restored", 0, 0)
    return jobs.Again() if more else None


def _step(user: User | None, project: Project, chosen: Selection, state: UndoProgress) -> bool:
    """Undo a chunk: decisions first, then the register, newest first. True if there is more."""
    rows, edits = _undoable(project, chosen)
    waiting = affected_mentions(project, chosen).filter(mention__gt=state.last_mention)
    mentions = list(waiting[: CHUNK + 1])
    # Choosing by pk keeps the search for them outside the lock.
    pks = list(rows.filter(mention__in=mentions[:CHUNK]).values_list("pk", flat=True))
    with history.action(project, user, Batch.Kind.UNDO) as batch:
        Batch.objects.filter(pk=batch.pk).update(part_of=state.batch)
        outcome = undo.reverse(batch, Decision.objects.filter(pk__in=pks, undone=False))
        state.reverted += len(outcome.changed)
        state.superseded += len(outcome.conflicts)
        state.last_mention = max(mentions[:CHUNK], default=state.last_mention)
        more = len(mentions) > CHUNK or _undo_changes(batch, edits, state)
    state.batch = state.batch or batch.pk
    return more


def _undo_changes(batch: Batch, edits: QuerySet[EntityChange], state: UndoProgress) -> bool:
    if state.last_change:
        edits = edits.filter(pk__lt=state.last_change)
    due = list(undo.in_order(edits)[: CHANGES_CHUNK + 1])
    for change in due[:CHANGES_CHUNK]:
        reverted = entry_changes.reverse(batch, change)
        state.changes += reverted
        state.changes_kept += not reverted
        state.last_change = change.pk
    return len(due) > CHANGES_CHUNK
