"""Accepting the surest suggestions without review, at a precision that a lead chooses."""

import uuid
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Count, F, IntegerField, Min, QuerySet, Sum
from django.db.models.functions import Cast

from annotations.models import Batch, Job, Mention, Origin, Project, Role, State, Status
from annotations.services.accounts import access
from annotations.services.history import history
from annotations.services.jobs import jobs, kinds
from annotations.services.register import register
from annotations.services.suggestions import freshness, suggestions
from linking.errors import DelicateError
from linking.progress import Progress

CHUNK = 500
LOWEST_TARGET, HIGHEST_TARGET = 0.8, 0.999
# However good the average, no link is accepted that is as likely wrong as right.
FLOOR = 0.5
BINS = 2000
PROVISIONAL = (
    "The probabilities are provisional: they were not measured on this project, so the errors "
    "cannot be estimated. Review some more and retrain first."
)


@dataclass(frozen=True)
class Plan:
    """The most links whose mean probability reaches the target. `threshold` is the lowest."""

    target: float
    links: int = 0
    expected_errors: float = 0
    threshold: float = 1
    provisional: bool = False

    @property
    def precision(self) -> float | None:
        return 1 - self.expected_errors / self.links if self.links else None


def _eligible(project: Project, detected: bool) -> QuerySet[Mention]:
    """Undecided mentions whose current suggestion is a Wikidata item."""
    found = project.mentions.filter(
        freshness.CURRENT, state=State.OPEN, decision=None, suggested__startswith="Q"
    )
    # A probability says which entity a name is, not whether the detector found a name.
    return found if detected else found.exclude(origin=Origin.DETECTOR)


def plan(project: Project, target: float, detected: bool = False) -> Plan:
    if not LOWEST_TARGET <= round(target, 6) <= HIGHEST_TARGET:
        raise DelicateError(f"The target is from {LOWEST_TARGET:.0%} to {HIGHEST_TARGET:.1%}.")
    eligible = _eligible(project, detected)
    # A new model makes every suggestion stale, so those that are current agree on this.
    if any(eligible.values_list("suggestion__provisional", flat=True)[:1]):
        return Plan(target, provisional=True)
    bins = eligible.values(bin=Cast(F("probability") * BINS, IntegerField())).annotate(
        links=Count("pk"), right=Sum("probability"), lowest=Min("probability")
    )
    best = Plan(target)
    for row in bins.order_by("-bin"):
        links = best.links + row["links"]
        errors = best.expected_errors + row["links"] - row["right"]
        if errors > (1 - target) * links or row["lowest"] <= FLOOR:
            break
        best = Plan(target, links, errors, row["lowest"])
    return best


def start(
    user: User | None,
    project: Project,
    target: float,
    detected: bool = False,
    at_most: int | None = None,
) -> Job:
    """Queue a run, which is one batch. `at_most` is the number of links that the lead was shown."""
    access.require(user, project, Role.LEAD)
    chosen = plan(project, target, detected)
    if chosen.provisional:
        raise DelicateError(PROVISIONAL)
    if not chosen.links:
        raise DelicateError("No suggestion is sure enough for that precision.")
    if at_most is not None and chosen.links > at_most:
        raise DelicateError("The suggestions have changed. Look at the expected errors again.")
    with project.locked():
        if project.jobs.filter(kind=kinds.AutoAccept.name, finished_at=None).exists():
            raise DelicateError("Links are being accepted automatically already.")
        return jobs.enqueue(
            kinds.AutoAccept(
                token=uuid.uuid4().hex,
                note=f"Target {100 * target:g}%; {chosen.expected_errors:,.1f} errors expected.",
                detected=detected,
                threshold=chosen.threshold,
                links=chosen.links,
            ),
            project,
            user,
        )


@jobs.handles(kinds.AutoAccept)
def run_job(job: Job, given: kinds.AutoAccept, progress: Progress) -> jobs.Again | None:
    project = job.project
    assert project
    sure = _eligible(project, given.detected).filter(probability__gte=given.threshold)
    waiting = sure.filter(pk__gt=job.result.get("after", 0)).order_by("pk")
    pks = list(waiting.values_list("pk", flat=True)[:CHUNK])
    with project.locked():
        batch = project.batches.filter(token=given.token).first()
        if batch and batch.decisions.filter(undone=True).exists():
            return None  # Someone is undoing this run.
        done = batch.decisions.count() if batch else 0
        mentions = list(sure.filter(pk__in=pks)[: given.links - done])
        if batch:
            done += _accept(batch, mentions, given.threshold)
        else:
            with history.action(
                project, job.user, Batch.Kind.AUTOMATIC, given.note, given.token
            ) as batch:
                done += _accept(batch, mentions, given.threshold)
    job.result = {"after": max(pks, default=0), "accepted": done}
    progress("Accepting links", done, given.links)
    return jobs.Again() if len(pks) == CHUNK and done < given.links else None


def _accept(batch: Batch, mentions: list[Mention], threshold: float) -> int:
    """Link those whose suggestion still stands, given the decisions made since it was scored."""
    project = batch.project
    offers = suggestions.offers(project, mentions)
    entries = project.entities.by_key({mention.suggested for mention in mentions})
    rows = []
    for mention in mentions:
        offer, key = offers[mention.pk], mention.suggested
        best = offer.best
        if offer.provisional or not best or best.id != key or best.probability < threshold - 1e-3:
            continue
        if key not in entries:
            entries[key] = register.entry_for(batch, key, best.label, mention.type)
        if entries[key].qid and not entries[key].qid_deleted:
            shown = [[key, round(best.probability, 3)]]
            rows.append(
                history.decision(mention, State.LINKED, Status.AUTOMATIC, entries[key], shown=shown)
            )
    return len(history.record(batch, rows))
