"""A linear-chain conditional random field over hashed features.

Labels follow the BILOU scheme (here FIRST, INNER, LAST, outside, ALONE), with a type. A label's
score is a weight for its position plus a weight for its type, so that all types share what is
learned about the boundaries of names.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from linking.detection.features import BITS
from linking.detection.tokens import BREAK, Indices, Tokens
from linking.records import TYPES

Floats = NDArray[np.float32]
Rows = NDArray[np.int32]

FIRST, INNER, LAST, ALONE = range(4)
COLUMNS = 4 + len(TYPES)
_LABELS = [(place, type) for place in range(4) for type in range(len(TYPES))]
_PARTS = np.zeros((len(_LABELS) + 1, COLUMNS), np.float32)
"""The columns that make up each label. The last label is "outside", whose score is 0."""
for _label, (_place, _type) in enumerate(_LABELS):
    _PARTS[_label, [_place, 4 + _type]] = 1
_OPEN = _PARTS[:, FIRST] + _PARTS[:, INNER]
_GOES_ON = _PARTS[:, INNER] + _PARTS[:, LAST]
_ALLOWED = np.outer(1 - _OPEN, 1 - _GOES_ON) + np.outer(_OPEN, _GOES_ON) * (
    _PARTS[:, 4:] @ _PARTS[:, 4:].T
)

_NEVER = -1000
WINDOW = 32
MARGIN = 16
BATCH = 48


def zero_weights() -> Floats:
    return np.zeros((2**BITS, COLUMNS), np.float32)


def _matrix(rows: Rows, size: int) -> csr_array:
    starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
    return csr_array((np.ones(rows.size, np.float32), rows.ravel(), starts), (len(rows), size))


def _marginals(scores: Floats) -> Floats:
    """Each column's probability, for scores shaped (position, window, column)."""
    labels = scores @ _PARTS.T
    odds = np.exp((labels - labels.max(axis=2, keepdims=True)).clip(min=-30))
    ones = np.ones((len(_PARTS), 1), np.float32)
    forward, backward = odds.copy(), np.ones_like(odds)
    for i in range(1, len(odds)):
        forward[i] *= forward[i - 1] @ _ALLOWED
        forward[i] /= forward[i] @ ones
        backward[-i - 1] = (backward[-i] * odds[-i]) @ _ALLOWED.T
        backward[-i - 1] /= backward[-i - 1] @ ones
    both = forward * backward
    return both / (both @ ones) @ _PARTS


def predict(weights: Floats, tokens: Tokens, features: Iterable[Rows]) -> Floats:
    """Each token's probabilities. Windows overlap, so a name is never cut at an edge."""
    scores = reduce(iadd, (weights.take(rows, axis=0) for rows in features))
    scores[tokens.where(lambda word: word == BREAK), :4] = _NEVER
    scores[tokens.where(lambda word: not word[0].isalpha()), ALONE] = _NEVER
    scores[tokens.where(lambda word: not word[0].isalnum()), FIRST] = _NEVER
    scores[tokens.where(lambda word: not word[0].isalnum() and word not in ".'’"), LAST] = _NEVER
    step = 4 * WINDOW
    places = np.arange(-MARGIN, step + MARGIN)[:, None] + np.arange(0, len(scores), step)
    windows = _marginals(scores.take(places, axis=0, mode="wrap"))[MARGIN:-MARGIN]
    return windows.swapaxes(0, 1).reshape(-1, COLUMNS)[: len(scores)]


def spans(probabilities: Floats, least: float) -> Iterator[tuple[float, int, int, str]]:
    """The probability, first token, length and type of every name at least that likely."""
    begins = probabilities[:, FIRST] + probabilities[:, ALONE]
    for first in np.flatnonzero(begins >= least).tolist():
        type = TYPES[probabilities[first, 4:].argmax()]
        if probabilities[first, ALONE] >= least:
            yield probabilities[first, ALONE], first, 1, type
        reached = probabilities[first, FIRST]
        for last in range(first + 1, len(probabilities)):
            if reached < least:
                break
            inner, ends = probabilities[last, [INNER, LAST]] + 1e-9
            if (whole := reached * ends / (inner + ends)) >= least:
                yield whole, first, last - first + 1, type
            reached *= inner / (inner + ends)


def targets(tokens: Tokens) -> Floats:
    """The gold labels, shaped like `predict`. An untyped name has NaN types: no gradient."""
    wanted = np.zeros((len(tokens), COLUMNS), np.float32)
    for first, length, type in tokens.mentions():
        places = [FIRST, *[INNER] * (length - 2), LAST] if length > 1 else [ALONE]
        wanted[range(first, first + length), places] = 1
        wanted[first : first + length, 4:] = [t == type for t in TYPES] if type in TYPES else np.nan
    return wanted


@dataclass(frozen=True)
class FitOptions:
    epochs: int
    rate: float
    dropout: float
    """The chance that one feature of one token is hidden."""
    group_dropout: tuple[float, ...]
    """For each group of features, the chance that it is hidden from a whole window."""
    negative_share: float = 0.3
    """The share of the windows without a name that each epoch reads."""
    damping: float = 1.0


def fit(
    start: Floats,
    rows: Rows,
    groups: Indices,
    wanted: Floats,
    config: FitOptions,
    report: Callable[[int], None],
) -> Floats:
    """AdaGrad from `start`. Weights of features that the text lacks stay as they are."""
    random = np.random.default_rng(0)
    weights, squares = start.copy(), np.full(len(start), config.damping, np.float32)
    slot = np.zeros(len(start), np.int32)
    named = wanted[:, :4].sum(axis=1) > 0
    keep = random.random((2**16, rows.shape[1]), np.float32) >= config.dropout
    for epoch in range(config.epochs):
        report(epoch)
        rate = config.rate * min(1, 2 * (1 - epoch / config.epochs))
        firsts = np.arange(0, len(rows), WINDOW) + random.integers(WINDOW)
        windows = (random.permutation(firsts)[:, None] + np.arange(WINDOW)) % len(rows)
        has_name = named[windows].max(axis=1)
        chosen = has_name | (random.random(len(windows)) < config.negative_share)
        windows = windows[chosen]
        worth = np.where(has_name[chosen], 1, 1 / config.negative_share).astype(np.float32)
        for at in range(0, len(windows), BATCH):
            places = windows[at : at + BATCH].T
            shown = (
                random.random((places.shape[1], len(config.group_dropout))) >= config.group_dropout
            )
            mask = keep[random.integers(len(keep), size=places.shape)] & shown[:, groups]
            batch = (rows[places] * mask).reshape(places.size, -1)
            touched = np.zeros(len(start), bool)
            touched[batch] = True
            used = np.flatnonzero(touched)
            slot[used] = np.arange(len(used))
            matrix = _matrix(slot.take(batch), len(used))
            current = weights.take(used, axis=0)
            got = _marginals((matrix @ current).reshape(*places.shape, COLUMNS))
            error = np.nan_to_num(got - wanted[places]) * worth[at : at + BATCH, None]
            gradient = matrix.T @ error.reshape(-1, COLUMNS)
            squares[used] += np.einsum("ij,ij->i", gradient, gradient) / COLUMNS
            weights[used] = current - gradient * (rate / np.sqrt(squares[used]))[:, None]
            weights[0] = 0
    return weights
