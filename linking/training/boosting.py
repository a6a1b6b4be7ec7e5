"""Growing trees with scikit-learn, so that each mention's probabilities sum to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn._loss.loss import HalfBinomialLoss
from sklearn.ensemble import HistGradientBoostingRegressor

from linking.ranking.trees import LEAVES, SPLIT, Forest
from linking.training.examples import Examples


@dataclass(frozen=True)
class Parameters:
    trees: int
    learning_rate: float
    depth: int
    leaf_size: int
    penalty: float
    """The evidence that a leaf needs before it moves a score far."""
    feature_share: float = 0.3


class _SoftmaxLoss(HalfBinomialLoss):
    """Cross-entropy among the options of each mention, continuing from given scores."""

    def __init__(self, examples: Examples, start: np.ndarray | None) -> None:
        super().__init__()
        self._examples = examples
        self._weights = examples.choices.spread(examples.weights)
        self._start = 0 if start is None else start
        # Where the answer is open, a model that is being continued is held to what it believed.
        self._targets = None if start is None else examples.targets(start)

    def __deepcopy__(self, memo: dict) -> "_SoftmaxLoss":
        return self

    def fit_intercept_only(self, y_true: np.ndarray, sample_weight: None = None) -> np.float64:
        return np.float64(0)

    def gradient_hessian(
        self,
        y_true: np.ndarray,
        raw_prediction: np.ndarray,
        gradient_out: np.ndarray,
        hessian_out: np.ndarray,
        **unused: Any,
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = self._start + raw_prediction.ravel()
        chance = self._examples.chances(scores)
        targets = self._examples.targets(scores) if self._targets is None else self._targets
        gradient_out[:] = (self._weights * (chance - targets)).reshape(gradient_out.shape)
        hessian_out[:] = (self._weights * chance * (1 - chance) + 1e-6).reshape(hessian_out.shape)
        return gradient_out, hessian_out


def grow(
    examples: Examples,
    parameters: Parameters,
    directions: Sequence[int],
    start: np.ndarray | None = None,
    seed: int = 0,
) -> Forest:
    """Trees that improve on the scores `start`.

    A direction of 1 or -1 lets a feature only raise or only lower a score as it grows.
    """
    rows = examples.choices.rows
    # scikit-learn cannot bin a feature that is always missing.
    highest, lowest = np.fmax.reduce(rows, initial=-np.inf), np.fmin.reduce(rows, initial=np.inf)
    varied = np.flatnonzero(highest > lowest)
    if not len(varied):
        return Forest.empty()
    booster = HistGradientBoostingRegressor(
        loss=_SoftmaxLoss(examples, start),
        max_iter=parameters.trees,
        learning_rate=parameters.learning_rate,
        max_depth=parameters.depth,
        max_leaf_nodes=LEAVES,
        min_samples_leaf=parameters.leaf_size,
        l2_regularization=parameters.penalty,
        max_features=parameters.feature_share,
        max_bins=48,
        monotonic_cst=np.asarray(directions)[varied],
        early_stopping=False,
        random_state=seed,
    ).fit(rows[:, varied], np.zeros(len(rows)))
    trees = [_plain_tree(tree.nodes, varied) for (tree,) in booster._predictors]
    return Forest(np.array([splits for splits, _ in trees]), np.array([v for _, v in trees]))


def _plain_tree(nodes: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    splits: list[tuple] = []
    values: list[float] = []

    def visit(index: int) -> tuple[int, float]:
        """The set of leaves under a node, and the mean score of the rows that reached it."""
        node = nodes[index]
        if node["is_leaf"]:
            values.append(node["value"])
            return 1 << len(values) - 1, node["value"]
        (left, left_mean), (right, right_mean) = visit(node["left"]), visit(node["right"])
        share = nodes[node["left"]]["count"] / node["count"]
        mean = share * left_mean + (1 - share) * right_mean
        test = columns[node["feature_idx"]], node["num_threshold"], node["missing_go_to_left"]
        splits.append((*test, left, right, left_mean - mean, right_mean - mean))
        return left | right, mean

    visit(0)
    padded = np.zeros(LEAVES - 1, SPLIT)
    padded[: len(splits)] = splits
    return padded, np.pad(np.array(values, np.float32), (0, LEAVES - len(values)))
