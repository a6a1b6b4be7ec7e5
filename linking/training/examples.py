"""Turning decisions into examples that give nothing away."""

import math
import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linking.candidates.generation import Span
from linking.candidates.memory import ANY, Memory
from linking.features.choices import Choices
from linking.folds import fold_of
from linking.linker import Key
from linking.records import Document, Entity, is_qid

MOST_EXAMPLES = 12_000
_COPIES = 8
IGNORED, POSSIBLE = 1, 2
"""Options about which a link to an entry that nobody has looked up says nothing.

Beside the entry itself, Wikidata's candidates are ignored. Where the entry is withheld, the answer
may be any of them, or none.
"""


@dataclass(frozen=True, eq=False)
class Examples:
    """Mentions to learn from. `right`, `weights` and `folds` have one value for each."""

    choices: Choices
    right: np.ndarray
    """The position of the right option in its group."""
    weights: np.ndarray
    folds: np.ndarray
    doubts: np.ndarray
    """For each row: IGNORED, POSSIBLE or 0."""

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        arrays = ((part.right, part.weights, part.folds, part.doubts) for part in parts)
        choices = Choices.join([part.choices for part in parts])
        return cls(choices, *map(np.concatenate, zip(*arrays, strict=True)))

    @property
    def right_rows(self) -> np.ndarray:
        return self.choices.starts + self.right

    def select(self, mask: np.ndarray) -> "Examples":
        own = self.right[mask], self.weights[mask], self.folds[mask]
        return Examples(self.choices.select(mask), *own, self.doubts[self.choices.spread(mask)])

    def first(self, count: int) -> "Examples":
        """The leading examples, without a copy of their rows."""
        sizes = self.choices.sizes[:count]
        own = self.right[:count], self.weights[:count], self.folds[:count]
        rows = slice(sizes.sum())
        return Examples(Choices(self.choices.rows[rows], sizes), *own, self.doubts[rows])

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """The probabilities among the options that are not ignored."""
        return self.choices.softmax(np.where(self.doubts == IGNORED, -np.inf, scores))

    def targets(self, scores: np.ndarray) -> np.ndarray:
        """1 for the right option. Where several are possible, they share it by their scores."""
        allowed = self.doubts == POSSIBLE
        allowed[self.right_rows] = True
        return self.choices.softmax(np.where(allowed, scores, -np.inf))

    def loss(self, scores: np.ndarray, targets: np.ndarray) -> float:
        """The weighted cross-entropy."""
        logs = np.log(np.maximum(self.chances(scores), 1e-12))
        return float(-self.choices.spread(self.weights) @ (targets * logs))


@dataclass(frozen=True, slots=True)
class Judgement:
    answer: str
    weight: float
    fold: int


def judgements(documents: Iterable[Document]) -> dict[Key, Judgement]:
    """The decisions, with a few standing for all that one bulk action gave one answer.

    Together n such copies weigh 1 + ln n: 800 count as fewer than eight judgements.
    """
    found = {}
    copies: defaultdict[tuple[int, str], list[tuple[Key, int]]] = defaultdict(list)
    for document in documents:
        fold = fold_of(document)
        for index, mention in enumerate(document.mentions):
            if mention.answer is not None and mention.action is None:
                found[document.id, index] = Judgement(mention.answer, 1.0, fold)
            elif mention.answer is not None and mention.action is not None:
                copies[mention.action, mention.answer].append(((document.id, index), fold))
    for (_, answer), group in copies.items():
        kept = group[:: math.ceil(len(group) / _COPIES)]
        weight = (1 + math.log(len(group))) / len(kept)
        found.update({key: Judgement(answer, weight, fold) for key, fold in kept})
    return found


def sample(found: dict[Key, Judgement]) -> dict[Key, Judgement]:
    """At most MOST_EXAMPLES, by whole documents. The rest still serve as memory."""
    order = sorted({document for document, _ in found})
    random.Random(0).shuffle(order)
    turn = {document: at for at, document in enumerate(order)}
    return {key: found[key] for key in sorted(found, key=lambda key: turn[key[0]])[:MOST_EXAMPLES]}


def undecided(document: Document, shown: Collection[int] = ()) -> Document:
    """A document as it was before review, but for the mentions that are `shown`."""
    kept = set(shown)
    mentions = tuple(
        mention if index in kept else replace(mention, answer=None, rejected=())
        for index, mention in enumerate(document.mentions)
    )
    return replace(document, mentions=mentions)


def already_decided(document: Document, chance: random.Random) -> Sequence[int]:
    """For one document in five, the mentions that an editor might have got through."""
    mentions = len(document.mentions)
    if mentions < 2 or chance.random() > 0.2:
        return ()
    count = chance.randint(1, max(mentions // 2, 1))
    return chance.choice((range(count), chance.sample(range(mentions), count)))


def withheld(memory: Memory, documents: Iterable[Document], share: float) -> dict[str, set[str]]:
    """By document, entries that no other document names, and that may exist only for its sake.

    These are all that were made for a mention, and a share of those that came from a list.
    """
    chance, entries, named = random.Random(0), memory.register.entries, memory.occurrences(ANY)
    found: dict[str, set[str]] = {}
    for document in documents:
        answers = sorted({m.answer for m in document.mentions if m.answer in entries}, key=str)
        found[document.id] = {
            id
            for id in answers
            if id
            and len(named[id].uses) == 1
            and (not entries[id].listed or chance.random() < share)
        }
    return found


def labelled(
    spans: Sequence[Span],
    choices: Choices,
    truth: Mapping[Key, Judgement],
    entries: Mapping[str, Entity],
) -> Examples:
    """Mark the right option: a candidate, "not in Wikidata" or "not found".

    `entries` is the register with all that has been withheld from it.
    """
    known = [truth[span.key] for span in spans]
    marks = [
        _marks(span, j.answer, entries.get(j.answer)) for span, j in zip(spans, known, strict=True)
    ]
    return Examples(
        choices,
        np.array([right for right, _ in marks]),
        np.array([judgement.weight for judgement in known]),
        np.array([judgement.fold for judgement in known]),
        np.array([doubt for _, doubts in marks for doubt in doubts], np.int8),
    )


def _marks(span: Span, answer: str, entry: Entity | None) -> tuple[int, list[int]]:
    ids, memory = [profile.id for profile in span.options], span.memory
    withheld = memory.withheld.get(span.context.document.id, ())
    hidden = answer in withheld or answer not in memory.register.entries
    if entry and hidden:
        answer = entry.item or answer
    nil, missed, sure = len(ids), len(ids) + 1, [0] * (len(ids) + 2)
    if entry is None or entry.item or entry.not_in_wikidata:
        absent = not is_qid(answer) and (entry is None or hidden)
        return ids.index(answer) if answer in ids else nil if absent else missed, sure
    outside = [id not in memory.register.entries and id not in memory.surfaces for id in ids]
    if hidden:
        return missed, [*(POSSIBLE * each for each in outside), POSSIBLE, 0]
    return ids.index(answer) if answer in ids else missed, [*(IGNORED * o for o in outside), 0, 0]
