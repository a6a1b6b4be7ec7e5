"""Suggestions as editors see them: the model's word, brought up to date without a worker.

A worker re-scores a name soon after it has been decided. Until then the decisions that the model
has not seen are mixed in here, so that the next identical name profits at once.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import Max, Min, Subquery

from annotations.models import (
    Decision,
    Document,
    Entity,
    Mention,
    Project,
    State,
    Status,
    Suggestion,
)
from linking import records
from linking.candidates.catalogue import EntityProfile
from linking.candidates.headings import expanded
from linking.candidates.history import outdated_by

# The model's opinion counts for this many fresh decisions on the same name.
MODEL_WEIGHT = 0.5


@dataclass(frozen=True)
class Candidate:
    id: str
    label: str
    description: str = ""
    types: Sequence[str] = ()
    date: str | None = None
    end_date: str | None = None
    probability: float = 0.0
    reasons: Sequence[str] = ()
    features: dict[str, float] = field(default_factory=dict)
    item: str = ""
    """The QID of an entry that is known by a key of its own."""

    @property
    def qid(self) -> str:
        return self.id if records.is_qid(self.id) else self.item

    @classmethod
    def of(cls, item: records.Entity, **more: Any) -> "Candidate":
        return cls(
            item.id,
            item.label,
            item.description,
            item.types,
            item.date,
            item.end_date,
            item=item.qid,
            **more,
        )


@dataclass(frozen=True)
class Offer:
    """Candidates, best first. Their probabilities and `none` sum to 1."""

    candidates: list[Candidate]
    none: float
    provisional: bool
    scored: bool

    @property
    def best(self) -> Candidate | None:
        return self.candidates[0] if self.candidates else None


def offers(
    project: Project,
    mentions: Sequence[Mention],
    stored: dict[int, Suggestion] | None = None,
) -> dict[int, Offer]:
    """The present offer for each mention, by its pk, in a fixed number of queries."""
    stored = stored or Suggestion.objects.in_bulk([mention.pk for mention in mentions])
    seen = {m.pk: stored[m.pk].batch if m.pk in stored else 0 for m in mentions}
    fresh = _fresh_answers(project, {m.key for m in mentions}, min(seen.values(), default=0))
    keys = {c["id"] for suggestion in stored.values() for c in suggestion.candidates}
    keys = {key for key in keys if not records.is_qid(key)}
    keys |= {answer.key for answers in fresh.values() for answer in answers}
    register = project.entities.by_key(keys)
    documents = {mention.document_id for mention in mentions if fresh[mention.key]}
    years = dict(Document.objects.filter(pk__in=documents).values_list("pk", "year"))
    profiles = {
        key: EntityProfile.of(expanded(register[key].record()), named=False)
        for key in {answer.key for answers in fresh.values() for answer in answers}
        & register.keys()
    }
    found = {}
    for mention in mentions:
        later = [answer for answer in fresh[mention.key] if answer.batch > seen[mention.pk]]
        votes = _votes(mention, later, years.get(mention.document_id), profiles)
        found[mention.pk] = _mix(stored.get(mention.pk), votes, register, mention.rejected)
    return found


class _Answer(NamedTuple):
    batch: int
    type: str
    years: tuple[int | None, int | None]
    """Those of the earliest and the latest document in which it was given."""
    key: str


def _votes(
    mention: Mention, answers: list[_Answer], year: int | None, profiles: dict[str, EntityProfile]
) -> Counter[str]:
    """One for each action that answered the name under its type, unless the date is against it."""

    def holds(answer: _Answer) -> bool:
        if answer.type and mention.type and answer.type != mention.type:
            return False
        if year is None or year in answer.years or answer.key not in profiles:
            return True
        return not all(outdated_by(year, then, profiles[answer.key]) for then in answer.years)

    actions = {(answer.batch, answer.type, answer.key) for answer in answers if holds(answer)}
    return Counter(key for _, _, key in actions)


def _fresh_answers(project: Project, names: set[str], after: int) -> dict[str, list[_Answer]]:
    """For each name, the answers of the actions after a batch that still hold."""
    # Naming the first such decision lets an index pass over a frequent name's older ones.
    following = project.batches.filter(pk__gt=after, decisions__isnull=False).order_by("pk")
    first = Decision.objects.filter(batch=Subquery(following.values("pk")[:1])).order_by("pk")
    rows = (
        project.mentions.filter(key__in=names, decision__gte=Subquery(first.values("pk")[:1]))
        .filter(status__in=[Status.VALIDATED, Status.IMPORTED])
        .values_list(
            "key",
            "decision__batch",
            "type",
            "state",
            "entity",
            "entity__qid",
            "entity__source",
        )
        .annotate(Min("document__year"), Max("document__year"))
    )
    answers = defaultdict(list)
    for name, batch, type, state, entry, qid, source, first_year, last_year in rows:
        if state in (State.LINKED, State.NIL):
            key = Entity.key_of(entry, qid, source) if entry else records.NIL
            answers[name].append(_Answer(batch, type, (first_year, last_year), key))
    return answers


def _mix(
    stored: Suggestion | None, votes: Counter[str], register: dict[str, Entity], rejected: list[str]
) -> Offer:
    weights: dict[str, float] = defaultdict(float)
    rows: dict[str, dict[str, Any]] = {}
    for row in stored.candidates if stored else ():
        weight = MODEL_WEIGHT * row["probability"]
        if not records.is_qid(row["id"]):
            if row["id"] not in register:
                continue  # The entry's creation has been undone.
            row = _row(register[row["id"]]) | {"reasons": row["reasons"]}
        rows.setdefault(row["id"], row)
        weights[row["id"]] += weight
    none = MODEL_WEIGHT * (stored.none if stored else 1) + votes.pop(records.NIL, 0)
    for key, count in votes.items():
        row = rows.get(key) or _row(register[key])
        rows[key] = row | {"reasons": ["just chosen for this name", *row["reasons"]]}
        weights[key] += count
    kept = sorted(weights.keys() - set(rejected), key=lambda key: (-weights[key], key))
    total = none + sum(weights[key] for key in kept)
    for key in kept:
        rows[key] = rows[key] | {"probability": weights[key] / (total or 1)}
    return Offer(
        [Candidate(**rows[key]) for key in kept],
        none / total if total else 1.0,
        provisional=stored.provisional if stored else True,
        scored=stored is not None,
    )


def _row(entry: Entity) -> dict[str, Any]:
    """An entry as it is now, with any dates that its heading gives."""
    return vars(Candidate.of(expanded(entry.record()))) | {"label": entry.label}


def summarise(mention: Mention, offer: Offer) -> None:
    """Set the fields by which mentions are grouped and sorted."""
    mention.suggested = offer.best.id if offer.best else records.NIL
    mention.probability = offer.best.probability if offer.best else 0.0
