"""Testing a model on documents that it has not learned from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linking.features.choices import Choices
from linking.features.entity import NOT_FOUND, NOT_IN_WIKIDATA
from linking.features.layout import OPTION, SECOND
from linking.ranking.trees import Forest
from linking.training.examples import Examples

_PERMUTED = 1500


def held_out_scores(members: Sequence[Forest], examples: Examples) -> np.ndarray:
    """Each example's scores from the member that never learns from its fold."""
    rows, folds = examples.choices.rows, examples.choices.spread(examples.folds)
    scores = np.zeros(len(rows))
    for fold, member in enumerate(members):
        scores[folds == fold] = member.score(rows[folds == fold])
    return scores


def answers(examples: Examples, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each example's best answer, and whether it is right.

    "Not found" is no answer, so a mention whose entity was not retrieved is always wrong. Nor is
    "not in Wikidata", unless somebody has concluded it of a name in these examples.
    """
    choices, option = examples.choices, examples.choices.rows[:, OPTION]
    barred = option == NOT_FOUND
    if not (option[examples.right_rows] == NOT_IN_WIKIDATA).any():
        barred |= (option == NOT_IN_WIKIDATA) & choices.spread(choices.sizes > 2)
    best = choices.best(np.where(barred, -np.inf, scores))
    return choices.softmax(scores)[best], best == examples.right_rows


def accuracy(examples: Examples, scores: np.ndarray) -> float:
    return float(np.average(answers(examples, scores)[1], weights=examples.weights))


def importance(members: Sequence[Forest], examples: Examples) -> list[dict[str, str | float]]:
    """The accuracy that is lost when one kind of evidence is shuffled among the options."""
    random = np.random.default_rng(0)
    some = examples.select(random.permutation(len(examples.right)) < _PERMUTED)
    rows, sizes = some.choices.rows, some.choices.sizes
    whole = accuracy(some, held_out_scores(members, some))
    # Candidates trade values with candidates, and each of the two other options with its like.
    order = np.arange(len(rows))
    for option in np.unique(rows[:, OPTION]):
        alike = np.flatnonzero(rows[:, OPTION] == option)
        order[alike] = random.permutation(alike)
    drops = []
    for evidence, columns in SECOND.columns.items():
        shuffled = rows.copy()
        shuffled[:, columns] = rows[:, columns][order]
        spoilt = replace(some, choices=Choices(shuffled, sizes))
        drops.append((whole - accuracy(some, held_out_scores(members, spoilt)), evidence.value))
    return [{"label": label, "drop": round(drop, 4)} for drop, label in sorted(drops, reverse=True)]
