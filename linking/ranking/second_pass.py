"""The second pass: a short list for each mention, described in full."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from rapidfuzz.distance import Levenshtein

from linking.ranking.catalogue import Facts
from linking.ranking.choices import Choices
from linking.ranking.context import DATE, ORDER, Reading, Setting, likeness
from linking.ranking.encoded import Encoded
from linking.ranking.features import (
    SECOND,
    UNKNOWN,
    Milieu,
    Nearby,
    Precedent,
    Spelling,
)
from linking.ranking.first_pass import Case, FirstPass, first_choices, query_of
from linking.ranking.memory import ANY, Memory, Use
from linking.ranking.names import LONGEST_NAME, overlap, spelling_likeness
from linking.ranking.recall import recency
from linking.ranking.surroundings import Profile, Resolution, Scene, Viewpoint
from linking.ranking.trees import Forest
from linking.records import NIL
from linking.text import fold

if TYPE_CHECKING:
    from linking.dense.retriever import DenseRetriever

_SHORT_LIST = 10
_ALWAYS_KEPT = 3
_HOPELESS = 0.001
_SETTLED = 0.97
_GUESSED = 0.25
_NO_PRECEDENT = Precedent()


@lru_cache(maxsize=40_000)
def _spelling(surface: str, name: str, names: tuple[str, ...]) -> Spelling:
    """Compare a surface, and its name without articles, with an entity's names."""
    whole, words = fold(surface[:LONGEST_NAME]), name.split()
    if not names or not names[0] or not words:
        return Spelling()
    tokens, label = set(whole.split()), set(names[0].split())
    best = max(names, key=lambda other: (sum(overlap(name, other)), other == names[0]))
    return Spelling(
        min(Levenshtein.distance(whole, names[0]), 20),
        1 - len(tokens & label) / len(tokens | label),
        max(spelling_likeness(form, other) for form in {whole, name} for other in names),
        max(overlap(name, other)[0] for other in names),
        overlap(name, best)[1],
        overlap(name, names[0])[0],
        overlap(words[0], best.partition(" ")[0])[0],
        overlap(words[-1], names[0].rpartition(" ")[2])[0],
    )


def _likenesses(setting: Setting, uses: list[Use]) -> tuple[float, float, float]:
    if not uses:
        return UNKNOWN, UNKNOWN, UNKNOWN
    return (
        max([likeness(setting.beside, use.setting.beside) for use in uses]),
        max([likeness(setting.around, use.setting.around) for use in uses]),
        max([likeness(setting.company, use.setting.company) for use in uses]),
    )


def _precedent(memory: Memory, case: Case, view: Viewpoint, answer: str) -> Precedent:
    reading, own = case.reading, case.reading.document.id
    everywhere = memory.trails(ANY)
    trail = everywhere.get(answer)
    if trail is None or not trail.count(own):
        return _NO_PRECEDENT
    named = memory.trails(("name", reading.names[case.place])).get(answer)
    same = _likenesses(view.setting, named.sample(reading) if named else [])
    by_date, by_order = (shares.get(answer, UNKNOWN) for shares in case.recall.votes)
    beside = together = 0.0
    for other in view.adjoining:
        cue = "beside", other.entity.id, reading.mentions[case.place].type
        if pair := memory.trails(cue).get(answer):
            beside = max(beside, pair.count(own) / (everywhere[other.entity.id].count(own) + 1))
    if answer == NIL:
        return Precedent(by_date, by_order, UNKNOWN, UNKNOWN, *same, beside_share=beside)
    for other in view.company[:4]:
        if other.entity.id != answer and (theirs := everywhere.get(other.entity.id)):
            few, many = sorted((trail.uses, theirs.uses), key=len)
            sample = [document for document in islice(few, 100) if document != own]
            shared = sum(document in many for document in sample) * max(len(few) / 100, 1)
            together = max(together, shared / (theirs.count(own) + 1))
    return Precedent(
        by_date,
        by_order,
        recency(min(trail.gaps(reading, DATE), default=None)),
        recency(min(trail.gaps(reading, ORDER), default=None)),
        *same,
        *_likenesses(view.setting, trail.sample(reading)),
        beside_share=beside,
        together=together,
    )


def _ranked(cases: Sequence[Case], shortlist: Forest) -> list[list[float]]:
    """Put each case's options in the first pass's order, and give their probabilities."""
    if not cases:
        return []
    choices = first_choices(cases)
    chances = choices.softmax(shortlist.score(choices.rows)).tolist()
    ranked = []
    for case, start in zip(cases, choices.starts.tolist(), strict=True):
        pairs = sorted(
            zip(chances[start : start + len(case.options)], case.options, strict=True),
            key=lambda pair: -pair[0],
        )
        case.options = [facts for _, facts in pairs]
        ranked.append([chance for chance, _ in pairs])
    return ranked


