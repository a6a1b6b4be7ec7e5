"""Retraining on a project's decisions, without ever making the model worse."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from random import Random
from typing import Any

import numpy as np
from scipy.optimize import minimize

from linking.candidates.memory import Memory
from linking.errors import DelicateError
from linking.evaluation import metrics
from linking.features.entity import NOT_FOUND, NOT_IN_WIKIDATA
from linking.features.layout import OPTION, SECOND, SOURCE
from linking.features.register import OUTSIDE
from linking.folds import FOLDS
from linking.linker import Key, Linker
from linking.progress import Progress, silent
from linking.ranking.model import Model
from linking.ranking.trees import Forest
from linking.records import Document, Entity
from linking.training.boosting import Parameters, grow
from linking.training.examples import (
    Examples,
    Judgement,
    already_decided,
    judgements,
    labelled,
    sample,
    undecided,
    withheld,
)
from linking.training.validation import accuracy, answers, held_out_scores, importance

PARAMETERS = Parameters(
    trees=100, learning_rate=0.1, depth=5, leaf_size=20, penalty=6, feature_share=0.2
)
TRIALS = 100
CALIBRATED = 100
"""The judgements from which a project's probabilities are its own."""
RELIABLE = 0.04
"""The calibration error up to which they are no longer marked provisional."""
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

    With `search`, the trees' hyper-parameters are the best of TRIALS random ones.
    """
    found = judgements(documents)
    if not found:
        raise DelicateError("There are no decisions to learn from yet.")
    truth = sample(found)
    lessons = _lessons(linker, documents, Memory(documents, register), truth, progress)
    examples = lessons.first(len(truth))
    weight = sum(judgement.weight for judgement in found.values())
    base = [member.times(_reliance(examples)) for member in Model.base().members]
    start = held_out_scores(base, lessons)
    parameters = _search(lessons, start, progress) if search else PARAMETERS
    members, scores = _calibrated(examples, base, _continue(lessons, start, parameters, progress))
    testable = len(set(examples.folds)) > 1
    before = accuracy(examples, held_out_scores(active.members, examples))
    after = accuracy(examples, scores)
    enough = testable and weight >= CALIBRATED
    if not testable:
        reason = "The decisions lie in too few documents to test a new model on."
    elif after >= before:
        reason = f"It is right on {after:.1%} of held-out decisions, against {before:.1%}."
    elif active.provisional and enough:
        (members, scores), after = _calibrated(examples, active.members), before
        reason = "New trees did not help, so it is the active model, calibrated on this project."
    else:
        reason = f"It is right on only {after:.1%} of held-out decisions, against {before:.1%}."
    progress("Measuring", 0, 0)
    report: dict[str, Any] = {
        "decisions": sum(m.answer is not None for d in documents for m in d.mentions),
        "judgements": round(weight, 1),
        "documents": sum(any(m.answer is not None for m in d.mentions) for d in documents),
        "parameters": asdict(parameters),
    }
    report |= _measured(examples, members, scores, before) if testable else _UNMEASURED
    # The error of a sample exceeds the true one by about 1 / sqrt(n).
    report["provisional"] = not enough or report["calibration_error"] > RELIABLE + weight**-0.5
    model = Model(Model.base().shortlist, members, report["provisional"])
    return Training(model, testable and after >= before, reason, report)


def _lessons(
    linker: Linker,
    documents: Sequence[Document],
    memory: Memory,
    truth: dict[Key, Judgement],
    progress: Progress,
) -> Examples:
    """Each judgement as a new document would meet it, and then some in harder circumstances."""
    # A list that holds little but what the documents name will not hold the next new name.
    memory.withheld = withheld(memory, documents, share=1 - 4 * memory.unused(""))
    plain = _examples(linker, [undecided(d) for d in documents], memory, truth, progress)
    # Some are half decided, as during review. Others name things that the register lacks.
    chance, again = Random(0), []
    memory.withheld = withheld(memory, documents, share=1)
    for document in documents:
        if shown := already_decided(document, chance):
            again.append(undecided(document, shown))
            memory.withheld[document.id] -= {document.mentions[at].answer for at in shown}
    keys = ((d.id, at) for d in again for at, m in enumerate(d.mentions) if m.answer is None)
    if rest := {key: truth[key] for key in keys if key in truth}:
        return Examples.join([plain, _examples(linker, again, memory, rest, progress)])
    return plain


def _examples(
    linker: Linker,
    documents: Sequence[Document],
    memory: Memory,
    truth: dict[Key, Judgement],
    progress: Progress,
) -> Examples:
    shortlist = Model.base().shortlist
    batches = linker.describe(documents, memory, shortlist, truth, progress)
    return Examples.join(
        [labelled(spans, choices, truth, memory.register.entries) for spans, choices in batches]
    )


def _reliance(examples: Examples) -> float:
    """The weight of the base model, which falls as a project shows how it picks new items."""
    judged = examples.weights @ (examples.choices.rows[examples.right_rows, SOURCE] == OUTSIDE)
    return 1 - 0.7 * judged / (judged + 150)


_UNMEASURED: dict[str, Any] = {
    "held_out": 0,
    **dict.fromkeys(("accuracy", "active_accuracy", "calibration_error")),
    **dict.fromkeys(("reliability", "coverage", "importance"), ()),
}


def _measured(
    examples: Examples, members: Sequence[Forest], scores: np.ndarray, before: float
) -> dict[str, Any]:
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
    examples: Examples, base: Sequence[Forest], own: Sequence[Forest] = ()
) -> tuple[tuple[Forest, ...], np.ndarray]:
    """Weigh the trees so that held-out decisions are as likely as can be.

    Also gives each example's scores under weights that were fitted without its fold.
    """
    closing = [Forest.where(OPTION, option) for option in (NOT_IN_WIKIDATA, NOT_FOUND)]
    parts = [base, own, *([forest] * FOLDS for forest in closing)] if own else [base]
    scores = np.column_stack([held_out_scores(part, examples) for part in parts])
    unseen, folds = np.zeros(len(scores)), examples.choices.spread(examples.folds)
    for fold in range(FOLDS):
        others = replace(examples, weights=examples.weights * (examples.folds != fold))
        unseen[folds == fold] = scores[folds == fold] @ _weights(others, scores)
    weights = _weights(examples, scores)
    members = tuple(
        Forest.sum([part[fold].times(weight) for part, weight in zip(parts, weights, strict=True)])
        for fold in range(FOLDS)
    )
    return members, unseen


def _weights(examples: Examples, scores: np.ndarray) -> list[float]:
    parts = scores.shape[1]
    neutral, firmness = np.array([1, 0.8, 0, 0])[:parts], _FIRMNESS[:parts]
    weights, targets = examples.choices.spread(examples.weights), examples.targets(scores[:, 0])

    def cost(mix: np.ndarray) -> tuple[float, np.ndarray]:
        pull = firmness * (mix - neutral)
        slope = (weights * (examples.chances(scores @ mix) - targets)) @ scores
        return examples.loss(scores @ mix, targets) + pull @ (mix - neutral) / 2, slope + pull

    bounds = [(0.3, 2), (0, 2), (-4, 4), (-4, 4)][:parts]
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
        scores = test_start + forest.score(testing.choices.rows)
        losses.append(testing.loss(scores, testing.targets(test_start)))
    return trials[int(np.argmin(losses))]
