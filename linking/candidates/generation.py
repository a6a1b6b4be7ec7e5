"""Gathering the candidates of each mention."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from linking.candidates.catalogue import EntityProfile, ProjectCatalogue, Search
from linking.candidates.coherence import MentionContext
from linking.candidates.document import DocumentContext
from linking.candidates.history import NameHistory
from linking.candidates.memory import Memory
from linking.candidates.names import LONGEST_NAME
from linking.kb import Match
from linking.kb.retrieval import WEIGHTS
from linking.records import NIL, Entity


def query_of(surface: str, context: DocumentContext, place: int) -> tuple[str, str]:
    return surface[:LONGEST_NAME], context.mentions[place].type


class Hit(NamedTuple):
    """How the name index found a candidate."""

    rank: int
    match: Match
    in_office: bool = False
    by_named_author: bool = False


@dataclass(slots=True, eq=False)
class Span:
    """A mention with its candidates, and all that their features are computed from."""

    context: DocumentContext
    place: int
    surface: str
    name: str
    kind: str
    memory: Memory
    history: NameHistory
    search: Search
    entries: dict[str, Hit]
    """How the register's own index found entries."""
    hits: dict[str, Hit] = field(default_factory=dict)
    """The better of the two indexes' matches for each candidate."""
    twins: dict[str, str] = field(default_factory=dict)
    """For an entry that has not been looked up, the item that it stands in for here."""
    offices: set[str] = field(default_factory=set)
    contradicted: set[str] = field(default_factory=set)
    """Candidates whose earlier decisions do not count, for the date's sake."""
    options: list[EntityProfile] = field(default_factory=list)
    # The rest is set for the second pass.
    around: MentionContext = field(init=False)
    distances: dict[str, float] = field(default_factory=dict)
    fits: dict[str, float] = field(default_factory=dict)
    cosines: dict[str, tuple[float, float]] = field(default_factory=dict)
    first_hit_lead: float = math.nan

    @property
    def key(self) -> tuple[str, int]:
        return self.context.document.id, self.context.indexes[self.place]

    def entry(self, id: str) -> Entity | None:
        """The register's entry, unless it is withheld from this document."""
        withheld = self.memory.withheld.get(self.context.document.id, ())
        return None if id in withheld else self.memory.register.entries.get(id)


