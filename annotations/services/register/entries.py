"""Finding and listing the entries of the register."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Cast, Coalesce

from annotations.models import Entity, Mention, Project
from annotations.services.register import lookup
from annotations.services.suggestions.suggestions import Candidate
from linking import records
from linking.text import fold

_MENTIONS = Mention.objects.filter(entity=OuterRef("pk"))
_MENTION_COUNT = Coalesce(
    Subquery(_MENTIONS.values("entity").annotate(n=Count("*")).values("n")), 0
)

SHOW = {
    "linked": ("With a QID", ~Q(qid="")),
    "unlinked": ("Without a QID", Q(qid="", not_in_wikidata=False)),
    "absent": ("Not in Wikidata", Q(qid="", not_in_wikidata=True)),
    "deleted": ("Deleted from Wikidata", Q(qid_deleted=True)),
    "conflicts": ("In conflict with a file", ~Q(conflicts=[])),
    "unused": ("Without mentions", ~Q(Exists(_MENTIONS))),
}
# Equal matches are ranked by their mentions, as far as this many matches.
COUNTED = 5000
ORDERS = {"name": "Name", "mentions": "Most mentions", "newest": "Newest"}


@lru_cache(maxsize=100_000)
def _names(label: str, aliases: str) -> str:
    """Folded names, laid out so that a word's start and a whole name are plain substrings."""
    return "".join(f"| {fold(name)} !" for name in [label, *json.loads(aliases)])


def _ranked(project: Project, entries: QuerySet[Entity], query: str) -> list[int]:
    """The entries that have the query as an id or identifier, then those so named."""
    identified = entries.filter(pk__in=[entry.pk for entry in lookup.find(project, query)])
    pks = list(identified.order_by("pk").values_list("pk", flat=True))
    return pks if is_address(query) else list(dict.fromkeys(pks + _named(entries, query)))


def is_address(query: str) -> bool:
    """Its words, such as "https", are nobody's name."""
    return bool(re.fullmatch(r"\s*(https?://|www\.|\w+:(?=\d))\S+\s*", query))


def _named(entries: QuerySet[Entity], query: str) -> list[int]:
    """The entries in which each word of the query starts a word, whatever its case or accents."""
    if qid := records.parse_qid(query):
        return list(entries.filter(qid=qid).values_list("pk", flat=True))
    wanted = fold(query)
    rows = entries.values_list("pk", "label", Cast("aliases", TextField())) if wanted else []
    found = [(pk, _names(label, aliases)) for pk, label, aliases in rows]
    for word in set(wanted.split()):
        found = [(pk, names) for pk, names in found if f" {word}" in names]
    named = Mention.objects.filter(entity__in=[pk for pk, _ in found[:COUNTED]])
    uses = dict(named.values_list("entity").annotate(Count("pk")))

    def order(row: tuple[int, str]) -> tuple[bool, bool, int, str]:
        pk, names = row
        return f"| {wanted} !" not in names, f" {wanted} " not in names, -uses.get(pk, 0), names

    found.sort(key=order)
    return [pk for pk, _ in found]


def matching(project: Project, query: str, limit: int) -> list[Entity]:
    """The best matches for a name, however unfinished, or for an id or identifier."""
    return with_counts(_ranked(project, project.entities.living(), query)[:limit])


def listing(
    project: Project, query: str = "", type: str = "", show: str = "", order: str = ""
) -> list[int]:
    """The pks of the entries asked for. Without an order, a search lists the best match first."""
    entries = project.entities.living().filter(
        SHOW[show][1] if show else Q(), Q(type=type) if type else Q()
    )
    matches = _ranked(project, entries, query) if query else []
    if query and not order:
        return matches
    pks = _ordered(entries, order)
    wanted = set(matches if query else pks)
    return [pk for pk in pks if pk in wanted]


def _ordered(entries: QuerySet[Entity], order: str) -> list[int]:
    if order in ("mentions", "newest"):
        by = _MENTION_COUNT.desc() if order == "mentions" else "-pk"
        return list(entries.order_by(by, "pk").values_list("pk", flat=True))
    # SQLite would put "Ölberg" after "Zürich".
    rows = sorted((_names(label, "[]"), pk) for pk, label in entries.values_list("pk", "label"))
    return [pk for _, pk in rows]


def with_counts(pks: Sequence[int]) -> list[Entity]:
    """These entries in this order, each with its `mention_count`."""
    found = Entity.objects.annotate(mention_count=_MENTION_COUNT).in_bulk(pks)
    return [found[pk] for pk in pks if pk in found]


def waiting(project: Project) -> QuerySet[Entity]:
    """The entries whose Wikidata item is still to be found, those with most mentions first."""
    return project.entities.unidentified().order_by(_MENTION_COUNT.desc(), "pk")


def proposed_items(entity: Entity) -> list[Candidate]:
    return [candidate for row in entity.candidates if (candidate := Candidate(**row)).qid]
