"""The many projects that one annotated corpus could have been.

The base model must serve a project with no decisions, a young one and an old one, on a knowledge
base that is richer or poorer than ours, with vectors or without. Each episode is one such project.
"""

import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from linking.candidates.memory import Memory
from linking.candidates.names import name_of
from linking.dense.retriever import DenseRetriever, Hits
from linking.folds import fold_of
from linking.kb import KnowledgeBase, Match
from linking.linker import Key, Linker
from linking.records import NIL, Document, Entity, is_qid
from linking.training.examples import Judgement, already_decided, undecided
from scripts.base_model.invention import invented_corpora, namesake_corpora

_MISREAD = dict(zip("ceilnumrfsaothb", "ecliunntsfoarbh", strict=True))
_FIELDS: dict[str, Any] = {
    "description": "",
    "date": None,
    "types": (),
    "sitelinks": None,
    "aliases": (),
}
_SPARE_HITS = 30
_INVENTED = 32


class Source:
    """A knowledge base with its vectors, whose searches all episodes share."""

    def __init__(self, kb: KnowledgeBase, dense: DenseRetriever | None) -> None:
        self.kb, self.dense = kb, dense
        self.matches: dict[tuple[str, str], list[Match]] = {}
        self.hits: dict[bytes, Hits] = {}

    def linker(self, vectors: bool) -> Linker:
        """One that lacks nothing."""
        dense = _PoorerVectors(self, self.dense, set()) if self.dense and vectors else None
        return Linker(_PoorerBase(self, set(), set(), 0, False), cast(DenseRetriever, dense))


class _PoorerBase(KnowledgeBase):
    """A knowledge base that lacks some entities, and some fields of the others."""

    def __init__(self, source: Source, hidden: set[str], gold: set[str], seed: int, spoil: bool):
        super().__init__(source.kb.path)
        self._source, self._hidden, self._gold, self._seed = source, hidden, gold, seed
        chance = random.Random(seed)
        self._losses = {name: chance.choice((0, 0, 0.3, 0.6)) * spoil for name in _FIELDS}
        # The corpus's own entities are better described than the rest, which real data are not.
        self._only_gold = chance.random() < 0.5

    def match(self, names: Sequence[tuple[str, str]], limit: int = 50) -> list[list[Match]]:
        known = self._source.matches
        new = [name for name in names if name not in known]
        known.update(zip(new, self._source.kb.match(new, limit), strict=True))
        return [known[name] for name in names]

    def get(self, ids: Iterable[str]) -> dict[str, Entity]:
        entities = self._source.kb.get(id for id in ids if id not in self._hidden)
        return {id: self._spoilt(entity) for id, entity in entities.items()}

    def _spoilt(self, entity: Entity) -> Entity:
        if self._only_gold and entity.id not in self._gold:
            return entity
        lost = {
            name: empty
            for at, (name, empty) in enumerate(_FIELDS.items())
            if hash((self._seed, at, int(entity.id[1:]))) % 997 < 997 * self._losses[name]
        }
        if "date" in lost:
            lost["end_date"] = None
        return replace(entity, **lost) if lost else entity


class _PoorerVectors:
    """A retriever that never finds the hidden entities."""

    def __init__(self, source: Source, dense: DenseRetriever, hidden: set[str]) -> None:
        self._known, self._dense, self._hidden = source.hits, dense, hidden

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dense, name)

    def search(self, queries: np.ndarray, k: int) -> list[Hits]:
        new = {query.tobytes(): query for query in queries if query.tobytes() not in self._known}
        found = self._dense.search(np.array(list(new.values())), _SPARE_HITS)
        self._known.update(zip(new, found, strict=True))
        result = []
        for hits in (self._known[query.tobytes()] for query in queries):
            kept = [at for at, id in enumerate(hits.ids) if id not in self._hidden][:k]
            result.append(Hits([hits.ids[at] for at in kept], hits.distances[kept]))
        return result


@dataclass(frozen=True)
class Episode:
    stage: str
    linker: Linker
    documents: list[Document]
    memory: Memory
    truth: dict[Key, Judgement]
    entries: dict[str, Entity]
    """The register, with the entries that the project lacks."""


