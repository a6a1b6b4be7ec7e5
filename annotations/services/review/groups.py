"""Review by group: the mentions for which one entity is suggested, a page at a time.

Mentions with no likely candidate are grouped by spelling instead, so one search answers them all.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from django.db.models import Avg, Count, F, Min, Q, QuerySet
from django.db.models.lookups import GreaterThanOrEqual

from annotations.models import Mention, Project
from annotations.services.knowledge.base import knowledge_base
from annotations.services.review import review
from annotations.services.review.review import EVERYTHING, Scope
from annotations.services.suggestions import suggestions
from annotations.services.suggestions.suggestions import Candidate, Offer

PAGE_LINES = 25
PAGE_CANDIDATES = 9
# A mention whose best candidate is below this probability is grouped by spelling.
LIKELY = 0.5
SURE = 0.9
BY_NAME = "name:"

Excepted = Mapping[int, Collection[str]]
"""Unticked lines by pk, each with the keys of the candidates that it was unticked from."""


@dataclass(frozen=True)
class Group:
    key: str
    """A candidate's key, or "name:" and a folded name."""
    size: int
    probability: float
    """The mean for the best candidate."""
    example: int
    """The pk of one of its mentions."""


@dataclass(frozen=True)
class GroupSummary:
    group: Group
    surface: str
    candidate: Candidate | None
    scored: bool


@dataclass(frozen=True)
class Page:
    """The lines that one answer may cover: each spelling together, the doubtful first."""

    mentions: list[Mention]
    offers: dict[int, Offer]
    offer: Offer
    """The mean of the lines' offers."""
    passed_over: Collection[str]

    def share(self, mention: Mention) -> float | None:
        """How likely the page's first candidate is for one line."""
        if best := self.offer.best:
            return sum(c.probability for c in self.offers[mention.pk].candidates if c.id == best.id)
        return None


def groups(
    project: Project, scope: Scope = EVERYTHING, offset: int = 0, limit: int = 50
) -> list[Group]:
    """The groups of the mentions in scope, the largest first."""
    mentions = review.waiting(project, scope)
    enough = offset + limit + len(scope.skipped_groups)
    found = []
    for prefix, field, part in [
        ("", "suggested", mentions.exclude(probability__lt=LIKELY)),
        (BY_NAME, "key", mentions.filter(probability__lt=LIKELY)),
    ]:
        rows = part.values_list(field).annotate(
            size=Count("*"), mean=Avg("probability"), example=Min("pk")
        )
        largest = rows.order_by("-size", "example")[:enough]
        found += [Group(prefix + key, *figures) for key, *figures in largest]
    kept = [group for group in found if group.key not in scope.skipped_groups]
    return sorted(kept, key=lambda group: (-group.size, group.example))[offset : offset + limit]


def summaries(project: Project, listed: Sequence[Group]) -> list[GroupSummary]:
    """Add each group's candidate and an example spelling, for the list of groups."""
    keys = [group.key for group in listed if not group.key.startswith(BY_NAME)]
    known = knowledge_base().get(keys)
    known |= {key: entry.record() for key, entry in project.entities.by_key(keys).items()}
    examples = Mention.with_vanished.in_bulk([group.example for group in listed])
    return [
        GroupSummary(
            group,
            examples[group.example].surface,
            Candidate.of(known[group.key]) if group.key in known else None,
            scored=bool(examples[group.example].suggested),
        )
        for group in listed
    ]


def members(project: Project, key: str, scope: Scope = EVERYTHING) -> QuerySet[Mention]:
    """A group's mentions, the doubtful first. Those alike in name and document stay together."""
    if key.startswith(BY_NAME):
        condition = Q(key=key.removeprefix(BY_NAME), probability__lt=LIKELY)
    else:
        # Given a range of probabilities, SQLite would choose that index and read every group.
        condition = Q(suggested=key) & ~Q(probability__lt=LIKELY)
    return (
        review.waiting(project, scope)
        .filter(condition)
        .order_by(GreaterThanOrEqual(F("probability"), SURE), "key", "document", "pk")
    )


def first_page(project: Project, key: str, scope: Scope = EVERYTHING) -> Page:
    """The next lines of a group; none when it is finished."""
    mentions = _load(
        project, members(project, key, scope).values_list("pk", flat=True)[:PAGE_LINES]
    )
    offers = suggestions.offers(project, mentions)
    if mentions and not key.startswith(BY_NAME):
        # An answer of a moment ago may have moved some lines, before a worker has regrouped them.
        best = {pk: offer.best and offer.best.id for pk, offer in offers.items()}
        mentions = [mention for mention in mentions if best[mention.pk] == best[mentions[0].pk]]
    return _page(mentions, offers)


def page_of(project: Project, pks: Sequence[int], excepted: Excepted) -> Page:
    """These lines, in this order. The candidates that any was unticked from come last."""
    mentions = sorted(_load(project, pks), key=lambda mention: pks.index(mention.pk))
    passed_over = {key for mention in mentions for key in excepted.get(mention.pk, ())}
    return _page(mentions, suggestions.offers(project, mentions), passed_over)


def page_of_exceptions(project: Project, excepted: Excepted) -> Page:
    """The next unticked lines that share a spelling and a document, and so probably an answer.

    If all were shown together, the editor would have to untick most of them again.
    """
    lines = {m.pk: (m.key, m.document_id) for m in _load(project, excepted)}
    first = next(iter(lines.values()), None)
    return page_of(project, [pk for pk in lines if lines[pk] == first], excepted)


def _load(project: Project, pks: Collection[int]) -> list[Mention]:
    chosen = Mention.objects.filter(pk__in=list(pks)).select_related("document")
    own = [mention for mention in chosen if mention.project_id == project.pk]
    return sorted(own, key=lambda mention: (mention.probability, mention.pk))


def _page(
    mentions: list[Mention], offers: dict[int, Offer], passed_over: Collection[str] = ()
) -> Page:
    spellings = list(dict.fromkeys(mention.key for mention in mentions))
    ordered = sorted(mentions, key=lambda mention: spellings.index(mention.key))
    return Page(
        ordered, offers, _mean_offer([offers[m.pk] for m in ordered], passed_over), passed_over
    )


def _mean_offer(offers: list[Offer], passed_over: Collection[str]) -> Offer:
    candidates: dict[str, Candidate] = {}
    shares: dict[str, float] = defaultdict(float)
    for offer in offers:
        for candidate in offer.candidates:
            candidates.setdefault(candidate.id, candidate)
            shares[candidate.id] += candidate.probability / len(offers)
    ranked = sorted(shares, key=lambda key: -shares[key])
    last = [key for key in ranked if key in passed_over][:1]
    first = [key for key in ranked if key not in passed_over][: PAGE_CANDIDATES - len(last)]
    kept = [replace(candidates[key], probability=shares[key]) for key in first + last]
    return Offer(
        kept,
        none=max(0.0, 1 - sum(candidate.probability for candidate in kept)),
        provisional=any(offer.provisional for offer in offers),
        scored=any(offer.scored for offer in offers),
    )
