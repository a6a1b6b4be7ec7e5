"""The first pass: many candidates for each mention, described by what is quick to compute."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from linking.ranking.catalogue import Catalogue, Facts, Search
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
    History,
    Standing,
    Wording,
)
from linking.ranking.memory import ANY, Memory
from linking.records import NIL, TYPES, Entity

REGISTERED = 0.9
"""What an entry in the register counts for before anyone has chosen it: nearly one decision."""
_REMEMBERED = 12
_UNMATCHED, _NO_STANDING, _NO_HISTORY = Found(), Standing(), History()


def signed_log(years: float) -> float:
    return round(4 * math.copysign(math.log1p(abs(years)), years)) / 4


def recency(gap: float | None) -> float:
    return UNKNOWN if gap is None else 1 / (1 + math.log1p(12 * gap))


class Recall:
    """What the project's other documents say about one name."""

    def __init__(self, memory: Memory, reading: Reading, place: int, use_register: bool) -> None:
        self._memory, self._year, self._own = memory, reading.year, reading.document.id
        self._name, self._kind = reading.names[place], reading.mentions[place].type
        self.counts = memory.counts(("name", self._name), self._own)
        self.total = sum(self.counts.values())
        self._typed = self.counts
        if self._kind:
            self._typed = memory.counts(("name", self._name, self._kind), self._own)
        self._typed_total = sum(self._typed.values())
        self._rejected = memory.counts(("rejected", self._name), self._own)
        self._registered = memory.registered(self._name) if use_register else []
        self._similar = dict.fromkeys(self._registered, (1.0, 1.0, 0.5))
        for other, forward, backward in memory.similar(self._name):
            counts = memory.counts(("name", other), self._own)
            shares = {answer: n / (sum(counts.values()) + 1) for answer, n in _top(counts, 3)}
            for answer in memory.registered(other)[:_REMEMBERED] if use_register else ():
                shares.setdefault(answer, 0.5)
            for answer, share in shares.items():
                a, b, vote = self._similar.get(answer, (0, 0, 0))
                if forward + backward > a + b:
                    a, b = forward, backward
                self._similar[answer] = a, b, vote + share * (forward * backward + forward) ** 2 / 4
        self._histories: dict[str, History] = {}

    def _recency(self, answer: str) -> float:
        trail = self._memory.trails(("name", self._name))[answer]
        return recency(trail.gap(self._year, self._own))

    def answers(self) -> list[str]:
        """The earlier answers that are worth weighing."""
        answers = [answer for answer, _ in _top(self.counts, _REMEMBERED)]
        if len(self.counts) > _REMEMBERED and self._year is not None:
            answers += sorted(self.counts, key=lambda a: -np.nan_to_num(self._recency(a)))[:6]
        alike = sorted(self._similar, key=lambda answer: -self._similar[answer][2])
        return answers + self._registered[:_REMEMBERED] + alike[:_REMEMBERED]

    def history(self, answer: str, listed: bool = True) -> History:
        if answer not in self._histories:
            self._histories[answer] = self._history(answer, listed)
        return self._histories[answer]

    def _history(self, answer: str, listed: bool) -> History:
        trail = self._memory.trails(ANY).get(answer)
        seen = trail.count(self._own) if trail else 0
        if not seen and answer not in self._similar and answer not in self._rejected:
            return _NO_HISTORY
        count: float = self.counts.get(answer, 0)
        typed: float = self._typed.get(answer, 0)
        if not seen and not listed and answer in self._registered:
            count = typed = REGISTERED
        as_type = self._memory.trails(("type", self._kind)).get(answer)
        rejections = self._rejected.get(answer, 0)
        return History(
            count,
            count / (self.total + rejections + 1),
            typed,
            typed / (self._typed_total + rejections + 1),
            self._recency(answer) if answer in self.counts else UNKNOWN,
            seen or (REGISTERED if answer in self._similar else 0),
            (as_type.count(self._own) if as_type else 0) / seen if seen and self._kind else UNKNOWN,
            *self._similar.get(answer, (0, 0, 0)),
            rejections=rejections,
        )


