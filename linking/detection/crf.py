"""A linear-chain conditional random field over hashed features.

Labels follow the BILOU scheme (here FIRST, INNER, LAST, outside, ALONE), with a type. A label's
score is a weight for its position plus a weight for its type, so that all types share what is
learned about the boundaries of names.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import product
from operator import iadd

import numpy as np
import scipy  # It loads a subpackage on first use, which spares an idle process 20 MB.
from numpy.typing import NDArray

from linking.detection.features import BITS, Rows
from linking.detection.tokens import BREAK, Flags, Indices, Tokens
from linking.records import TYPES

Floats = NDArray[np.float32]

FIRST, INNER, LAST, ALONE = range(4)
_OPENING, _CLOSING = '"«»„“[(', ".'’\"«»“”])?!"
"""The signs with which a name may begin, and end."""
_NEVER = -1000
WINDOW = 32
MARGIN = 16
BATCH = 48


def zero_weights(types: int = len(TYPES)) -> Floats:
    """Four columns for the positions, then one for each type."""
    return np.zeros((2**BITS, 4 + types), np.float32)


def with_types(weights: Floats, types: int) -> Floats:
    """A new type starts from what the others have in common."""
    common = weights[:, 4:].mean(axis=1, keepdims=True)
    return np.hstack([weights, common.repeat(4 + types - weights.shape[1], axis=1)])


@cache
def _labels(columns: int) -> tuple[Floats, Floats]:
    """The columns that make up each label, and which label may follow which.

    The last label is "outside", whose score is 0.
    """
    parts = np.zeros((4 * (columns - 4) + 1, columns), np.float32)
    for label, pair in enumerate(product(range(4), range(4, columns))):
        parts[label, list(pair)] = 1
    opened, goes_on = parts[:, FIRST] + parts[:, INNER], parts[:, INNER] + parts[:, LAST]
    same_type = parts[:, 4:] @ parts[:, 4:].T
    return parts, np.outer(1 - opened, 1 - goes_on) + np.outer(opened, goes_on) * same_type


def _matrix(rows: Rows, size: int) -> "scipy.sparse.csr_array":
    starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
    return scipy.sparse.csr_array(
        (np.ones(rows.size, np.float32), rows.ravel(), starts), (len(rows), size)
    )


def _marginals(scores: Floats) -> Floats:
    """Each column's probability, for scores shaped (position, window, column)."""
    parts, allowed = _labels(scores.shape[2])
    labels = scores @ parts.T
    odds = np.exp((labels - labels.max(axis=2, keepdims=True)).clip(min=-30))
    ones = np.ones((len(parts), 1), np.float32)
    forward, backward = odds.copy(), np.ones_like(odds)
    for i in range(1, len(odds)):
        forward[i] *= forward[i - 1] @ allowed
        forward[i] /= forward[i] @ ones
        backward[-i - 1] = (backward[-i] * odds[-i]) @ allowed.T
        backward[-i - 1] /= backward[-i - 1] @ ones
    both = forward * backward
    return both / (both @ ones) @ parts


def predict(weights: Floats, tokens: Tokens, features: Iterable[Rows]) -> Floats:
    """Each token's probabilities. Windows overlap, so a name is never cut at an edge."""
    scores = reduce(iadd, (weights.take(rows, axis=0) for rows in features))
    scores[tokens.where(lambda word: word == BREAK), :4] = _NEVER
    scores[tokens.where(lambda word: not word[0].isalpha()), ALONE] = _NEVER
    scores[tokens.where(lambda word: not word[0].isalnum() and word not in _OPENING), FIRST] = (
        _NEVER
    )
    scores[tokens.where(lambda word: not word[0].isalnum() and word not in _CLOSING), LAST] = _NEVER
    step = 4 * WINDOW
    places = np.arange(-MARGIN, step + MARGIN)[:, None] + np.arange(0, len(scores), step)
    windows = _marginals(scores.take(places, axis=0, mode="wrap"))[MARGIN:-MARGIN]
    return windows.swapaxes(0, 1).reshape(-1, scores.shape[1])[: len(scores)]


def spans(probabilities: Floats, least: float) -> Iterator[tuple[int, int]]:
    """The first token and length of every name at least that likely."""
    yield from ((first, 1) for first in np.flatnonzero(probabilities[:, ALONE] >= least).tolist())
    ending = _ending(probabilities)
    for first in np.flatnonzero(probabilities[:, FIRST] >= least).tolist():
        reached = probabilities[first, FIRST]
        for last in range(first + 1, len(probabilities)):
            if reached * ending[last] >= least:
                yield first, last - first + 1
            if (reached := reached * (1 - ending[last])) < least:
                break


def span_probabilities(probabilities: Floats, first: Indices, last: Indices) -> Floats:
    """The probability that each run of tokens is exactly one name."""
    ending = _ending(probabilities)
    going_on = np.cumsum(np.log1p(-ending.astype(float)))
    within = np.exp(going_on[np.maximum(last - 1, first)] - going_on[first])
    longer = probabilities[first, FIRST] * within * ending[last]
    return np.where(first == last, probabilities[first, ALONE], longer).astype(np.float32)


def _ending(probabilities: Floats) -> Floats:
    """The probability that a name which has reached each token ends there."""
    inner, last = probabilities[:, INNER] + 1e-9, probabilities[:, LAST] + 1e-9
    return (last / (inner + last)).clip(max=1 - 1e-6)


def targets(tokens: Tokens, types: Sequence[str]) -> Floats:
    """The gold labels, shaped like `predict`. An untyped name has NaN types: no gradient."""
    wanted = np.zeros((len(tokens), 4 + len(types)), np.float32)
    for first, length, type in tokens.mentions():
        places = [FIRST, *[INNER] * (length - 2), LAST] if length > 1 else [ALONE]
        wanted[range(first, first + length), places] = 1
        wanted[first : first + length, 4:] = [t == type for t in types] if type in types else np.nan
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
    among: Flags,
    config: FitOptions,
    report: Callable[[int], None],
) -> Floats:
    """AdaGrad from `start`, on the tokens `among`. Weights of absent features stay as they are."""
    random = np.random.default_rng(0)
    weights, squares = start.copy(), np.full(len(start), config.damping, np.float32)
    slot = np.zeros(len(start), np.int32)
    named = among & (wanted[:, :4].sum(axis=1) > 0)
    keep = random.random((2**16, rows.shape[1]), np.float32) >= config.dropout
    for epoch in range(config.epochs):
        report(epoch)
        rate = config.rate * min(1, 2 * (1 - epoch / config.epochs))
        firsts = np.arange(0, len(rows), WINDOW) + random.integers(WINDOW)
        windows = (random.permutation(firsts)[:, None] + np.arange(WINDOW)) % len(rows)
        windows = windows[among[windows].any(axis=1)]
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
            got = _marginals((matrix @ current).reshape(*places.shape, -1))
            error = (
                np.nan_to_num(got - wanted[places])
                * (worth[at : at + BATCH] * among[places])[..., None]
            )
            gradient = matrix.T @ error.reshape(places.size, -1)
            squares[used] += np.einsum("ij,ij->i", gradient, gradient) / start.shape[1]
            weights[used] = current - gradient * (rate / np.sqrt(squares[used]))[:, None]
            weights[0] = 0
    return weights
