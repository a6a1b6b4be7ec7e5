"""Blind second opinions on a random sample of decisions, and a lead's rulings on them."""

import random
from collections import defaultdict
from dataclasses import dataclass, replace

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from annotations.models import (
    Decision,
    Entity,
    EntityChange,
    Opinion,
    Project,
    Role,
    Sample,
    State,
    Status,
)
from annotations.models.mentions import UNDECIDED
from annotations.services.accounts import access, members
from annotations.services.knowledge.base import knowledge_base
from annotations.services.quality import estimates
from annotations.services.register import entities, search
from annotations.services.review import decisions
from annotations.services.suggestions.suggestions import Candidate
from linking import records
from linking.errors import DelicateError

MIN_SIZE, MAX_SIZE = 1, 2000
CHOICES = 9
ANSWERS = [state for state in State if state not in UNDECIDED]


def draw(user: User | None, project: Project, size: int) -> Sample:
    """Sample the validated mentions that have not been sampled before."""
    access.require(user, project, Role.LEAD)
    if not MIN_SIZE <= size <= MAX_SIZE:
        raise DelicateError(f"A sample holds from {MIN_SIZE} to {MAX_SIZE:,} mentions.")
    validated = project.mentions.filter(status=Status.VALIDATED)
    fresh = validated.exclude(pk__in=of_project(project).values("first__mention"))
    population = list(fresh.values_list("decision", flat=True))
    if not population:
        raise DelicateError("No validated mention is left to sample.")
    with transaction.atomic():
        sample = project.samples.create(kind=Sample.Kind.DOUBLE, population=len(population))
        drawn = random.sample(population, min(size, len(population)))
        Opinion.objects.bulk_create(Opinion(sample=sample, first_id=pk) for pk in drawn)
    return sample


def of_project(project: Project) -> QuerySet[Opinion]:
    """All of the project's opinions. They reveal the first answer, so show them only to leads.

    One whose first answer has been undone is left out, until that answer is restored.
    """
    standing = Opinion.objects.filter(sample__project=project, first__undone=False)
    return standing.exclude(first__source__undone=True).order_by("pk")


def waiting_for(user: User, project: Project) -> QuerySet[Opinion]:
    """The opinions that this person may give: those on mentions that they never decided."""
    # Every page asks, and the query below takes milliseconds to build.
    if not Opinion.objects.filter(sample__project=project, state="").exists():
        return Opinion.objects.none()
    theirs = Decision.objects.filter(mention=OuterRef("first__mention"), batch__user=user)
    involved = Exists(theirs.exclude(status__in=[Status.IMPORTED, Status.AUTOMATIC]))
    may_edit = Exists(members.editors(project).filter(pk=user.pk))
    wanted = (
        of_project(project).filter(may_edit, ~involved, state="").exclude(sample__declined=user)
    )
    return wanted.filter(first__mention__vanished=False).exclude(
        first__mention__state__in=UNDECIDED
    )


def withdraw_waiting(user: User | None, project: Project) -> int:
    """End the samples: drop the opinions that nobody has given yet. Returns how many."""
    access.require(user, project, Role.LEAD)
    with project.locked():
        return Opinion.objects.filter(sample__project=project, state="").delete()[0]


def choices(project: Project, opinion: Opinion, query: str = "") -> list[Candidate]:
    """The candidates shown before the first answer, or search hits, in alphabetical order.

    Current suggestions would give the first answer away, since they have learnt from it.
    """
    mention = opinion.first.mention
    reviews = mention.decisions.exclude(status=Status.AUTOMATIC).order_by("pk")
    offered: list = next(filter(None, reviews.values_list("shown", flat=True)), [])
    keys = [key for key, _ in offered[:CHOICES]]
    if query or not keys:
        words = query or mention.surface[: search.MAX_QUERY]
        keys = [hit.id for hit in search.search(project, words, limit=CHOICES).hits]
    qids = [key for key in keys if records.is_qid(key)]
    found = {qid: records.Entity(qid, qid) for qid in qids}
    entries = project.entities.by_key(keys)
    found |= {key: entry.record() for key, entry in entries.items()}
    # Prefer Wikidata's wording: the register's would show which item the first editor took.
    found |= knowledge_base().get(qids)
    distinct = {item.id: Candidate.of(item) for item in found.values()}
    # The edition's own entries stand for their item. Their ids tell namesakes apart.
    named = Q(pk__in=[entry.pk for entry in entries.values()]) | Q(qid__in=list(distinct))
    for entry in project.entities.living().filter(named).exclude(source=""):
        distinct.pop(entry.qid, None)
        described = " · ".join(filter(None, [entry.own_id, entry.description]))
        distinct[entry.key] = replace(Candidate.of(entry.record()), description=described)
    return sorted(distinct.values(), key=lambda c: (c.label.casefold(), c.description, c.id))