def _top(counts: dict[str, int], limit: int) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:limit]


@dataclass(slots=True, eq=False)
class Case:
    """A mention on its way through both passes."""

    reading: Reading
    place: int
    recall: Recall
    wording: Wording
    found: dict[str, Found] = field(default_factory=dict)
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
            ),
            *self.recall.history(entity.id, listed=bool(facts.names)),
        )

    def closing_rows(self) -> list[tuple[float, ...]]:
        """The rows of the two options that are no candidate."""
        start = (*self.wording, *_UNMATCHED, *_NO_STANDING)
        nil = self.recall.history(NIL)._replace(entity_count=0, entity_type_share=UNKNOWN)
        return [(*start, *Fit(NOT_IN_WIKIDATA), *nil), (*start, *Fit(NOT_FOUND), *_NO_HISTORY)]


class FirstPass:
    """Gathers candidates from the name index and from earlier decisions.

    While learning, the register is not searched: its entries may have been made by the very
    decisions that are to be predicted.
    """

    def __init__(self, catalogue: Catalogue, memory: Memory, learning: bool) -> None:
        self.catalogue, self.memory, self._learning = catalogue, memory, learning
        self._unlisted: dict[str, Facts] = {}

    def facts(self, id: str, surface: str = "") -> Facts:
        """An answer's entity: from the knowledge base, the register, or else just its name."""
        if facts := self._unlisted.get(id) or self.catalogue.get(id):
            return facts
        label = self.memory.surfaces.get(id) or surface or id
        entity = self.memory.entities.get(id) or Entity(id, label)
        self._unlisted[id] = Facts.of(entity, listed=False)
        return self._unlisted[id]

    def cases(self, places: Sequence[tuple[Reading, int]]) -> list[Case]:
        queries = [
            (reading.surfaces[at][:200], reading.mentions[at].type) for reading, at in places
        ]
        searches = self.catalogue.search(queries)
        found = {
            query: {
                m.id: Found(
                    rank, m.score, m.exact, m.trigram, m.words, m.covered, m.surname,
                    m.abbreviation, m.acronym, m.link_share,
                    round(max(m.popularity, m.link_share), 1),
                )
                for rank, m in enumerate(search.matches)
            }
            for query, search in searches.items()
        }  # fmt: skip
        recalls: dict[tuple[str, str, str], Recall] = {}
        cases = []
        for (reading, place), query in zip(places, queries, strict=True):
            key = reading.document.id, reading.names[place], query[1]
            if key not in recalls:
                recalls[key] = Recall(self.memory, reading, place, not self._learning)
            wording = self._wording(*query, searches[query], recalls[key])
            cases.append(Case(reading, place, recalls[key], wording, found[query]))
        answers = [case.recall.answers() for case in cases]
        self.catalogue.load(answer for some in answers for answer in some)
        for case, remembered in zip(cases, answers, strict=True):
            self._gather(case, remembered)
        return cases

    def _wording(self, surface: str, kind: str, search: Search, recall: Recall) -> Wording:
        letters = [letter for letter in surface if letter.isalpha()]
        once = sum(count == 1 for count in recall.counts.values())
        novelty, nil_share = self.memory.novelty(kind)
        return Wording(
            *(float(kind == each) if kind else UNKNOWN for each in TYPES),
            letters=min(len(letters), 10 + len(letters) // 5),
            word_count=min(len(surface.split()), 6),
            abbreviated="." in surface,
            capitals=surface.isupper(),
            lower_case=surface.islower(),
            commonness=max(round(search.commonness), 2),
            namesakes=sum(match.exact > 0 for match in search.matches).bit_length(),
            name_total=recall.total.bit_length(),
            name_novelty=once / recall.total if recall.total else UNKNOWN,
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
