"""Our arrays must mean what scikit-learn's trees mean, in every release of it."""

import numpy as np
import pytest
from scipy.special import expit

from linking.features.choices import Choices
from linking.features.layout import OPTION, SECOND
from linking.ranking.trees import Forest
from linking.training import boosting
from linking.training.boosting import Parameters, grow
from linking.training.examples import Examples
from linking.training.validation import importance

PARAMETERS = Parameters(30, 0.2, 5, 5, 1, feature_share=1.0)


@pytest.fixture(scope="module")
def examples():
    """Of four options the right one has the highest feature 2; feature 0 is never known."""
    random = np.random.default_rng(0)
    rows = random.random((1600, 4), np.float32).round(2)
    right = rows[:, 2].reshape(-1, 4).argmax(axis=1)
    rows[random.random(rows.shape) < 0.1] = rows[:, 0] = np.nan
    return Examples(
        Choices(rows, np.full(400, 4)), right, np.ones(400), np.zeros(400), np.zeros(1600)
    )


def test_scores_equal_scikit_learns(examples, monkeypatch):
    fitted, fit = [], boosting.HistGradientBoostingRegressor.fit
    monkeypatch.setattr(
        boosting.HistGradientBoostingRegressor,
        "fit",
        lambda *given: fitted.append(fit(*given)) or fitted[0],
    )
    rows = examples.choices.rows
    scores = grow(examples, PARAMETERS, [0] * 4).score(rows)
    assert expit(scores) == pytest.approx(fitted[0].predict(rows[:, 1:]), abs=1e-4)
    assert (examples.choices.best(scores) == examples.right_rows).mean() > 0.8


def test_contributions_add_up_and_find_the_cause(examples):
    forest, rows = grow(examples, PARAMETERS, [0] * 4), examples.choices.rows
    contributions = forest.contributions(rows)
    assert np.ptp(forest.score(rows) - contributions.sum(axis=1)) < 1e-3
    assert abs(contributions).sum(axis=0).argmax() == 2


def test_trees_continue_from_given_scores(examples):
    perfect = np.zeros(1600)
    perfect[examples.right_rows] = 20
    assert abs(grow(examples, PARAMETERS, [0] * 4, perfect).values).max() < 0.01


def test_importance_finds_the_evidence_that_a_model_relies_on():
    column = SECOND.names.index("type_match")
    rows = np.zeros((200, len(SECOND.names)), np.float32)
    rows[1::2, column] = 1
    ones = np.ones(100, int)
    first, second, *_ = importance(
        [Forest.where(column, 1)],
        Examples(Choices(rows, 2 * ones), ones, ones, 0 * ones, np.zeros(200)),
    )
    assert first["label"] == "Type"
    assert first["drop"] > 0.5 > second["drop"] == 0


def test_margins_compare_within_a_mention():
    choices = Choices(np.zeros((5, 1)), np.array([3, 2]))
    assert choices.margins(np.array([1, 4, np.nan, 2, 2])).tolist() == [-3, 3, -4, 0, 0]


def test_every_feature_has_one_plain_label():
    columns = [OPTION, *(column for some in SECOND.columns.values() for column in some)]
    assert sorted(columns) == list(range(len(SECOND.names)))
