"""A project as a reconciliation service: names from other tools, ranked by its own model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from annotations.models import Entity, Membership, Project, State
from annotations.models.mentions import name_key
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import entries, lookup, search
from annotations.services.suggestions import corpus, versions
from annotations.services.suggestions.suggestions import Candidate
from linking import records
from linking.candidates.memory import Memory
from linking.linker import Linker

# A client may take a candidate as certain from this probability, once the model is calibrated.
CERTAIN = 0.95
PRECEDENTS = 100
# An own id may be a plain name, and a short number a year, so neither is taken for an identifier.
_IDENTIFIER = re.compile(r"(?!\d{1,6}$)\S*[\d:]\S*")


@dataclass(frozen=True)
class Query:
    name: str
    type: str = ""
    date: str | None = None
    limit: int = 5


def key_for(member: Membership) -> str:
    """Opens this one service, for clients that cannot send a header. A new password ends it."""
    secret = salted_hmac(
        "reconciliation", f"{member.pk} {member.user.password}", algorithm="sha256"
    )
    return f"{member.pk}-{secret.hexdigest()[:32]}"


def address_for(member: Membership) -> str:
    key = [] if member.project.open_reconciliation else [key_for(member)]
    return reverse("reconcile", args=[member.project.slug, *key])


def key_opens(project: Project, key: str) -> bool:
    members = project.memberships.filter(user__is_active=True).select_related("user")
    return any(constant_time_compare(key, key_for(member)) for member in members)


def find(project: Project, key: str) -> records.Entity | None:
    key = records.parse_qid(key) or key
    entry = project.entities.by_key([key]).get(key)
    return entry.record() if entry else knowledge_base().get([key]).get(key)


@lru_cache(maxsize=1)
def _linker(kb_path: Path) -> Linker:
    return Linker(knowledge_base())


def reconcile(project: Project, query: Query) -> list[tuple[Candidate, bool]]:
    """Candidates, each with whether it is certain. No query sways another."""
    if item := find(project, query.name):
        return [(Candidate.of(item, probability=1.0), True)]
    if _IDENTIFIER.fullmatch(query.name) and (holders := lookup.find(project, query.name)):
        share = 1 / len(holders)
        shown = holders[: query.limit]
        return [(Candidate.of(entry.record(), probability=share), share == 1) for entry in shown]
    if not name_key(query.name):
        return []
    model = versions.ranker(project)
    asked = _document("", query.name, query.type, query.date)
    ranked = _linker(knowledge_base().path).suggest(
        [asked], _memory(project, query.name), model, explain=False
    )
    found = {
        c.entity.id: Candidate.of(c.entity, probability=c.probability)
        for c in ranked["", 0].candidates
    }
    if len(found) < query.limit:
        for hit in search.search(project, query.name, query.type, limit=query.limit).hits:
            found.setdefault(hit.id, hit)
    return [
        (candidate, candidate.probability >= CERTAIN and not model.provisional)
        for candidate in list(found.values())[: query.limit]
    ]


def _document(
    id: str, name: str, type: str, date: str | None, answer: str | None = None
) -> records.Document:
    return records.Document(id, name, (records.Mention(0, len(name), type, answer),), date)


def _memory(project: Project, name: str) -> Memory:
    """What the project knows of this one name: far less to load than all that a worker holds."""
    decided = project.mentions.filter(
        key=name_key(name), status__in=corpus.TRAINING, state__in=[State.LINKED, State.NIL]
    )
    precedents = list(decided.select_related("entity", "document").order_by("-pk")[:PRECEDENTS])
    register: Sequence[Entity] = [
        *entries.matching(project, name, 20),
        *(mention.entity for mention in precedents if mention.entity),
    ]
    return Memory(
        [
            _document(
                str(m.pk),
                m.surface,
                m.type,
                m.document.date or None,
                m.entity.key if m.entity else records.NIL,
            )
            for m in precedents
        ],
        {entry.record() for entry in register},
    )
