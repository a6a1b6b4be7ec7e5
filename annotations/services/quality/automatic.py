"""Accepting the surest suggestions without review, at a precision that a lead chooses."""

import uuid
from dataclasses import dataclass, replace
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, F, IntegerField, Min, Q, QuerySet, Sum
from django.db.models.functions import Cast, Coalesce

from annotations.models import (
    Batch,
    DocumentVersion,
    Job,
    Mention,
    Origin,
    Project,
    Role,
    State,
    Status,
)
from annotations.services.accounts import access
from annotations.services.history import history
from annotations.services.jobs import jobs, kinds
from annotations.services.register import duplicates, register
from annotations.services.suggestions import freshness, suggestions
from linking import records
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
    incomplete: bool = False
    """Workers are still scoring names, which are left out, or accepting links."""

    @property
    def precision(self) -> float | None:
        return 1 - self.expected_errors / self.links if self.links else None


def _eligible(project: Project, detected: bool) -> QuerySet[Any]:
    """Untouched mentions with a current suggestion, each with the `chance` that it is right.

    Only a person adds to an edition's own register, so there the item must have one entry.
    """
    found = project.mentions.filter(freshness.CURRENT, state=State.OPEN, decision=None)
    items = Q(suggested__startswith="Q")
    if project.entities.exclude(source="").exists():
        entries = project.entities.exclude(qid="").values("qid").annotate(n=Count("*"))
        items = Q(suggested__in=entries.filter(n=1).values("qid"))
    found = found.filter(items | Q(suggested__startswith="E"))
    found = found.exclude(pk__in=_unannotated(project))
    if detected:
        return found.annotate(chance=F("probability") * Coalesce("name_probability", 1.0))
    return found.exclude(origin=Origin.DETECTOR).annotate(chance=F("probability"))


def _without_twins(project: Project, eligible: QuerySet[Any]) -> QuerySet[Any]:
    """Leave to a person the items that could be an entry which has no QID yet."""
    if not project.entities.unidentified().exists():
        return eligible
    new = eligible.filter(suggested__startswith="Q", probability__gt=FLOOR)
    new = new.exclude(suggested__in=project.entities.values("qid"))
    qids = new.values_list("suggested", flat=True).distinct()
    return eligible.exclude(
        suggested__in=[q for q in qids if duplicates.entries_for_item(project, q)]
    )


def _unannotated(project: Project) -> list[int]:
    """The open mentions in the parts of the text that the encoding profile leaves out."""
    partial = project.documents.exclude(current=None).exclude(current__unannotated=[])
    rows = DocumentVersion.objects.filter(pk__in=partial.values("current"))
    versions = {version.document_id: version for version in rows.only("document", "unannotated")}
    if not versions:
        return []
    names = project.mentions.filter(state=State.OPEN, document__in=partial)
    return [
        pk
        for pk, document, start, end in names.values_list("pk", "document", "start", "end")
        if document in versions and not versions[document].is_annotated(start, end)
    ]


def running(project: Project) -> bool:
    return project.jobs.filter(kind=kinds.AutoAccept.name, finished_at=None).exists()


def plan(project: Project, target: float, detected: bool = False) -> Plan:
    if not LOWEST_TARGET <= round(target, 6) <= HIGHEST_TARGET:
        raise DelicateError(f"The target is from {LOWEST_TARGET:.0%} to {HIGHEST_TARGET:.1%}.")
    best = Plan(target, incomplete=running(project) or freshness.is_behind(project))
    eligible = _without_twins(project, _eligible(project, detected))
    # A new model makes every suggestion stale, so those that are current agree on this.
    if any(eligible.values_list("suggestion__provisional", flat=True)[:1]):
        return replace(best, provisional=True)
    bins = eligible.values(bin=Cast(F("chance") * BINS, IntegerField())).annotate(
        links=Count("pk"), right=Sum("chance"), lowest=Min("chance")
    )
    for row in bins.order_by("-bin"):
        links = best.links + row["links"]
        errors = best.expected_errors + row["links"] - row["right"]
        if errors > (1 - target) * links or row["lowest"] <= FLOOR:
            break
        best = replace(best, links=links, expected_errors=errors, threshold=row["lowest"])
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
        if running(project):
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
    sure = _eligible(project, given.detected).filter(chance__gte=given.threshold)
    waiting = sure.filter(pk__gt=job.result.get("after", 0)).order_by("pk")
    pks = list(waiting.values_list("pk", flat=True)[:CHUNK])
    chunk = _without_twins(project, sure.filter(pk__in=pks))
    with project.locked():
        batch = project.batches.filter(token=given.token).first()
        if batch and batch.decisions.filter(undone=True).exists():
            return None  # Someone is undoing this run.
        done = batch.decisions.count() if batch else 0
        mentions = list(chunk[: given.links - done])
        if batch:
            done += _accept(batch, mentions, given.threshold)
        else:
            with history.action(
                project, job.user, Batch.Kind.AUTOMATIC, given.note, given.token
            ) as batch:
                done += _accept(batch, mentions, given.threshold)
    job.result = {"after": max(pks, default=0), "accepted": done}
    progress("Accepting links", done, given.links)
    if len(pks) == CHUNK and done < given.links:
        return jobs.Again()
    jobs.enqueue(kinds.Suggest(), project)
    return None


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
        if key not in entries and not records.is_qid(key):
            continue
        if key not in entries:
            entries[key] = register.entry_for(batch, key, best.label, mention.type)
        if entries[key].source or not entries[key].qid_deleted:
            shown = [[key, round(best.probability, 3)]]
            rows.append(
                history.decision(mention, State.LINKED, Status.AUTOMATIC, entries[key], shown=shown)
            )
    return len(history.record(batch, rows))
