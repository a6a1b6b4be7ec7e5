"""Telling fully tagged documents from half-tagged ones, by the names that a detector expects.

Each proposal in a document's bare text is a trial: editors who tagged everything have tagged it
about as often as the detector says, and editors who stopped halfway, half as often.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import scipy

from linking.records import Document, Mention
from linking.text import Taken, fold

PARTIAL_SHARE = 0.5
LEAST_PROBABILITY = 0.7
"""That a document is fully tagged. Wrongly learning that names are absent is the greater harm."""
MOST_TRIALS = 25
"""A longer document counts as this many: the detector's errors in it are not independent."""


class Trial(NamedTuple):
    document: int
    name: str
    type: str
    confidence: float
    tagged: float
    """The share of the name's proposals in the document that overlap a tag."""


def _trials(number: int, document: Document, proposed: Sequence[Mention]) -> list[Trial]:
    """One for each distinct name that a detector proposed without seeing the document's tags."""
    taken = Taken(document.text, ((m.start, m.end) for m in document.mentions))
    named = defaultdict(list)
    for mention in proposed:
        named[fold(document.surface(mention))].append(mention)
    return [
        Trial(
            number,
            name,
            uses[0].type,
            sum(m.confidence for m in uses) / len(uses),
            sum(taken.overlaps(m.start, m.end) for m in uses) / len(uses),
        )
        for name, uses in named.items()
    ]


def _without_conventions(every: Sequence[Trial]) -> list[Trial]:
    """An edition may leave out a whole type, or a name such as the writer's own, on purpose."""

    def never_tagged(field: str, least: int) -> set[str]:
        groups = defaultdict(list)
        for trial in every:
            groups[getattr(trial, field)].append(trial.tagged)
        return {
            key for key, tagged in groups.items() if len(tagged) >= least and np.mean(tagged) < 0.1
        }

    # Where little is tagged at all, no omission shows a convention.
    if np.mean([trial.tagged for trial in every] or 0) < 0.25:
        return list(every)
    types, names = never_tagged("type", 20), never_tagged("name", 5)
    return [trial for trial in every if trial.type not in types and trial.name not in names]


def fully_tagged(
    tagged_documents: Sequence[Document],
    proposed: Sequence[Sequence[Mention]],
    full: int = 0,
    partial: int = 0,
) -> list[bool]:
    """The verdict on each of some documents that have tags.

    `full` and `partial` count the project's earlier verdicts. A document too short to tell follows
    the majority.
    """
    documents = len(tagged_documents)
    every = chain.from_iterable(map(_trials, range(documents), tagged_documents, proposed))
    kept = _without_conventions(list(every))
    number = np.array([trial.document for trial in kept], np.intp)
    tagged = np.array([trial.tagged for trial in kept])
    expected = 0.35 + 0.58 * np.array([trial.confidence for trial in kept])
    missed = np.log((1 - expected) / (1 - PARTIAL_SHARE * expected))
    odds = np.bincount(number, missed * (1 - tagged) - np.log(PARTIAL_SHARE) * tagged, documents)
    odds = odds * MOST_TRIALS / np.bincount(number, minlength=documents).clip(MOST_TRIALS)
    prior = 0.5
    for _ in range(20):
        probability = scipy.special.expit(odds + scipy.special.logit(prior))
        prior = min((probability.sum() + full + 1) / (documents + full + partial + 2), 0.9)
    return (probability >= LEAST_PROBABILITY).tolist()
