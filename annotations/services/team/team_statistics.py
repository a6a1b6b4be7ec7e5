"""The team's progress, and each member's review counts by day."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta

from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from annotations.models import Batch, Project, Tally
from annotations.models.mentions import UNDECIDED

DAYS = 30
FIGURES = ("actions", "answers", "offered", "agreed")


@dataclass
class ReviewCounts:
    """Counts of review work, including what was later undone."""

    actions: int = 0
    answers: int = 0
    offered: int = 0
    agreed: int = 0

    def add(self, more: "Tally | ReviewCounts") -> None:
        for name in FIGURES:
            setattr(self, name, getattr(self, name) + getattr(more, name))

    @property
    def acceptance(self) -> float | None:
        """The share of answers that were the first suggestion."""
        return self.agreed / self.offered if self.offered else None

    @property
    def answers_per_action(self) -> float | None:
        return self.answers / self.actions if self.actions else None


@dataclass
class MemberStatistics:
    total: ReviewCounts = field(default_factory=ReviewCounts)
    days: dict[date, ReviewCounts] = field(default_factory=lambda: defaultdict(ReviewCounts))
    documents: int = 0
    waiting: int = 0


@dataclass(frozen=True)
class TeamStatistics:
    """`people` is by username; the empty name holds the unassigned documents."""

    states: dict[str, int]
    days: list[date]
    people: dict[str, MemberStatistics]

    @property
    def waiting(self) -> int:
        return sum(self.states.get(state, 0) for state in UNDECIDED)

    @property
    def settled(self) -> int:
        return sum(self.states.values()) - self.waiting

    @property
    def answers_last_week(self) -> int:
        return sum(p.days[day].answers for p in self.people.values() for day in self.days[-7:])

    @property
    def weeks_left(self) -> float | None:
        return self.waiting / self.answers_last_week if self.answers_last_week else None

    def busiest(self, count: int, others: str) -> dict[str, list[ReviewCounts]]:
        """Daily counts for the `count` most active members, with the rest summed as `others`."""
        done = {n: sum(p.days[day].actions for day in self.days) for n, p in self.people.items()}
        rows: dict[str, list[ReviewCounts]] = defaultdict(
            lambda: [ReviewCounts() for _ in self.days]
        )
        for rank, name in enumerate(sorted(filter(done.get, done), key=lambda n: -done[n])):
            for work, day in zip(rows[name if rank < count else others], self.days, strict=True):
                work.add(self.people[name].days[day])
        return dict(rows)


def measure(project: Project) -> TeamStatistics:
    catch_up(project)
    people: dict[str, MemberStatistics] = defaultdict(MemberStatistics)
    for tally in project.tallies.all():
        people[tally.username].total.add(tally)
        people[tally.username].days[tally.day].add(tally)
    states = dict(project.mentions.values_list("state").annotate(n=Count("*")))
    held = project.documents.values_list("assignee", "assignee__username").annotate(n=Count("*"))
    undecided = project.mentions.filter(state__in=UNDECIDED, document__assignee__isnull=False)
    waiting = dict(undecided.values_list("document__assignee").annotate(n=Count("*")))
    waiting[None] = sum(states.get(state, 0) for state in UNDECIDED) - sum(waiting.values())
    for pk, name, count in held:
        people[name or ""].documents, people[name or ""].waiting = count, waiting.get(pk, 0)
    today = timezone.localdate()
    days = [today - timedelta(days=ago) for ago in reversed(range(DAYS))]
    return TeamStatistics(states, days, dict(people))


def _uncounted(project: Project) -> QuerySet[Batch]:
    counted = project.tallies.aggregate(last=Max("last_batch"))["last"] or 0
    return project.batches.filter(kind=Batch.Kind.REVIEW, pk__gt=counted).exclude(username="")


def catch_up(project: Project) -> None:
    """Count each action once. The history is append-only, so no tally goes out of date."""
    while _uncounted(project).exists():
        with project.locked():
            _count(project, _uncounted(project).order_by("pk").values("pk")[:10_000])


def _count(project: Project, batches: QuerySet) -> None:
    rows = Batch.objects.filter(pk__in=batches).annotate(
        answers=Count("decisions", filter=Q(decisions__source=None) & ~Q(decisions__status="")),
        offered=Count("decisions__agreed"),
        agreed=Count("decisions", filter=Q(decisions__agreed=True)),
    )
    known = {(tally.username, tally.day): tally for tally in project.tallies.all()}
    changed = {}
    zone = timezone.get_current_timezone()
    for pk, name, time, *figures in rows.values_list("pk", "username", "created_at", *FIGURES[1:]):
        key = name, time.astimezone(zone).date()
        if key not in changed:
            changed[key] = known.get(key) or Tally(project=project, username=name, day=key[1])
        tally = changed[key]
        for figure, count in zip(FIGURES, [1, *figures], strict=True):
            setattr(tally, figure, getattr(tally, figure) + count)
        tally.last_batch_id = max(tally.last_batch_id or 0, pk)
    for tally in changed.values():
        tally.save()