class CandidateGenerator:
    """Gathers candidates from the knowledge base, the register and earlier decisions."""

    def __init__(self, entities: ProjectCatalogue) -> None:
        self.entities, self.catalogue, self.memory = entities, entities.catalogue, entities.memory

    def spans(self, places: Sequence[tuple[DocumentContext, int]]) -> list[Span]:
        queries = [query_of(context.surfaces[at], context, at) for context, at in places]
        shared: dict[tuple[str, str, str], NameHistory] = {}
        histories = []
        for (context, place), (_, kind) in zip(places, queries, strict=True):
            key = context.document.id, context.names[place], kind
            if key not in shared:
                shared[key] = NameHistory(self.memory, context, place)
            histories.append(shared[key])
        answers = [history.answers() for history in histories]
        searches, registered = self.catalogue.search(queries), self.memory.register.match(queries)
        self.entities.load(answer for some in answers for answer in some)
        self.entities.load(match.id for matches in registered.values() for match in matches)
        spans = []
        for (context, place), query, history, remembered in zip(
            places, queries, histories, answers, strict=True
        ):
            withheld = self.memory.withheld.get(context.document.id, ())
            own = [m for m in registered[query] if m.id not in withheld]
            own = [m for m in own if self.entities.has_own_names(m.id)]
            entries = {match.id: Hit(rank, match) for rank, match in enumerate(own)}
            named = context.surfaces[place], context.names[place], query[1]
            span = Span(context, place, *named, self.memory, history, searches[query], entries)
            self._gather(span, remembered)
            spans.append(span)
        return spans

    def _gather(self, span: Span, remembered: list[str]) -> None:
        found = [
            (profile, Hit(rank, match))
            for rank, match in enumerate(span.search.matches)
            if (profile := self.catalogue.get(match.id))
        ]
        options, indirect = [], self._indirect(span, found)
        if span.kind == "PER":  # A person is meant, so an office gives way to its holder.
            span.offices = {hit.match.id for _, hit in indirect}
        for item, hit in found + indirect:
            for profile in self._as_entries(span, item):
                if profile.id not in span.hits or hit.in_office or hit.by_named_author:
                    span.hits[profile.id] = hit
                    options.append(profile)
        for id, hit in span.entries.items():
            span.hits[id] = _better(hit, span.hits.get(id))
        document = span.context.document
        parties = {"PER": document.correspondents, "LOC": document.places}.get(span.kind, ())
        parties = tuple(id for id in parties[:4] if id in self.memory.register.entries)
        # An indirect find comes last, and has the names of what was named.
        options = list({profile.id: profile for profile in options}.values())
        self.set_options(
            span, [*options, *map(self.entities.get, (*span.entries, *remembered, *parties))]
        )

    def set_options(self, span: Span, profiles: Iterable[EntityProfile]) -> None:
        """Each entity once, as the register has it, and none that has been rejected."""
        barred = NIL, *span.offices, *span.context.mentions[span.place].rejected
        unique: dict[str, EntityProfile] = {}
        for each in profiles:
            if each.id not in unique:
                for profile in self._as_entries(span, each):
                    unique.setdefault(profile.id, profile)
        span.options = [
            p for p in unique.values() if p.id not in barred and p.entity.item not in barred
        ]
        span.contradicted = {
            p.id for p in span.options if span.history.is_contradicted(p, span.options)
        }

    def _as_entries(self, span: Span, profile: EntityProfile) -> list[EntityProfile]:
        """An item gives way to its entry. Of the items that only look like it, the first does."""
        withheld = self.memory.withheld.get(span.context.document.id, ())
        if profile.id in withheld:
            item = self.catalogue.get(profile.id)
            return [item] if item else []
        ids, known = self.entities.twins(profile)
        ids = [id for id in ids if id not in withheld]
        if not known:
            ids = [id for id in ids if span.twins.setdefault(id, profile.id) == profile.id]
        entries = [self.entities.get(id) for id in ids]
        if profile.borrowed:
            entries = [entry.also_named(profile.borrowed) for entry in entries]
        return entries or [profile]

    def _indirect(
        self, span: Span, found: list[tuple[EntityProfile, Hit]]
    ) -> list[tuple[EntityProfile, Hit]]:
        """The holder of an office that is named, or the works of an author who is.

        They borrow the name and the match of what was named, so that even a model that has
        never met an office weighs them fairly.
        """
        kind, period = span.kind, span.context.period
        named = [(profile, hit) for profile, hit in found if hit.match.words >= 0.8][:4]
        if kind in ("PER", "") and period:
            return [
                (holder.also_named(office.names), hit._replace(in_office=True))
                for office, hit in reversed(named)
                if "PER" not in office.entity.types
                for holder in self.catalogue.holders(office.entity.id, period)
            ]
        if kind == "WORK" and not any("WORK" in profile.entity.types for profile, _ in named):
            return [
                (work.also_named(author.names), hit._replace(by_named_author=True))
                for author, hit in named[:2]
                for work in self.catalogue.works(author.entity.id)[:4]
            ]
        return []


def _better(entry: Hit, item: Hit | None) -> Hit:
    """The closer match of an entry's and its item's names, with the item's popularity."""
    if item is None:
        return entry
    closer = max(entry, item, key=lambda hit: hit.match.words + hit.match.covered / 2)
    popularity = item.match.popularity
    score = closer.match.score + WEIGHTS["popularity"] * (popularity - closer.match.popularity)
    match = closer.match._replace(popularity=popularity, score=score)
    return closer._replace(rank=min(entry.rank, item.rank), match=match)
