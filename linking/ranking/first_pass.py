"""The first pass: many candidates for each mention, described by what is quick to compute."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from linking.kb import Match, NameMatcher
from linking.ranking.catalogue import MATCHES, Catalogue, Facts, Search
from linking.ranking.choices import Choices
from linking.ranking.context import Reading
from linking.ranking.features import (
    CANDIDATE,
    FIRST,
    NOT_FOUND,
    NOT_IN_WIKIDATA,
    UNKNOWN,
    Fit,
    Found,
    Standing,
    Wording,
    type_flags,
)
from linking.ranking.memory import Memory
from linking.ranking.names import LONGEST_NAME, name_of
from linking.ranking.recall import NO_HISTORY, Recall, recency
from linking.records import NIL, Entity

_UNMATCHED, _NO_STANDING = Found(), Standing()


def signed_log(years: float) -> float:
    return round(4 * math.copysign(math.log1p(abs(years)), years)) / 4


def query_of(surface: str, reading: Reading, place: int) -> tuple[str, str]:
    return surface[:LONGEST_NAME], reading.mentions[place].type


def _newness(facts: Facts, period: tuple[float, float] | None) -> float:
    if not (period and facts.begin) or facts.begin > period[1]:
        return UNKNOWN
    return 0 if facts.end and facts.end < period[0] else round(recency(period[1] - facts.begin), 1)


@dataclass(slots=True, eq=False)
class Case:
    """A mention on its way through both passes."""

    reading: Reading
    place: int
    recall: Recall
    wording: Wording
    found: dict[str, Found]
    options: list[Facts] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, int]:
        return self.reading.document.id, self.reading.indexes[self.place]

    def row(self, facts: Facts) -> tuple[float, ...]:
        entity, period = facts.entity, self.reading.period
        kind = self.reading.mentions[self.place].type
        return (
            *self.wording,
            *self.found.get(entity.id, _UNMATCHED),
            *facts.standing,
            *Fit(
                CANDIDATE,
                kind in entity.types if kind and entity.types else UNKNOWN,
                signed_log(period[1] - facts.begin) if period and facts.begin else UNKNOWN,
                signed_log(period[0] - facts.end) if period and facts.end else UNKNOWN,
                _newness(facts, period),
            ),
            *self.recall.history(entity.id),
        )

    def closing_rows(self) -> list[tuple[float, ...]]:
        """The rows of the two options that are no candidate."""
        start = (*self.wording, *_UNMATCHED, *_NO_STANDING)
        nil = self.recall.history(NIL)._replace(entity_count=0, entity_type_share=UNKNOWN)
        return [(*start, *Fit(NOT_IN_WIKIDATA), *nil), (*start, *Fit(NOT_FOUND), *NO_HISTORY)]


class FirstPass:
    """Gathers candidates from the name index and from earlier decisions."""

    def __init__(self, catalogue: Catalogue, memory: Memory) -> None:
        self.catalogue, self.memory = catalogue, memory
        self._own: dict[str, Facts] = {}

    def facts(self, id: str, surface: str = "") -> Facts:
        """An answer's entity: from the knowledge base, the register, or else just its name."""
        if facts := self._own.get(id) or self.catalogue.get(id):
            return facts
        if entry := self.memory.entities.get(id):
            # A bare entry named after one of its mentions says nothing that memory does not.
            echo = id in self.memory.trails(("name", name_of(entry.label)))
            facts = Facts.of(entry, listed=bool(entry.description or entry.date or not echo))
        else:
            label = self.memory.surfaces.get(id) or surface or id
            facts = Facts.of(Entity(id, label), listed=False)
        self._own[id] = facts
        return facts

    def cases(self, places: Sequence[tuple[Reading, int]]) -> list[Case]:
        queries = [query_of(reading.surfaces[at], reading, at) for reading, at in places]
        shared: dict[tuple[str, str, str], Recall] = {}
        recalls = []
        for (reading, place), (_, kind) in zip(places, queries, strict=True):
            key = reading.document.id, reading.names[place], kind
            if key not in shared:
                shared[key] = Recall(self.memory, reading, place)
            recalls.append(shared[key])
        answers = [recall.answers() for recall in recalls]
        self.catalogue.load(answer for some in answers for answer in some)
        searches = self.catalogue.search(queries)
        registered = self._register_matches(queries, answers)
        cases = []
        for (reading, place), query, recall, remembered in zip(
            places, queries, recalls, answers, strict=True
        ):
            search = searches[query]
            if own := [match for match in registered.get(query, ()) if match.id in remembered]:
                merged = sorted(search.matches + own, key=lambda match: -match.score)
                search = Search(merged, search.commonness)
            wording = self._wording(reading, place, search, recall)
            case = Case(reading, place, recall, wording, search.found)
            self._gather(case, remembered)
            cases.append(case)
        return cases

    def _register_matches(
        self, queries: list[tuple[str, str]], answers: list[list[str]]
    ) -> dict[tuple[str, str], list[Match]]:
        """Match the recalled entries that the knowledge base lacks, just as it would."""
        entries: dict[str, Entity] = {}
        asking: dict[tuple[str, str], None] = {}
        for query, some in zip(queries, answers, strict=True):
            for id in some:
                if id != NIL and not self.catalogue.get(id) and (facts := self.facts(id)).names:
                    entries[id], asking[query] = facts.entity, None
        if not entries:
            return {}
        matches = NameMatcher(entries.values()).match(list(asking), MATCHES)
        return dict(zip(asking, matches, strict=True))

    def _wording(self, reading: Reading, place: int, search: Search, recall: Recall) -> Wording:
        surface, kind = reading.surfaces[place], reading.mentions[place].type
        period = reading.period
        letters = [letter for letter in surface if letter.isalpha()]
        once = sum(count == 1 for count in recall.counts.values())
        novelty, nil_share = self.memory.novelty(kind)
        person, location, organisation, work = type_flags([kind])
        return Wording(
            names_person=person,
            names_place=location,
            names_organisation=organisation,
            names_work=work,
            letters=min(len(letters), 10 + len(letters) // 5),
            word_count=min(len(surface.split()), 6),
            abbreviated="." in surface,
            capitals=surface.isupper(),
            lower_case=surface.islower(),
            commonness=max(round(search.commonness), 2),
            namesakes=sum(match.exact > 0 for match in search.matches).bit_length(),
            name_total=recall.total.bit_length(),
            name_novelty=once / recall.total if recall.total else UNKNOWN,
            name_echo=round(recall.echoes / recall.total, 1) if recall.total else UNKNOWN,
            year_only=period[1] - period[0] > 0.5 if period else UNKNOWN,
            person_adjoins=any(
                reading.mentions[at].type == "PER" for at in reading.adjoining(place)
            ),
            project_novelty=round(novelty * 5) / 5,
            project_nil_share=round(nil_share, 1),
        )

    def _gather(self, case: Case, remembered: list[str]) -> None:
        mention = case.reading.mentions[case.place]
        options = {id: self.facts(id) for id in (*case.found, *remembered) if id != NIL}
        for facts, found in self._stand_ins(case):
            options[facts.entity.id] = facts
            case.found = {**case.found, facts.entity.id: found}
        case.options = [facts for id, facts in options.items() if id not in mention.rejected]

    def _stand_ins(self, case: Case) -> list[tuple[Facts, Found]]:
        """The holder of an office that is named, or the works of an author who is.

        They borrow the name and the match of what was named, so that even a model that has
        never met an office weighs them fairly.
        """
        kind, period = case.reading.mentions[case.place].type, case.reading.period
        named = [(self.facts(id), f) for id, f in case.found.items() if f.words >= 0.8][:4]
        if kind in ("PER", "") and period:
            return [
                (holder.also_named(office), found._replace(in_office=1))
                for office, found in reversed(named)
                if "PER" not in office.entity.types
                for holder in self.catalogue.holders(office.entity.id, period)
            ]
        if kind == "WORK" and not any("WORK" in facts.entity.types for facts, _ in named):
            return [
                (work.also_named(author), found._replace(by_named_author=1))
                for author, found in named[:2]
                for work in self.catalogue.works(author.entity.id)[:4]
            ]
        return []


def first_choices(cases: Sequence[Case]) -> Choices:
    rows = [row for case in cases for row in (*map(case.row, case.options), *case.closing_rows())]
    sizes = np.array([len(case.options) + 2 for case in cases])
    return FIRST.complete(np.array(rows, np.float32), sizes)
