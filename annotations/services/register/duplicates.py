"""Entries that may stand for the same person or thing. Only a person settles whether they do."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Count, Q
from rapidfuzz import fuzz, process

from annotations.models import Entity, Identifier, Project, Role
from annotations.models.duplicates import KeptApart
from annotations.models.register import OUTSIDE_SCHEMES
from annotations.services.accounts import access
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register.fields import SCHEME_NAMES
from linking import records
from linking.candidates.headings import expanded
from linking.errors import DelicateError
from linking.text import fold

ALIKE = 90
"""How alike two names must be, out of 100, whatever the order of their words."""
# A larger group is compared neighbour by neighbour, so that the list grows with the register.
ALL_PAIRS_UP_TO = 6
MOST_OFFERED = 5

Years = tuple[int | None, int | None]


class Pair(NamedTuple):
    first: int
    second: int
    reason: str

    @property
    def by_identifier(self) -> bool:
        return self.reason.startswith("Both")


def pairs(project: Project) -> list[Pair]:
    """Those that nobody has settled, the ones that share an identifier first."""
    settled = set(project.kept_apart.values_list("first", "second"))
    found: dict[tuple[int, int], Pair] = {}
    for pair in (*_sharing_an_identifier(project), *_alike_in_name(project)):
        if pair[:2] not in settled:
            found.setdefault(pair[:2], pair)
    return list(found.values())


def keep_apart(user: User | None, project: Project, one: Entity, other: Entity) -> None:
    access.require(user, project, Role.EDITOR)
    if one == other:
        raise DelicateError("Choose two different entries.")
    first, second = sorted((one.pk, other.pk))
    author = {"username": user.get_username() if user else ""}
    KeptApart.objects.get_or_create(author, project=project, first_id=first, second_id=second)


def keep_all_apart(user: User | None, project: Project, reason: str) -> None:
    """Settle every pair that shares the identifier which this reason names."""
    access.require(user, project, Role.EDITOR)
    username = user.get_username() if user else ""
    rows = (
        KeptApart(project=project, first_id=pair.first, second_id=pair.second, username=username)
        for pair in _sharing_an_identifier(project)
        if pair.reason == reason
    )
    KeptApart.objects.bulk_create(rows, ignore_conflicts=True)


def reconsider(user: User | None, project: Project, one: Entity, other: Entity) -> None:
    access.require(user, project, Role.EDITOR)
    project.kept_apart.filter(first__in=(one, other), second__in=(one, other)).delete()


def entries_for_item(project: Project, qid: str, offered: Collection[str] = ()) -> list[Entity]:
    """The entries without a QID that a Wikidata item could be, the likeliest first.

    `offered` holds the keys of a name's other candidates, which may be spelled quite otherwise.
    """
    item = knowledge_base().get([qid]).get(qid)
    if item is None or project.entities.by_key([qid, item.id]):
        return []
    names = {_sorted_words(name) for name in (item.label, *item.aliases)} - {""}
    words = [word.strip(",.()") for word in item.label.split()]
    # Case is ignored only in ASCII on SQLite, so each word is looked for as it is written.
    wanted = Q(pk__in=[entry.pk for entry in project.entities.by_key(offered).values()])
    for word in {*sorted(words, key=len)[-1:], *words[-1:]}:
        wanted |= Q(label__icontains=word)
    years = _years(item.date, item.end_date)
    entries = project.entities.unidentified().filter(wanted).defer("candidates", "declared")
    scored = [
        (_likeness(names, read), entry)
        for entry in entries.filter(Q(type__in=["", *item.types]) if item.types else Q())
        for read in [expanded(entry.record())]
        if _agree(years, _years(read.date, read.end_date))
    ]
    scored.sort(key=lambda row: (-row[0][1], row[1].pk))
    return [entry for (within, _), entry in scored if within >= ALIKE][:MOST_OFFERED]


def _likeness(names: Collection[str], entry: records.Entity) -> tuple[float, float]:
    """How well one of the entry's names holds, or is held in, one of these; and how equal it is."""
    both = [(_sorted_words(own), name) for own in (entry.label, *entry.aliases) for name in names]
    return (
        max((fuzz.token_set_ratio(*pair) for pair in both), default=0),
        max((fuzz.ratio(*pair) for pair in both), default=0),
    )


def _within(pks: Iterable[int], reason: str) -> Iterator[Pair]:
    group = sorted(set(pks))
    neighbours = combinations(group, 2) if len(group) <= ALL_PAIRS_UP_TO else pairwise(group)
    return (Pair(first, second, reason) for first, second in neighbours)


def _sharing_an_identifier(project: Project) -> Iterator[Pair]:
    entries = project.entities.living()
    groups = defaultdict(list)
    for qid, pk in entries.exclude(qid="").values_list("qid", "pk"):
        groups[f"Both are {qid} in Wikidata."].append(pk)
    rows = Identifier.objects.filter(project=project, scheme__in=OUTSIDE_SCHEMES)
    repeated = rows.values("value").annotate(n=Count("entity", distinct=True)).filter(n__gt=1)
    shared = rows.filter(value__in=repeated.values("value"), entity__in=entries)
    for scheme, value, pk in shared.order_by("pk").values_list("scheme", "value", "entity"):
        groups[f"Both have the {SCHEME_NAMES[scheme]} {value}."].append(pk)
    for reason, pks in groups.items():
        yield from _within(pks, reason)


def _alike_in_name(project: Project) -> Iterator[Pair]:
    """The same name and dates that agree, or the same dates and nearly the same name."""
    rows = project.entities.living().order_by("pk")
    by_name: dict[tuple[str, str], list[int]] = defaultdict(list)
    by_years: dict[tuple[str, Years], dict[int, str]] = defaultdict(dict)
    years, qids = {}, {}
    for pk, label, type, qid, *dates in rows.values_list(
        "pk", "label", "type", "qid", "date", "end_date"
    ):
        years[pk], qids[pk] = _years(*dates), qid
        if name := _sorted_words(label):
            by_name[type, name].append(pk)
            if all(years[pk]):
                by_years[type, years[pk]][pk] = name
    found = [pair for pks in by_name.values() for pair in _within(pks, "They have the same name.")]
    for names in by_years.values():
        for pk, name in names.items():
            alike = process.extract(name, names, scorer=fuzz.ratio, score_cutoff=ALIKE)
            reason = "They have the same dates, and nearly the same name."
            found += [Pair(pk, other, reason) for _, _, other in alike if pk < other]
    for pair in found:
        two_items = len({qids[pair.first], qids[pair.second]} - {""}) == 2
        if _agree(years[pair.first], years[pair.second]) and not two_items:
            yield pair


@lru_cache(maxsize=100_000)
def _sorted_words(name: str) -> str:
    return " ".join(sorted(fold(name).split()))


def _years(start: str | None, end: str | None) -> Years:
    return records.year_of(start), records.year_of(end)


def _agree(one: Years, other: Years) -> bool:
    """Sources often differ by a year."""
    return all(not a or not b or abs(a - b) <= 1 for a, b in zip(one, other, strict=True))
