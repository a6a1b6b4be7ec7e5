"""Boosted trees as plain arrays, scored with NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

LEAVES = 16
"""The most that a tree may have, so that a set of its leaves fits in 16 bits."""
_ALL = 2**LEAVES - 1
_LOWEST_BIT = np.array([(bits & -bits).bit_length() - 1 for bits in range(_ALL + 1)], np.int8)
_ROWS = 256

SPLIT = np.dtype(
    [
        ("feature", "<i2"),
        ("threshold", "<f4"),
        ("missing_left", "?"),
        ("left", "<u2"),
        ("right", "<u2"),
        ("to_left", "<f4"),
        ("to_right", "<f4"),
    ]
)
"""A split sends a row left if its feature is at most the threshold. `left` and `right` are the
sets of leaves under it, and `to_left` and `to_right` what each way adds to the expected score."""


@dataclass(frozen=True, eq=False)
class Forest:
    """A sum of trees. Leaves are numbered from the left, and unused splits are all zero."""

    splits: np.ndarray
    """Of type SPLIT, one row of LEAVES - 1 for each tree."""
    values: np.ndarray
    """One row of LEAVES for each tree."""

    @classmethod
    def empty(cls) -> "Forest":
        return cls(np.zeros((0, LEAVES - 1), SPLIT), np.zeros((0, LEAVES), np.float32))

    @classmethod
    def where(cls, feature: int, value: int) -> "Forest":
        """One tree that scores 1 where a feature of whole numbers has a value, and otherwise 0."""
        splits, values = np.zeros((1, LEAVES - 1), SPLIT), np.zeros((1, LEAVES), np.float32)
        splits[0, 0] = feature, value - 0.5, True, 0b001, 0b110, 0, 0
        splits[0, 1] = feature, value + 0.5, False, 0b010, 0b100, 1, 0
        values[0, 1] = 1
        return cls(splits, values)

    @classmethod
    def sum(cls, forests: Sequence["Forest"]) -> "Forest":
        return cls(
            np.concatenate([forest.splits for forest in forests]),
            np.concatenate([forest.values for forest in forests]),
        )

    def times(self, factor: float) -> "Forest":
        splits = self.splits.copy()
        splits["to_left"] *= factor
        splits["to_right"] *= factor
        return Forest(splits, self.values * np.float32(factor))

    def reindexed(self, columns: Sequence[int]) -> "Forest":
        """The same trees for rows in which feature i stands at columns[i]."""
        splits = self.splits.copy()
        splits["feature"] = np.asarray(columns)[splits["feature"]]
        return Forest(splits, self.values)

    @cached_property
    def _tables(self) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """For each feature: its thresholds, and the leaves that each interval leaves open.

        A row's leaf is the leftmost that no feature closes (Lucchese et al., QuickScorer, 2015).
        That takes one pass per feature over all trees at once, instead of a walk down each.
        """
        tables = []
        used = self.splits["left"] > 0
        for feature in np.unique(self.splits["feature"][used]):
            trees, nodes = np.nonzero(used & (self.splits["feature"] == feature))
            splits = self.splits[trees, nodes]
            edges = np.unique(np.append(splits["threshold"], np.float32("inf")))
            table = np.full((len(edges) + 1, len(self.values)), _ALL, np.uint16)
            past = np.searchsorted(edges, splits["threshold"]) + 1
            np.bitwise_and.at(table, (past, trees), ~splits["left"])
            table = np.bitwise_and.accumulate(table, axis=0)
            table[-1] = _ALL  # Missing values sort after infinity.
            right = ~splits["missing_left"]
            np.bitwise_and.at(table[-1], trees[right], ~splits["left"][right])
            tables.append((int(feature), edges, table))
        return tables

    def _leaves(self, rows: np.ndarray) -> np.ndarray:
        open_leaves = np.full((len(rows), len(self.values)), _ALL, np.uint16)
        for feature, edges, table in self._tables:
            open_leaves &= table.take(edges.searchsorted(rows[:, feature]), axis=0)
        return _LOWEST_BIT.take(open_leaves)

    def score(self, rows: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(rows))
        starts = np.arange(len(self.values), dtype=np.int32) * LEAVES
        for at in range(0, len(rows), _ROWS):
            leaves = self._leaves(rows[at : at + _ROWS])
            scores[at : at + _ROWS] = self.values.take(leaves + starts).sum(axis=1)
        return scores

    @cached_property
    def _paths(self) -> tuple[np.ndarray, np.ndarray]:
        """For each leaf, the features on the way to it and what each added."""
        leaf = (1 << np.arange(LEAVES))[None, :, None]
        splits = self.splits[:, None, :]
        added = np.where(splits["left"] & leaf, splits["to_left"], 0)
        added += np.where(splits["right"] & leaf, splits["to_right"], 0)
        depth = max(int((added != 0).sum(axis=2).max(initial=0)), 1)
        order = np.argsort(added == 0, axis=2, kind="stable")[:, :, :depth]
        features = np.take_along_axis(np.broadcast_to(splits["feature"], added.shape), order, 2)
        return features.reshape(-1, depth), np.take_along_axis(added, order, 2).reshape(-1, depth)

    def contributions(self, rows: np.ndarray) -> np.ndarray:
        """What each feature added to each row's score, along the paths that the row took."""
        features, added = self._paths
        starts = np.arange(len(self.values)) * LEAVES
        result = np.zeros(rows.shape)
        for at in range(0, len(rows), _ROWS):
            for row, leaves in enumerate(self._leaves(rows[at : at + _ROWS]) + starts, at):
                result[row] = np.bincount(
                    features.take(leaves, 0).ravel(), added.take(leaves, 0).ravel(), rows.shape[1]
                )
        return result
