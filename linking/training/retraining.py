"""Retraining on a project's decisions, without ever making the model worse."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from random import Random
from typing import Any

import numpy as np
from scipy.optimize import minimize

from linking.candidates.memory import Memory
from linking.errors import DelicateError
from linking.evaluation import metrics
from linking.features.entity import NOT_FOUND, NOT_IN_WIKIDATA
from linking.features.layout import OPTION, SECOND
from linking.linker import Key, Linker
from linking.progress import Progress, silent
from linking.ranking.model import FOLDS, Model
from linking.ranking.trees import Forest
from linking.records import Document, Entity
from linking.training.boosting import Examples, Parameters, grow
from linking.training.examples import (
    Judgement,
    already_decided,
    judgements,
    labelled,
    sample,
    undecided,
)
from linking.training.validation import accuracy, answers, held_out_scores, importance

PARAMETERS = Parameters(
    trees=100, learning_rate=0.1, depth=5, leaf_size=20, penalty=6, feature_share=0.2
)
TRIALS = 100
CALIBRATED = 100
"""The judgements from which a project's probabilities are its own."""
_SEARCHED = 3000
# How firmly the weights of the base model, of the project's trees and of the two closing options
# are held where they begin, while the evidence is thin.
_FIRMNESS = np.array([50.0, 5.0, 5.0, 5.0])


@dataclass(frozen=True)
class Training:
    model: Model
    promoted: bool
    reason: str
    metrics: dict[str, Any]


def train(
    linker: Linker,
    documents: Sequence[Document],
    register: Iterable[Entity],
    active: Model,
    *,
    search: bool = False,
    progress: Progress = silent,
) -> Training:
    """Continue from the base model, and compare with the active one on held-out documents.

    The register must hold no entry that was made for a mention: it would give the answer away.
    With `search`, the trees' hyper-parameters are the best of TRIALS random ones.
    """
    found = judgements(documents)
    if not found:
        raise DelicateError("There are no decisions to learn from yet.")
    truth, memory = sample(found), Memory(documents, register)
    examples = _examples(linker, [undecided(d) for d in documents], memory, truth, progress)
    begun, rest = _under_review(documents, truth)
    lessons = examples
    if rest:
        lessons = Examples.join([examples, _examples(linker, begun, memory, rest, progress)])
        examples = lessons.first(len(truth))
    weight = sum(judgement.weight for judgement in found.values())
    base = [member.times(_reliance(weight)) for member in Model.base().members]
    start = held_out_scores(base, lessons)
    parameters = _search(lessons, start, progress) if search else PARAMETERS
    members = _calibrated(examples, base, _continue(lessons, start, parameters, progress))
    testable = len(set(examples.folds)) > 1
    before = accuracy(examples, held_out_scores(active.members, examples))
    after = accuracy(examples, held_out_scores(members, examples))
    enough = testable and weight >= CALIBRATED
    if not testable:
        reason = "The decisions lie in too few documents to test a new model on."
    elif after >= before:
        reason = f"It is right on {after:.1%} of held-out decisions, against {before:.1%}."
    elif active.provisional and enough:
        members, after = _tempered(examples, active.members), before
        reason = "New trees did not help, so it is the active model, calibrated on this project."
    else:
        reason = f"It is right on only {after:.1%} of held-out decisions, against {before:.1%}."
    progress("Measuring", 0, 0)
    report = {
        "decisions": sum(m.answer is not None for d in documents for m in d.mentions),
        "judgements": round(weight, 1),
        "documents": sum(any(m.answer is not None for m in d.mentions) for d in documents),
        "parameters": asdict(parameters),
    }
    report |= _measured(examples, members, before) if testable else _UNMEASURED
    model = Model(Model.base().shortlist, members, provisional=not enough)
    return Training(model, testable and after >= before, reason, report)


def _under_review(
    documents: Sequence[Document], truth: dict[Key, Judgement]
) -> tuple[list[Document], dict[Key, Judgement]]:
    """Some documents half decided, as during review, and their mentions that are still open."""
    chance = Random(0)
    begun = [undecided(d, shown) for d in documents if (shown := already_decided(d, chance))]
    keys = ((d.id, at) for d in begun for at, m in enumerate(d.mentions) if m.answer is None)
    return begun, {key: truth[key] for key in keys if key in truth}


def _examples(
    linker: Linker,
    documents: Sequence[Document],
    memory: Memory,
    truth: dict[Key, Judgement],
    progress: Progress,
) -> Examples:
    shortlist = Model.base().shortlist
    batches = linker.describe(documents, memory, shortlist, truth, progress)
    return Examples.join([labelled(spans, choices, truth) for spans, choices in batches])


