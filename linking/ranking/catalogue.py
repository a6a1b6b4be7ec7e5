"""The knowledge base as the re-ranker reads it: each search and each entity is prepared once."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from linking.kb import KnowledgeBase, Match
from linking.ranking.context import period
from linking.ranking.features import UNKNOWN, Found, Standing, type_flags
from linking.ranking.names import stems
from linking.records import Entity, is_qid
from linking.text import fold

MATCHES = 24
_NAMES = 12
_KEPT = 80_000
_LARGEST_OFFICE = 500
_WORKS = 60


@dataclass(frozen=True, slots=True)
class Facts:
    """An entity, ready for comparison."""

    entity: Entity
    names: tuple[str, ...]
    """Folded, the label first. Empty for an entity that only the project knows."""
    traits: frozenset[str]
    """Stems of the description."""
    mentioned: tuple[str, ...]
    """The capitalised words within the description, folded."""
    begin: float | None
    end: float | None
    standing: Standing

    @classmethod
    def of(cls, entity: Entity, *, listed: bool = True) -> "Facts":
        begin, end = period(entity.date), period(entity.end_date)
        names = (entity.label, *entity.aliases[:_NAMES], *(t for t, _ in entity.link_texts[:4]))
        person, place, organisation, work = type_flags(entity.types)
        # Coarse values: exact ones would let the trees learn single entities by heart.
        standing = Standing(
            is_person=person,
            is_place=place,
            is_organisation=organisation,
            is_work=work,
            item_number=round(3 * math.log10(int(entity.id[1:]))) / 3
            if is_qid(entity.id)
            else UNKNOWN,
            sitelinks=UNKNOWN if entity.sitelinks is None else entity.sitelinks.bit_length(),
            aliases=min(len(entity.aliases), 7).bit_length() if listed else UNKNOWN,
            described=bool(entity.description),
            common_noun=entity.label.islower() if listed else UNKNOWN,
        )
        return cls(
            entity,
            tuple(dict.fromkeys(map(fold, names))) if listed else (),
            frozenset(stems(fold(entity.description))),
            tuple(fold(word) for word in entity.description.split()[1:] if word.istitle()),
            begin[0] if begin else None,
            end[1] if end else None,
            standing,
        )

    def also_named(self, other: "Facts") -> "Facts":
        return replace(self, names=self.names + other.names)


@dataclass(frozen=True)
class Search:
    """What the name index says about a surface."""

    matches: list[Match]
    commonness: float
    """The logarithm of the number of names that hold the surface's rarest word."""

    @cached_property
    def found(self) -> dict[str, Found]:
        return {
            m.id: Found(
                rank, m.score, m.exact, m.trigram, m.words, m.covered, m.surname, m.abbreviation,
                m.acronym, m.link_share, round(max(m.popularity, m.link_share), 1),
            )
            for rank, m in enumerate(self.matches)
        }  # fmt: skip


class Catalogue:
    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        self._state: object = None
        self._searches: dict[tuple[str, str], Search] = {}
        self._facts: dict[str, Facts | None] = {}
        self._holders: dict[str, list[Facts]] = {}
        self._works: dict[str, list[Facts]] = {}

    def refresh(self) -> None:
        """Start afresh if the knowledge base has changed or too much has been kept."""
        state = self.kb.state()
        if state != self._state or len(self._facts) + MATCHES * len(self._searches) > _KEPT:
            self._state = state
            for kept in self._searches, self._facts, self._holders, self._works:
                kept.clear()

    def search(self, names: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Search]:
        """Search for pairs of surface and type, and load what is found."""
        wanted = list(dict.fromkeys(names))
        new = [name for name in wanted if name not in self._searches]
        found = self.kb.match(new, limit=MATCHES) if new else []
        self.load(match.id for matches in found for match in matches)
        unheard_of = self.kb.word_idf("?")
        for (surface, kind), matches in zip(new, found, strict=True):
            rarest = max(map(self.kb.word_idf, fold(surface).split()[:_NAMES]), default=unheard_of)
            self._searches[surface, kind] = Search(
                [match for match in matches if self._facts[match.id]], unheard_of - rarest
            )
        return {name: self._searches[name] for name in wanted}

    def load(self, ids: Iterable[str]) -> None:
        new = [id for id in dict.fromkeys(ids) if id not in self._facts]
        entities = self.kb.get([id for id in new if is_qid(id)]) if new else {}
        for id in new:
            entity = entities.get(id)
            self._facts[id] = Facts.of(entity) if entity and entity.id == id else None

    def get(self, id: str) -> Facts | None:
        if id not in self._facts:
            self.load([id])
        return self._facts[id]

    def _all(self, ids: list[str]) -> list[Facts]:
        self.load(ids)
        return [facts for id in ids if (facts := self._facts[id])]

    def holders(self, office: str, during: tuple[float, float]) -> list[Facts]:
        """Who held an office at the time; nobody for a seat that many hold at once."""
        if office not in self._holders:
            ids = self.kb.holders(office)
            self._holders[office] = self._all(ids) if len(ids) <= _LARGEST_OFFICE else []
        holders = [facts for facts in self._holders[office] if _held(facts, office, during)]
        return holders if len(holders) <= 6 else []

    def works(self, author: str) -> list[Facts]:
        """An author's works, the best known first."""
        if author not in self._works:
            ids = sorted(self.kb.works_by(author), key=lambda id: (len(id), id))
            self._works[author] = self._all(ids[:_WORKS])
        return self._works[author]


def _held(facts: Facts, office: str, during: tuple[float, float]) -> bool:
    for term in facts.entity.offices:
        start, end = period(term.start), period(term.end)
        until = end[1] if end else facts.end or math.inf
        if term.id == office and start and start[0] < during[1] and during[0] < until:
            return True
    return False
