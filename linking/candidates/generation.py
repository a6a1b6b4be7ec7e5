"""Gathering the candidates of each mention."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from linking.candidates.catalogue import MATCHES, EntityProfile, ProjectCatalogue, Search
from linking.candidates.coherence import MentionContext
from linking.candidates.document import DocumentContext
from linking.candidates.history import NameHistory
from linking.candidates.memory import Memory
from linking.candidates.names import LONGEST_NAME
from linking.kb import Match, NameMatcher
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
    hits: dict[str, Hit]
    options: list[EntityProfile] = field(default_factory=list)
    # The rest is set for the second pass.
    around: MentionContext = field(init=False)
    distances: dict[str, float] = field(default_factory=dict)
    cosines: dict[str, tuple[float, float]] = field(default_factory=dict)
    first_hit_lead: float = math.nan

    @property
    def key(self) -> tuple[str, int]:
        return self.context.document.id, self.context.indexes[self.place]


class CandidateGenerator:
    """Gathers candidates from the name index and from earlier decisions."""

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
        self.catalogue.load(answer for some in answers for answer in some)
        searches = self.catalogue.search(queries)
        registered = self._register_matches(queries, answers)
        spans = []
        for (context, place), query, history, remembered in zip(
            places, queries, histories, answers, strict=True
        ):
            search = searches[query]
            if own := [match for match in registered.get(query, ()) if match.id in remembered]:
                merged = sorted(search.matches + own, key=lambda match: -match.score)
                search = Search(merged, search.commonness)
            hits = {match.id: Hit(rank, match) for rank, match in enumerate(search.matches)}
            named = context.surfaces[place], context.names[place], query[1]
            span = Span(context, place, *named, self.memory, history, search, hits)
            self._gather(span, remembered)
            spans.append(span)
        return spans

    def _register_matches(
        self, queries: list[tuple[str, str]], answers: list[list[str]]
    ) -> dict[tuple[str, str], list[Match]]:
        """Match the historyed entries that the knowledge base lacks, just as it would."""
        entries: dict[str, Entity] = {}
        asking: dict[tuple[str, str], None] = {}
        for query, some in zip(queries, answers, strict=True):
            for id in some:
                if (
                    id != NIL
                    and not self.catalogue.get(id)
                    and (profile := self.entities.get(id)).names
                ):
                    entries[id], asking[query] = profile.entity, None
        if not entries:
            return {}
        matches = NameMatcher(entries.values()).match(list(asking), MATCHES)
        return dict(zip(asking, matches, strict=True))

    def _gather(self, span: Span, remembered: list[str]) -> None:
        mention = span.context.mentions[span.place]
        options = {id: self.entities.get(id) for id in (*span.hits, *remembered) if id != NIL}
        for profile, hit in self._indirect(span):
            options[profile.id] = profile
            span.hits[profile.id] = hit
        span.options = [profile for id, profile in options.items() if id not in mention.rejected]

    def _indirect(self, span: Span) -> list[tuple[EntityProfile, Hit]]:
        """The holder of an office that is named, or the works of an author who is.

        They borrow the name and the match of what was named, so that even a model that has
        never met an office weighs them fairly.
        """
        kind, period = span.kind, span.context.period
        named = [(self.entities.get(id), f) for id, f in span.hits.items() if f.match.words >= 0.8][
            :4
        ]
        if kind in ("PER", "") and period:
            return [
                (holder.also_named(office), hit._replace(in_office=True))
                for office, hit in reversed(named)
                if "PER" not in office.entity.types
                for holder in self.catalogue.holders(office.entity.id, period)
            ]
        if kind == "WORK" and not any("WORK" in profile.entity.types for profile, _ in named):
            return [
                (work.also_named(author), hit._replace(by_named_author=True))
                for author, hit in named[:2]
                for work in self.catalogue.works(author.entity.id)[:4]
            ]
        return []
