"""Turning decisions into examples that give nothing away."""

import math
import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linking.candidates.generation import Span
from linking.features.choices import Choices
from linking.linker import Key
from linking.ranking.model import fold_of
from linking.records import Document, is_qid
from linking.training.boosting import Examples

MOST_EXAMPLES = 12_000
_COPIES = 8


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


def labelled(spans: Sequence[Span], choices: Choices, truth: Mapping[Key, Judgement]) -> Examples:
    """Mark the right option: a candidate, "not in Wikidata" or "not found"."""
    known = [truth[span.key] for span in spans]
    right = []
    for span, judgement in zip(spans, known, strict=True):
        ids = [profile.id for profile in span.options]
        beyond = len(ids) + is_qid(judgement.answer)
        right.append(ids.index(judgement.answer) if judgement.answer in ids else beyond)
    return Examples(
        choices,
        np.array(right),
        np.array([judgement.weight for judgement in known]),
        np.array([judgement.fold for judgement in known]),
    )