def give(user: User, project: Project, pk: int, state: str, key: str = "") -> None:
    """Record a second opinion. A link names a candidate's key or any QID."""
    access.require(user, project, Role.EDITOR)
    if state not in ANSWERS:
        raise DelicateError(f"“{state}” is not an answer.")
    with project.locked():
        opinion = waiting_for(user, project).filter(pk=pk).first()
        if opinion is None:
            raise DelicateError("This mention has a second opinion, or is not yours to review.")
        opinion.first_answer = _comparable(opinion.first, state)
        opinion.username, opinion.state, opinion.second_answer = user.get_username(), state, state
        if state == State.LINKED:
            opinion.second_answer, opinion.label, opinion.entity = _named(project, key)
        opinion.save()


def _comparable(first: Decision, second_state: str) -> str:
    """The first answer as a key or a state.

    A second opinion cannot make an entry. So "not in Wikidata" agrees with one that the first
    editor made for want of any candidate.
    """
    if first.entity is None:
        return first.state
    entry, given = first.entity.surviving(), first.source or first
    made = given.batch.entity_changes.filter(kind=EntityChange.Kind.CREATE, entity=entry)
    return State.NIL if second_state == State.NIL and not entry.qid and made.exists() else entry.key


def _named(project: Project, key: str) -> tuple[str, str, Entity | None]:
    """Resolve a second opinion to its key, label and entry, without making an entry."""
    entry = entities.prospective(project, key)
    sharing = project.entities.living().filter(qid=entry.qid)
    if records.parse_qid(key) and sharing.count() > 1:
        raise DelicateError(f"Several entries have {entry.qid}. Choose one of them.")
    return entry.key, entry.label, entry if entry.pk else None


def disagreements(project: Project) -> QuerySet[Opinion]:
    return of_project(project).exclude(first_answer=F("second_answer"))


def unsettled(project: Project) -> QuerySet[Opinion]:
    """The disagreements that have no ruling, or whose ruling has been undone."""
    return disagreements(project).filter(Q(ruling="") | Q(verdict__undone=True))


def rule(user: User | None, project: Project, pk: int, ruling: str, revision: int) -> None:
    """Settle a disagreement. `revision` is that of the mention as the lead saw it.

    Every ruling is a decision of the lead's own, so it outlasts an undo of either editor's work.
    """
    access.require(user, project, Role.LEAD)
    if ruling not in Opinion.Ruling.values:
        raise DelicateError(f"“{ruling}” is not a ruling: choose first, second or neither.")
    with project.locked():
        opinion = unsettled(project).filter(pk=pk).first()
        if opinion is None:
            raise DelicateError("There is no such open disagreement.")
        mention = opinion.first.mention
        opinion.verdict = None
        if not mention.vanished:
            answer = _ruled_answer(opinion, ruling)
            outcome = decisions.decide(user, project, {mention.pk: revision}, answer)
            if outcome.conflicts:
                raise DelicateError("Someone has just changed this mention. Look at it again.")
            opinion.verdict = outcome.changed[0].decision
        opinion.ruling, opinion.judge = ruling, user.get_username() if user else ""
        opinion.save(update_fields=["ruling", "judge", "verdict"])


def _ruled_answer(opinion: Opinion, ruling: str) -> decisions.Answer:
    comment = "Adjudicated after a double review."
    if ruling == Opinion.Ruling.NEITHER:
        return decisions.Answer(State.OPEN, comment=comment)
    side = opinion.first if ruling == Opinion.Ruling.FIRST else opinion
    if side.entity:
        return decisions.Answer(side.state, f"E{side.entity.surviving().pk}", comment=comment)
    key = opinion.second_answer if side.state == State.LINKED else ""
    return decisions.Answer(side.state, key, comment=comment)


@dataclass(frozen=True)
class Agreement:
    """`editor` gave the first answers; it is empty in the figures for everyone."""

    editor: str
    pairs: int
    observed: estimates.Estimate | None
    kappa: float | None


def agreement(project: Project) -> list[Agreement]:
    """The figures for everyone, then for each first editor. Empty before the first opinion."""
    given = of_project(project).exclude(state="")
    groups = defaultdict(list)
    for name, *pair in given.values_list("first__author", "first_answer", "second_answer"):
        for group in {"", name}:
            groups[group].append((pair[0], pair[1]))
    return [
        Agreement(
            name,
            len(pairs),
            estimates.proportion([(a == b, 1) for a, b in pairs]),
            estimates.kappa(pairs),
        )
        for name, pairs in sorted(groups.items())
    ]