def episodes(corpus: Sequence[Document], sources: Sequence[Source], seed: int) -> Iterator[Episode]:
    """Projects of every age. The first source is the best, and is used as it is once."""
    simulator = _Simulator(corpus, seed)
    chance = simulator.chance
    yield simulator.episode("mature", sources[0], corpus, corpus, spoil=False)
    for source in sources:
        yield simulator.episode("mature", source, corpus, chance.sample(corpus, len(corpus) // 4))
    for decided in (1, 2, 4, 8, 16, 32, 64, 128, 256):
        for source in sources:
            shuffled = chance.sample(corpus, len(corpus))
            yield simulator.episode("young", source, shuffled[:decided], shuffled[-50:])
    for source in (sources[0], *sources):
        shuffled = chance.sample(corpus, len(corpus))
        while shuffled:
            size = chance.choice((5, 30, 100, 200))
            yield simulator.episode("cold", source, [], shuffled[:size])
            del shuffled[:size]


def invented_episodes(
    sources: Sequence[Source],
) -> Iterator[Episode]:
    for seed, corpus in enumerate(invented_corpora(sources[0].kb, _INVENTED)):
        simulator, source = _Simulator(corpus, seed), sources[seed % len(sources)]
        known = 20 if seed % 4 == 3 else 0
        yield simulator.episode("invented", source, corpus[:known], corpus[known:])
    for seed, (decided, asked) in enumerate(namesake_corpora(sources[0].kb, _INVENTED // 2)):
        yield _Simulator(decided + asked, seed).episode("namesakes", sources[0], decided, asked)


class _Simulator:
    def __init__(self, corpus: Sequence[Document], seed: int) -> None:
        self.chance = random.Random(seed)
        self._documents = Counter(
            answer for d in corpus for answer in {m.answer or NIL for m in d.mentions}
        )
        self._gold = set(filter(is_qid, self._documents))
        self._repeats = Counter(
            (name_of(d.surface(m)), m.answer) for d in corpus for m in d.mentions
        )
        self._misread = {document.id: misread(document, self.chance) for document in corpus}

    def episode(
        self,
        stage: str,
        source: Source,
        decided: Sequence[Document],
        asked: Sequence[Document],
        spoil: bool = True,
    ) -> Episode:
        chance = self.chance
        hidden, renamed = self._withheld(source, bool(decided), spoil)
        register = (
            self._register(source, decided, renamed) if spoil and chance.random() < 0.25 else {}
        )
        renamed |= {id.removeprefix("E"): id for id in register}
        noisy, undated, untyped = (spoil and chance.random() < share for share in (0.4, 0.15, 0.1))

        def recast(document: Document) -> Document:
            mentions = tuple(
                replace(
                    m, answer=renamed.get(m.answer or "", m.answer), type="" if untyped else m.type
                )
                for m in document.mentions
            )
            return replace(
                document,
                text=self._misread[document.id] if noisy else document.text,
                mentions=mentions,
                date=None if undated else document.date,
            )

        documents, truth = [], {}
        for original in asked:
            document, fold = recast(original), fold_of(original)
            shown = already_decided(document, chance)
            documents.append(undecided(document, shown))
            for index, mention in enumerate(document.mentions):
                repeats = self._repeats[
                    name_of(original.surface(mention)), original.mentions[index].answer
                ]
                # The commonest names teach little and would drown the rest.
                if mention.answer and index not in shown and chance.random() ** 2 < 5 / repeats:
                    truth[document.id, index] = Judgement(mention.answer, 1.0, fold)
        kb = _PoorerBase(source, hidden, self._gold, chance.randrange(2**30), spoil)
        dense = None
        if source.dense and chance.random() >= 0.3 * spoil:
            dense = cast(DenseRetriever, _PoorerVectors(source, source.dense, hidden))
        memory = Memory(map(recast, decided), register.values())
        return Episode(stage, Linker(kb, dense), documents, memory, truth, register)

    def _withheld(
        self, source: Source, decided: bool, spoil: bool
    ) -> tuple[set[str], dict[str, str]]:
        """Entities to hide from the knowledge base, and other answers for some absent ones."""
        chance = self.chance
        rate = chance.choice((0, 0.2, 0.5) if decided else (0.3, 0.5, 0.7)) * spoil
        hidden = {id for id in sorted(self._gold) if chance.random() < rate * self._obscurity(id)}
        absent = hidden | (self._gold - source.kb.get(self._gold).keys())
        registered = chance.choice((0, 0.5))
        return hidden, {
            id: f"E{id}" if chance.random() < registered else NIL
            for id in sorted(absent)
            if spoil and chance.random() < 0.75 * min(2 * self._obscurity(id), 1)
        }

    def _register(
        self, source: Source, decided: Sequence[Document], absent: dict[str, str]
    ) -> dict[str, Entity]:
        """Entries for what has been decided, if that is little, and for some of the rest."""
        named = {m.answer for d in decided for m in d.mentions} if len(decided) < 80 else set()
        stocked, identified = self.chance.choice((0, 0.1, 0.5)), self.chance.random() < 0.3
        ids = [id for id in sorted(self._gold) if id in named or self.chance.random() < stocked]
        return {
            f"E{id}": Entity(f"E{id}", e.label, types=e.types, date=e.date, qid=id * identified)
            for id, e in source.kb.get(id for id in ids if id not in absent).items()
        }

    def _obscurity(self, id: str) -> float:
        """How well an entity could pass for one that Wikidata lacks, from 0 to 1."""
        lateness = min(max((math.log10(int(id[1:])) - 3) / 2.5, 0), 1)
        return lateness / self._documents[id] ** 0.35


def misread(document: Document, chance: random.Random) -> str:
    """The text with the errors of OCR in some of its names."""
    letters = list(document.text)
    for mention in document.mentions:
        if mention.end - mention.start > 4 and chance.random() < 0.2:
            at = chance.randrange(mention.start + 1, mention.end)
            letters[at] = _MISREAD.get(letters[at], letters[at])
    return "".join(letters)