def _reliance(judged: float) -> float:
    """The weight of the base model: whole at first, and less as a project can speak for itself."""
    return 1 - 0.7 * judged / (judged + 700)


_UNMEASURED: dict[str, Any] = {
    "held_out": 0,
    **dict.fromkeys(("accuracy", "active_accuracy", "calibration_error")),
    **dict.fromkeys(("reliability", "coverage", "importance"), ()),
}


def _measured(examples: Examples, members: Sequence[Forest], before: float) -> dict[str, Any]:
    scores = held_out_scores(members, examples)
    outcome = *answers(examples, scores), examples.weights
    return {
        "held_out": len(examples.right),
        "accuracy": accuracy(examples, scores),
        "active_accuracy": before,
        "calibration_error": metrics.calibration_error(*outcome),
        "reliability": metrics.reliability(*outcome),
        "coverage": metrics.coverage_curve(*outcome),
        "importance": importance(members, examples),
    }


def _continue(
    examples: Examples, start: np.ndarray, parameters: Parameters, progress: Progress = silent
) -> list[Forest]:
    """For each fold, trees that correct the base model's scores on the other folds."""
    forests = []
    for fold in range(FOLDS):
        progress("Growing trees", fold, FOLDS)
        others = examples.folds != fold
        scores = start[examples.choices.spread(others)]
        forests.append(grow(examples.select(others), parameters, SECOND.directions, scores, fold))
    return forests


def _calibrated(
    examples: Examples, base: Sequence[Forest], own: Sequence[Forest]
) -> tuple[Forest, ...]:
    """Weigh base and project trees so that held-out decisions are as likely as can be."""
    closing = [Forest.where(OPTION, option) for option in (NOT_IN_WIKIDATA, NOT_FOUND)]
    parts = [base, own, *([forest] * FOLDS for forest in closing)]
    weights = _weights(examples, [held_out_scores(part, examples) for part in parts])
    return tuple(
        Forest.sum([part[fold].times(weight) for part, weight in zip(parts, weights, strict=True)])
        for fold in range(FOLDS)
    )


def _tempered(examples: Examples, members: Sequence[Forest]) -> tuple[Forest, ...]:
    """The same order of candidates, with probabilities that fit the project."""
    (weight,) = _weights(examples, [held_out_scores(members, examples)])
    return tuple(member.times(weight) for member in members)


def _weights(examples: Examples, parts: list[np.ndarray]) -> list[float]:
    scores, choices = np.column_stack(parts), examples.choices
    neutral, firmness = np.array([1, 0.8, 0, 0])[: len(parts)], _FIRMNESS[: len(parts)]
    weights, wanted = (
        choices.spread(examples.weights),
        examples.weights @ scores[examples.right_rows],
    )

    def cost(mix: np.ndarray) -> tuple[float, np.ndarray]:
        pull = firmness * (mix - neutral)
        expected = (weights * choices.softmax(scores @ mix)) @ scores
        return examples.loss(scores @ mix) + pull @ (mix - neutral) / 2, expected - wanted + pull

    bounds = [(0.3, 2), (0, 2), (-4, 4), (-4, 4)][: len(parts)]
    return minimize(cost, neutral, jac=True, bounds=bounds).x.tolist()


def _search(examples: Examples, start: np.ndarray, progress: Progress) -> Parameters:
    """Random search, as in the paper. Each trial is tested on one fold of a sample."""
    random = np.random.default_rng(0)
    chosen = random.permutation(len(examples.right)) < _SEARCHED
    learn, test = chosen & (examples.folds > 0), chosen & (examples.folds == 0)
    if not (learn.any() and test.any()):
        return PARAMETERS
    learning, testing = examples.select(learn), examples.select(test)
    learn_start, test_start = (start[examples.choices.spread(mask)] for mask in (learn, test))
    trials = [PARAMETERS] + [
        Parameters(
            trees=int(random.integers(20, 160)),
            learning_rate=round(float(10 ** random.uniform(-1.6, -0.7)), 3),
            depth=int(random.integers(2, 9)),
            leaf_size=int(10 ** random.uniform(1, 2.4)),
            penalty=round(float(10 ** random.uniform(0, 1.7)), 1),
            feature_share=round(float(random.uniform(0.1, 0.8)), 2),
        )
        for _ in range(TRIALS - 1)
    ]
    losses = []
    for done, trial in enumerate(trials):
        progress("Searching for parameters", done, len(trials))
        forest = grow(learning, trial, SECOND.directions, learn_start)
        losses.append(testing.loss(test_start + forest.score(testing.choices.rows)))
    return trials[int(np.argmin(losses))]