class SecondPass:
    """Shortens the first pass's lists, and adds what the document and the encoder propose."""

    def __init__(self, first: FirstPass, cases: Sequence[Case], shortlist: Forest) -> None:
        self._first = first
        self._chances = dict(zip(cases, _ranked(cases, shortlist), strict=True))
        guesses: dict[Reading, dict[int, Resolution]] = {case.reading: {} for case in cases}
        for case, chances in self._chances.items():
            if chances and chances[0] >= _GUESSED:
                guesses[case.reading][case.place] = Resolution(case.options[0], chances[0])
        self._scenes = {reading: Scene(reading, some, first) for reading, some in guesses.items()}
        self._profile = Profile(self._scenes.values(), first)
        self._read_titles([case for case in cases if self._is_open(case)], shortlist)

    def _is_open(self, case: Case) -> bool:
        return max(self._chances[case], default=0) < _SETTLED

    def _read_titles(self, cases: Sequence[Case], shortlist: Forest) -> None:
        readings = dict.fromkeys(case.reading for case in cases if case.reading.document.title)
        scenes = {reading.heading(): self._scenes[reading] for reading in readings}
        names = self._first.cases([(title, at) for title in scenes for at in title.indexes])
        for case, chances in zip(names, _ranked(names, shortlist), strict=True):
            for facts, chance in zip(case.options[:2], chances, strict=False):
                if chance >= _GUESSED / 2:
                    scenes[case.reading].titled[facts.entity.id] = Resolution(facts, chance)

    def choices(self, cases: Sequence[Case], dense: "DenseRetriever | None") -> Choices:
        """Complete the cases' options, and describe them."""
        catalogue = self._first.catalogue
        encoded = Encoded(dense, cases)
        catalogue.load(id for hits in encoded.proposals for id in hits)
        longer = {
            case: query_of(surface, case.reading, case.place)
            for case in cases
            if self._is_open(case) and (surface := case.reading.longer(case.place))
        }
        searches = catalogue.search(longer.values())
        rows = []
        for case, proposed in zip(cases, encoded.proposals, strict=True):
            view = Viewpoint(self._scenes[case.reading], case.place)
            if case in longer:
                matches = searches[longer[case]].matches
                view.longer = {m.id: m.words * (1 + m.covered) / 2 for m in matches}
            options = [*self._short_list(case), *map(self._first.facts, view.namesakes())]
            if self._is_open(case):
                options += self._further(case, view, proposed)
            rejected = (NIL, *case.reading.mentions[case.place].rejected)
            unique: dict[str, Facts] = {}
            for facts in options:
                unique.setdefault(facts.entity.id, facts)
            case.options = [facts for id, facts in unique.items() if id not in rejected]
            rows += self._rows(case, view)
        table = np.column_stack([np.array(rows, np.float32), encoded.columns(self._profile)])
        return SECOND.complete(table, np.array([len(case.options) + 2 for case in cases]))

    def _short_list(self, case: Case) -> list[Facts]:
        """The likeliest options, and of the rest the two that best suit the project."""
        hopeful = sum(chance > _HOPELESS for chance in self._chances[case])
        size = min(max(hopeful, _ALWAYS_KEPT), _SHORT_LIST)
        name, kind = case.reading.names[case.place], case.reading.mentions[case.place].type
        suited = [
            (trait, facts)
            for facts in case.options[size:hopeful]
            if (trait := self._profile.milieu(facts, name, kind).mean_trait) > 0
        ]
        suited.sort(key=lambda pair: -pair[0])
        return case.options[:size] + [facts for _, facts in suited[:2]]

    def _further(self, case: Case, view: Viewpoint, proposed: list[str]) -> list[Facts]:
        """Candidates that the name alone does not find, for a mention that is still in doubt."""
        first, reading = self._first, case.reading
        kind, name = reading.mentions[case.place].type, reading.names[case.place]
        fuller = [id for id, likeness in view.longer.items() if likeness > 0.6][:2]
        more = [facts for id in proposed + fuller if (facts := first.catalogue.get(id))]
        more += view.earlier
        votes = case.recall.votes[ORDER]
        more += map(first.facts, sorted(votes, key=lambda id: (-votes[id], id))[:2])
        titled = [resolution.facts for resolution in self._scenes[reading].titled.values()]
        more += [f for f in titled if kind in f.entity.types or not (kind and f.entity.types)][:3]
        for other in view.adjoining:
            counts = first.memory.counts(("beside", other.entity.id, kind), reading.document.id)
            more += map(first.facts, sorted(counts, key=lambda id: (-counts[id], id))[:2])
            if kind == "WORK":
                works = first.catalogue.works(other.entity.id)
                more += [w for w in works if _spelling(name, name, w.names).forward > 0.5][:3]
        return more

    def _rows(self, case: Case, view: Viewpoint) -> list[tuple[float, ...]]:
        memory, reading = self._first.memory, case.reading
        surface, name = reading.surfaces[case.place], reading.names[case.place]
        rows = [
            (
                *case.row(facts),
                *_spelling(surface, name, facts.names),
                *_precedent(memory, case, view, facts.entity.id),
                *view.nearby(facts),
                *self._profile.milieu(facts, name, reading.mentions[case.place].type),
            )
            for facts in case.options
        ]
        nil, missed = case.closing_rows()
        precedent, nearby = _precedent(memory, case, view, NIL), Nearby(view.same_name(NIL))
        milieu = Milieu(self._profile.recurrence(name))
        rows.append((*nil, *Spelling(), *precedent, *nearby, *milieu))
        rows.append((*missed, *Spelling(), *_NO_PRECEDENT, *Nearby(), *milieu))
        return rows
