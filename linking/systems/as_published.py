"""The paper's own re-ranker: nine features, boosted trees and a threshold for NIL.

Where the paper's text and its authors' code differ, this follows the code.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz import fuzz
from sklearn.ensemble import GradientBoostingClassifier

from linking.errors import DelicateError
from linking.records import Candidate, Document, Suggestion
from linking.systems import Suggestions
from linking.systems.blocks import CandidateBlock, Retrieval

FEATURES = (
    "distance",
    "min",
    "max",
    "mean",
    "median",
    "levenshtein",
    "jaccard",
    "type_match",
    "days",
)


@dataclass(frozen=True, slots=True)
class Parameters:
    """A column of the paper's table 5, and its threshold for NIL."""

    learning_rate: float
    max_depth: int
    min_samples_leaf: float
    min_samples_split: float
    estimators: int
    block: int
    negatives: int
    nil_threshold: float


PARAMETERS = {
    "dz": Parameters(0.115, 11, 0.0155, 0.015, 350, 50, 10, 0.4),
    "amd": Parameters(0.185, 14, 0.08, 0.02, 300, 20, 6, 0.2),
    "all": Parameters(0.135, 8, 0.01, 0.037, 500, 50, 8, 0.4),
}

_QUALIFIER = re.compile(r"\([^()]*\)")
_SEPARATOR = re.compile(r"\W")


def _days(earlier: str | None, later: str | None) -> int:
    if not earlier or not later:
        return 0
    try:
        return int((np.datetime64(later, "D") - np.datetime64(earlier, "D")).astype(int))
    except ValueError:  # Such as 29 February 1700, a real day in the Julian calendar.
        return 0


def features(block: CandidateBlock) -> np.ndarray:
    """A row of FEATURES for each candidate."""
    distances = block.distances
    of_block = [distances.min(), distances.max(), distances.mean(), np.median(distances)]
    surface = block.document.surface(block.mention).lower().strip()
    words = set(_SEPARATOR.split(surface))
    rows = []
    for entity, distance in zip(block.entities, distances, strict=True):
        title = _QUALIFIER.sub("", entity.label).lower().strip()
        title_words = set(_SEPARATOR.split(title))
        rows.append(
            [
                distance,
                *of_block,
                round(fuzz.ratio(surface, title)),
                len(words & title_words) / len(words | title_words),
                block.mention.type in entity.types,
                _days(entity.date, block.document.date),
            ]
        )
    return np.array(rows, float)


def sample(block: CandidateBlock, negatives: int, random: np.random.Generator) -> list[int]:
    """The right candidate's row, then wrong ones from both sides of the median distance.

    A block without the right candidate gives nothing.
    """
    right = np.array([entity.id == block.mention.answer for entity in block.entities])
    if not right.any():
        return []
    near = block.distances <= np.median(block.distances)
    sides = (np.flatnonzero(side & ~right) for side in (near, ~near))
    wrong = [row for side in sides for row in random.permutation(side)[: negatives // 2]]
    return [int(right.argmax()), *wrong]


class AsPublished:
    def __init__(
        self, retrieval: Retrieval, training: Sequence[Document], parameters: Parameters
    ) -> None:
        self.retrieval, self.parameters = retrieval, parameters
        random = np.random.default_rng(0)
        rows, labels = [], []
        for block in retrieval.blocks(training, parameters.block):
            if chosen := sample(block, parameters.negatives, random):
                rows.append(features(block)[chosen])
                labels += [True] + [False] * (len(chosen) - 1)
        if all(labels):
            raise DelicateError(
                "This system learns from decisions, and found none that the bi-encoder retrieves. "
                "Name a project that has some with --project."
            )
        self.trees = GradientBoostingClassifier(
            learning_rate=parameters.learning_rate,
            max_depth=parameters.max_depth,
            min_samples_leaf=parameters.min_samples_leaf,
            min_samples_split=parameters.min_samples_split,
            n_estimators=parameters.estimators,
            random_state=0,
        ).fit(np.vstack(rows), labels)

    def __call__(self, documents: Sequence[Document]) -> Suggestions:
        blocks = self.retrieval.blocks(documents, self.parameters.block)
        return {block.key: self._suggest(block) for block in blocks}

    def _suggest(self, block: CandidateBlock) -> Suggestion:
        if not block.entities:
            return Suggestion((), none=1.0, nil=1.0)
        rows = features(block)
        scores = self.trees.predict_proba(rows)[:, 1]
        best, *others = np.argsort(-scores, kind="stable")
        top = float(scores[best])
        if top < self.parameters.nil_threshold:
            return Suggestion((), none=1.0, nil=1 - top)
        # Each pair is scored alone. The best keeps its score, and the others share what is left.
        others = [row for row in others if scores[row] >= self.parameters.nil_threshold]
        scores[others] *= (1 - top) / max(scores[others].sum(), 1 - top, 1e-12)
        candidates = tuple(
            Candidate(
                block.entities[row],
                float(scores[row]),
                features=dict(zip(FEATURES, rows[row].tolist(), strict=True)),
            )
            for row in (best, *others)
        )
        return Suggestion(candidates, max(0.0, 1 - sum(c.probability for c in candidates)), 0.0)
