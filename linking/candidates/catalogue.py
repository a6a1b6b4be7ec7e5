"""The knowledge base as the re-ranker reads it: each search and each entity is prepared once."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from linking.candidates.document import period
from linking.candidates.memory import ANY, Memory
from linking.candidates.names import name_of, stems
from linking.kb import KnowledgeBase, Match
from linking.records import Entity, is_qid
from linking.text import fold

MATCHES = 24
LIFETIME = 90
_NAMES = 12
_KEPT = 80_000
_LARGEST_OFFICE = 500
_WORKS = 60
_DESCRIPTION = 400


@dataclass(frozen=True, slots=True, eq=False)
class EntityProfile:
    """An entity, ready for comparison."""

    id: str
    entity: Entity
    names: tuple[str, ...]
    """Folded, the label first. Empty for an entity that only the project knows."""
    traits: frozenset[str]
    """Stems of the description."""
    mentioned: tuple[str, ...]
    """The capitalised words within the description, folded."""
    begin: float | None
    end: float | None
    borrowed: tuple[str, ...] = ()
    """The names of the office or the author through which it was found."""

    @classmethod
    def of(cls, entity: Entity, *, named: bool = True) -> "EntityProfile":
        begin, end = period(entity.date), period(entity.end_date)
        names = (entity.label, *entity.aliases[:_NAMES], *(t for t, _ in entity.link_texts[:4]))
        return cls(
            entity.id,
            entity,
            tuple(dict.fromkeys(map(fold, names))) if named else (),
            frozenset(stems(fold(entity.description[:_DESCRIPTION]))),
            tuple(
                fold(word)
                for word in entity.description[:_DESCRIPTION].split()[1:]
                if word.istitle()
            ),
            begin[0] if begin else None,
            end[1] if end else None,
        )

    def is_alive(self, year: float) -> float:
        """Whether a person is living in a year; NaN if that is unknown or it is no person."""
        if "PER" not in self.entity.types or not (self.begin or self.end):
            return math.nan
        born = self.begin or (self.end or 0) - LIFETIME
        return born < year < (self.end or born + LIFETIME)

    def also_named(self, names: tuple[str, ...]) -> "EntityProfile":
        return replace(self, names=self.names + names, borrowed=names)


@dataclass(frozen=True)
class Search:
    """What the name index says about a surface."""

    matches: list[Match]
    commonness: float
    """The logarithm of the number of names that hold the surface's rarest word."""


class Catalogue:
    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        self._state: object = None
        self._searches: dict[tuple[str, str], Search] = {}
        self._profiles: dict[str, EntityProfile | None] = {}
        self._holders: dict[str, list[EntityProfile]] = {}
        self._works: dict[str, list[EntityProfile]] = {}

    def refresh(self) -> None:
        """Start afresh if the knowledge base has changed or too much has been kept."""
        state = self.kb.state()
        if state != self._state or len(self._profiles) + MATCHES * len(self._searches) > _KEPT:
            self._state = state
            for kept in self._searches, self._profiles, self._holders, self._works:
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
                [match for match in matches if self._profiles[match.id]], unheard_of - rarest
            )
        return {name: self._searches[name] for name in wanted}

    def load(self, ids: Iterable[str]) -> None:
        new = [id for id in dict.fromkeys(ids) if id not in self._profiles]
        entities = self.kb.get([id for id in new if is_qid(id)]) if new else {}
        for id in new:
            entity = entities.get(id)
            self._profiles[id] = EntityProfile.of(entity) if entity and entity.id == id else None

    def get(self, id: str) -> EntityProfile | None:
        if id not in self._profiles:
            self.load([id])
        return self._profiles[id]

    def _all(self, ids: list[str]) -> list[EntityProfile]:
        self.load(ids)
        return [profile for id in ids if (profile := self._profiles[id])]

    def holders(self, office: str, during: tuple[float, float]) -> list[EntityProfile]:
        """Who held an office at the time; nobody for a seat that many hold at once."""
        if office not in self._holders:
            ids = self.kb.holders(office)
            self._holders[office] = self._all(ids) if len(ids) <= _LARGEST_OFFICE else []
        holders = [profile for profile in self._holders[office] if _held(profile, office, during)]
        return holders if len(holders) <= 6 else []

    def works(self, author: str) -> list[EntityProfile]:
        """An author's works, the best known first."""
        if author not in self._works:
            ids = sorted(self.kb.works_by(author), key=lambda id: (len(id), id))
            self._works[author] = self._all(ids[:_WORKS])
        return self._works[author]


class ProjectCatalogue:
    """The entities of the knowledge base and of one project."""

    def __init__(self, catalogue: Catalogue, memory: Memory) -> None:
        self.catalogue, self.memory = catalogue, memory
        self._own: dict[str, EntityProfile] = {}
        self._twins: dict[str, tuple[list[str], bool]] = {}

    def get(self, id: str, surface: str = "") -> EntityProfile:
        """An answer's entity: from the register, the knowledge base, or else just its name."""
        if id not in self._own:
            if entry := self.memory.register.expanded.get(id):
                self._own[id] = self._of_entry(entry)
            else:
                name = self.memory.surfaces.get(id) or surface or id
                self._own[id] = self.catalogue.get(id) or EntityProfile.of(
                    Entity(id, name, listed=False), named=False
                )
        return self._own[id]

    def load(self, ids: Iterable[str]) -> None:
        entries = self.memory.register.entries
        self.catalogue.load(filter(None, (entries[id].item if id in entries else id for id in ids)))

    def _of_entry(self, entry: Entity) -> EntityProfile:
        """An entry and its item are one: what the entry leaves out, the item supplies."""
        twin = self.catalogue.get(entry.item) if entry.item else None
        if twin is None:
            return EntityProfile.of(entry, named=self.has_own_names(entry.id))
        item = replace(twin.entity, id=entry.id, qid=twin.id)
        if not entry.listed and self._is_decided(entry.id):
            return twin if twin.id == entry.id else EntityProfile.of(item)
        descriptions = entry.description, item.description
        return EntityProfile.of(
            replace(
                item,
                label=entry.label,
                aliases=(*entry.aliases, item.label, *item.aliases),
                description="; ".join(filter(None, dict.fromkeys(descriptions))),
                types=entry.types or item.types,
                date=entry.date or item.date,
                end_date=entry.end_date or item.end_date,
            )
        )

    def _is_decided(self, id: str) -> bool:
        return id in self.memory.occurrences(ANY)

    def has_own_names(self, id: str) -> bool:
        """Whether an entry's names say more than the knowledge base and the decisions do."""
        entry = self.memory.register.entries[id]
        if entry.listed or not self._is_decided(id):
            return True
        if entry.item and self.catalogue.get(entry.item):
            return False
        echo = id in self.memory.occurrences(("name", name_of(entry.label)))
        return bool(entry.description or entry.date or not echo)

    def twins(self, profile: EntityProfile) -> tuple[list[str], bool]:
        """The entries that are this item, and whether that is known or only looks so."""
        if profile.id not in self._twins:
            register, id = self.memory.register, profile.id
            known = register.identified_as(id)
            if known or not is_qid(id) or self._is_decided(id):
                self._twins[id] = known, True
            else:
                self._twins[id] = register.resembling(profile.entity, profile.names), False
        return self._twins[profile.id]


def _held(profile: EntityProfile, office: str, during: tuple[float, float]) -> bool:
    for term in profile.entity.offices:
        start, end = period(term.start), period(term.end)
        until = end[1] if end else profile.end or math.inf
        if term.id == office and start and start[0] < during[1] and during[0] < until:
            return True
    return False
