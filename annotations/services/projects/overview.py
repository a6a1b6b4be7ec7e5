"""Where a project stands, and what the workers are doing for it."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Max, Q, Sum
from django.utils import timezone

from annotations.models import Job, Project, State
from annotations.models.mentions import UNDECIDED
from annotations.services.documents.documents import COMPLETE
from annotations.services.jobs import kinds
from annotations.services.jobs.kinds import KINDS
from annotations.services.projects import health
from annotations.services.suggestions import freshness

SHOW_FAILURES_FOR = timedelta(days=1)
# Re-scoring follows every decision. It is shown only when it has more than this to do.
WORTH_SHOWING = 100


@dataclass(frozen=True)
class Progress:
    documents: int
    complete: int
    entities: int
    states: Counter[str]

    @property
    def mentions(self) -> int:
        return self.states.total() - self.states[State.NOT_NAME]

    @property
    def undecided(self) -> int:
        return sum(self.states[state] for state in UNDECIDED)

    @property
    def decided(self) -> int:
        return self.mentions - self.undecided


def progress(project: Project) -> Progress:
    return Progress(
        **project.documents.aggregate(documents=Count("pk"), complete=Count("pk", filter=COMPLETE)),
        entities=project.entities.living().count(),
        states=Counter(dict(project.mentions.values_list("state").annotate(Count("pk")))),
    )


@dataclass(frozen=True)
class Activity:
    running: list[dict[str, object]]
    failures: list[dict[str, object]]
    stalled: bool
    """There is work, and no worker to do it."""


def activity(project: Project) -> Activity:
    """Unfinished jobs by kind, and the kinds whose last job failed."""
    ours = Job.objects.filter(Q(project=project) | Q(project=None, kind=kinds.Vectors.name))
    recent = ours.filter(finished_at__gt=timezone.now() - SHOW_FAILURES_FOR)
    last = recent.values("kind").annotate(last=Max("pk")).values("last")
    failed = Job.objects.filter(pk__in=last, status=Job.Status.FAILED).defer("result")
    unfinished = ours.filter(status__in=[Job.Status.QUEUED, Job.Status.RUNNING])
    rows = list(
        unfinished.values("kind", "queue")
        .annotate(done=Sum("done"), total=Sum("total"), stage=Max("stage"))
        .order_by("kind")
    )
    running = [
        dict(row, label=KINDS[row["kind"]].label) for row in rows if _shown(project, row["kind"])
    ]
    return Activity(
        running=running,
        failures=[
            {"id": job.pk, "label": KINDS[job.kind].label, "error": job.error, "user": job.user_id}
            for job in failed
        ],
        stalled=bool(health.unserved(health.alive()) & {row["queue"] for row in rows}),
    )


def ended_since(project: Project, moment: datetime | None) -> bool:
    """Whether a job has ended that a page drawn at that moment would not know of."""
    routine = [name for name, kind in KINDS.items() if kind.routine]
    ended = project.jobs.exclude(kind__in=routine)
    return moment is not None and ended.filter(finished_at__gt=moment).exists()


def _shown(project: Project, kind: str) -> bool:
    if kind not in (kinds.Suggest.name, kinds.Score.name):
        return kind != kinds.Search.name
    waiting = project.mentions.filter(state=State.OPEN)
    return (
        waiting.filter(suggested="").exists()
        or waiting.filter(freshness.STALE)[WORTH_SHOWING:].exists()
    )
