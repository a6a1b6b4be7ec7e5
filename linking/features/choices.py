"""Rows of features in groups: each group holds the options of one mention."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Choices:
    rows: np.ndarray
    sizes: np.ndarray
    """The number of rows in each group; never zero."""

    @classmethod
    def join(cls, parts: Sequence["Choices"]) -> "Choices":
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.sizes for part in parts]),
        )

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each row its group's value."""
        return np.repeat(values, self.sizes, axis=0)

    def select(self, groups: np.ndarray) -> "Choices":
        """The groups that a mask marks."""
        return Choices(self.rows[self.spread(groups)], self.sizes[groups])

    def softmax(self, scores: np.ndarray) -> np.ndarray:
        odds = np.exp(scores - self.spread(np.maximum.reduceat(scores, self.starts)))
        return odds / self.spread(np.add.reduceat(odds, self.starts))

    def best(self, scores: np.ndarray) -> np.ndarray:
        """The row with the highest score in each group."""
        top = scores == self.spread(np.maximum.reduceat(scores, self.starts))
        return np.minimum.reduceat(np.where(top, np.arange(len(top)), len(top)), self.starts)

    def margins(self, values: np.ndarray) -> np.ndarray:
        """By how much each row leads the best other row of its group; unknown counts as 0."""
        values = np.nan_to_num(values)
        leaders = self.best(values)
        rivals = self.spread(values[leaders])
        others = values.copy()
        others[leaders] = 0
        rivals[leaders] = np.maximum.reduceat(others, self.starts)
        return values - rivals
