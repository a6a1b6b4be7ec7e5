"""How far scores can be trusted. Each function takes scores and whether each answer was right."""

import numpy as np
from numpy.typing import ArrayLike

BINS = 10


def _arrays(scores: ArrayLike, right: ArrayLike, weights: ArrayLike | None) -> list[np.ndarray]:
    given = scores, right, np.ones(np.size(scores)) if weights is None else weights
    return [np.asarray(values, float) for values in given]


def reliability(
    scores: ArrayLike, right: ArrayLike, weights: ArrayLike | None = None
) -> list[dict[str, float]]:
    """Mean score against accuracy, for each tenth of the scale that holds an answer."""
    scores, right, weights = _arrays(scores, right, weights)
    bins = np.minimum((scores * BINS).astype(int), BINS - 1)
    return [
        {
            "confidence": float(np.average(scores[inside], weights=weights[inside])),
            "accuracy": float(np.average(right[inside], weights=weights[inside])),
            "count": round(float(weights[inside].sum()), 2),
        }
        for inside in (bins == index for index in np.unique(bins))
    ]


def calibration_error(
    scores: ArrayLike, right: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """The expected calibration error: the mean gap between score and accuracy over the bins."""
    bins = reliability(scores, right, weights)
    gaps = [abs(entry["confidence"] - entry["accuracy"]) for entry in bins]
    return float(np.average(gaps, weights=[entry["count"] for entry in bins]))


def _thresholds(
    scores: ArrayLike, right: ArrayLike, weights: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score, descending, with the coverage and precision of answering from it up."""
    scores, right, weights = _arrays(scores, right, weights)
    order = np.argsort(-scores)
    answered = np.cumsum(weights[order])
    precision = np.cumsum((weights * right)[order]) / answered
    last = np.append(np.diff(scores[order]) != 0, True)
    return scores[order][last], answered[last] / answered[-1], precision[last]


def coverage_curve(
    scores: ArrayLike, right: ArrayLike, weights: ArrayLike | None = None
) -> list[dict[str, float]]:
    """Precision against coverage, at up to 50 thresholds."""
    threshold, coverage, precision = _thresholds(scores, right, weights)
    points = np.unique(np.searchsorted(coverage, np.linspace(0.02, 1, 50)))
    return [
        {
            "threshold": float(threshold[point]),
            "coverage": float(coverage[point]),
            "precision": float(precision[point]),
        }
        for point in points
    ]


def answerable(scores: ArrayLike, right: ArrayLike, precision: float = 0.98) -> float:
    """The largest share of mentions that one threshold answers with at least this precision."""
    _, coverage, reached = _thresholds(scores, right, None)
    return float(coverage[reached >= precision].max(initial=0))


def point_biserial(scores: ArrayLike, right: ArrayLike) -> float | None:
    """The correlation between score and being right; None where either never varies."""
    scores, right, _ = _arrays(scores, right, None)
    if np.ptp(scores) == 0 or np.ptp(right) == 0:
        return None
    return float(np.corrcoef(scores, right)[0, 1])
