"""The second pass: a short list for each mention, described in full."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from rapidfuzz.distance import Levenshtein

from linking.ranking.choices import Choices
from linking.ranking.context import Reading, Setting, likeness
from linking.ranking.features import (
    SECOND,
    UNKNOWN,
    Milieu,
    Nearby,
    Precedent,
    Spelling,
    Vectors,
)
from linking.ranking.first_pass import Case, FirstPass, first_choices, recency
from linking.ranking.memory import ANY, Memory, Use
from linking.ranking.names import overlap, spelling_likeness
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
_HITS = 20
_DENSE_CANDIDATES = 4
_NO_PRECEDENT = Precedent()


@lru_cache(maxsize=100_000)
def _spelling(surface: str, name: str, names: tuple[str, ...]) -> Spelling:
    """Compare a surface, and its name without articles, with an entity's names."""
    whole, words = fold(surface[:200]), name.split()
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
    same = _likenesses(view.setting, named.sample(reading.year, own) if named else [])
    if answer == NIL:
        return Precedent(UNKNOWN, *same)
    beside = together = 0.0
    for other in view.adjoining:
        cue = "beside", other.entity.id, reading.mentions[case.place].type
        if pair := memory.trails(cue).get(answer):
            beside = max(beside, pair.count(own) / (everywhere[other.entity.id].count(own) + 1))
    for other in view.company[:4]:
        if other.entity.id != answer and (theirs := everywhere.get(other.entity.id)):
            few, many = sorted((trail.uses, theirs.uses), key=len)
            sample = [document for document in islice(few, 100) if document != own]
            shared = sum(document in many for document in sample) * max(len(few) / 100, 1)
            together = max(together, shared / (theirs.count(own) + 1))
    return Precedent(
        recency(trail.gap(reading.year, own)),
        *same,
        *_likenesses(view.setting, trail.sample(reading.year, own)),
        beside_share=beside,
        together=together,
    )


class SecondPass:
    """Shortens the first pass's lists, and adds what the document and the encoder propose."""

    def __init__(self, first: FirstPass, cases: Sequence[Case], shortlist: Forest) -> None:
        self._first = first
        self._settled: set[Case] = set()
        guesses: defaultdict[Reading, dict[int, Resolution]] = defaultdict(dict)
        choices = first_choices(cases)
        chances = choices.softmax(shortlist.score(choices.rows)).tolist()
        for case, start in zip(cases, choices.starts.tolist(), strict=True):
            own = chances[start : start + len(case.options)]
            order = sorted(range(len(own)), key=lambda index: -own[index])[:_SHORT_LIST]
            kept = order[:_ALWAYS_KEPT] + [i for i in order[_ALWAYS_KEPT:] if own[i] > _HOPELESS]
            case.options = [case.options[index] for index in kept]
            guessed = guesses[case.reading]
            if kept and own[kept[0]] >= 0.25:
                guessed[case.place] = Resolution(case.options[0], own[kept[0]])
                if own[kept[0]] >= _SETTLED:
                    self._settled.add(case)
        self._scenes = {reading: Scene(reading, some, first) for reading, some in guesses.items()}
        self._profile = Profile(self._scenes.values(), first)

    def choices(self, cases: Sequence[Case], dense: "DenseRetriever | None") -> Choices:
        """Complete the cases' options, and describe them."""
        encoded = _Encoded(dense, cases)
        self._first.catalogue.load(id for hits in encoded.proposals for id in hits)
        rows = []
        for case, proposed in zip(cases, encoded.proposals, strict=True):
            view = Viewpoint(self._scenes[case.reading], case.place)
            self._extend(case, view, proposed)
            rows += self._rows(case, view)
        table = np.column_stack([np.array(rows, np.float32), encoded.columns()])
        return SECOND.complete(table, np.array([len(case.options) + 2 for case in cases]))

    def _extend(self, case: Case, view: Viewpoint, proposed: list[str]) -> None:
        first, reading = self._first, case.reading
        mention, name = reading.mentions[case.place], reading.names[case.place]
        more = [first.facts(id) for id in view.namesakes() if id != NIL]
        if case not in self._settled:
            more += [facts for id in proposed if (facts := first.catalogue.get(id))]
            more += view.earlier
            for other in view.adjoining:
                cue = "beside", other.entity.id, mention.type
                counts = first.memory.counts(cue, reading.document.id)
                likeliest = sorted(counts, key=lambda answer: (-counts[answer], answer))[:2]
                more += [first.facts(id) for id in likeliest if id != NIL]
                if mention.type == "WORK":
                    works = first.catalogue.works(other.entity.id)
                    more += [w for w in works if _spelling(name, name, w.names).forward > 0.5][:3]
        options = {facts.entity.id: facts for facts in case.options}
        for facts in more:
            options.setdefault(facts.entity.id, facts)
        case.options = [facts for id, facts in options.items() if id not in mention.rejected]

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
        rows.append((*nil, *Spelling(), *precedent, *nearby, *Milieu()))
        rows.append((*missed, *Spelling(), *_NO_PRECEDENT, *Nearby(), *Milieu()))
        return rows


class _Encoded:
    """The encoder's part. Without vectors it proposes nothing and its features are unknown."""

    def __init__(self, dense: "DenseRetriever | None", cases: Sequence[Case]) -> None:
        self._dense, self._cases = dense, cases
        self.proposals: list[list[str]] = [[] for _ in cases]
        if dense is None:
            return
        documents = [
            replace(case.reading.document, mentions=(case.reading.mentions[case.place],))
            for case in cases
        ]
        self._queries = dense.encode(documents)
        self._hits = dense.search(self._queries.names, k=_HITS)
        self.proposals = [hits.ids[:_DENSE_CANDIDATES] for hits in self._hits]

    def columns(self) -> np.ndarray:
        blocks = [
            np.full((len(case.options) + 2, len(Vectors._fields)), UNKNOWN, np.float32)
            for case in self._cases
        ]
        if self._dense is None:
            return np.concatenate(blocks)
        listed = [
            [at for at, facts in enumerate(case.options) if facts.names]
            if len(hits.ids) > 1
            else []
            for case, hits in zip(self._cases, self._hits, strict=True)
        ]
        entities = [
            [case.options[at].entity for at in some]
            for case, some in zip(self._cases, listed, strict=True)
        ]
        distances = self._dense.distances(self._queries.names, entities)
        described = {
            entity.id: entity for some in entities for entity in some if entity.description
        }
        vectors = self._dense.describe(list(described.values())) if described else []
        descriptions = dict(zip(described, vectors, strict=True))
        for index, (block, hits) in enumerate(zip(blocks, self._hits, strict=True)):
            relative = np.clip(hits.relative(distances[index]), -1, 8)
            known = sorted(value for value in relative.tolist() if value == value)
            if not known:
                continue
            block[:, 1:5] = known[0], known[-1], sum(known) / len(known), known[len(known) // 2]
            block[:, 6] = hits.distances[0] / max(hits.distances[-1], 1e-9)
            block[listed[index], 0] = relative
            block[listed[index], 5] = 1 / (2 + relative)
            for at, entity in zip(listed[index], entities[index], strict=True):
                if entity.id in descriptions:
                    block[at, 7] = descriptions[entity.id] @ self._queries.contexts[index]
        return np.concatenate(blocks)
