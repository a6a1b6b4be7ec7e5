"""The span classifier: a small neural network that gives each candidate its probability.

It corrects the CRF's log-odds, and is trained on log loss, so its output is calibrated.
"""

from typing import NamedTuple

import numpy as np
import scipy

from linking.detection.crf import Floats

HIDDEN = 128
BATCH = 256
DROPOUT = 0.3


class SpanClassifier(NamedTuple):
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    direct: Floats
    """From the features straight to the output."""
    bias: Floats

    @classmethod
    def untrained(cls, features: int) -> "SpanClassifier":
        """One that repeats the first feature, which is a third of the CRF's log-odds."""
        hidden = np.random.default_rng(0).normal(0, features**-0.5, (features, HIDDEN))
        arrays = hidden, np.zeros(HIDDEN), np.zeros(HIDDEN), 3 * np.eye(features)[0], np.zeros(1)
        return cls(*(array.astype(np.float32) for array in arrays))

    def _activations(self, features: Floats) -> Floats:
        return np.maximum(features @ self.hidden + self.hidden_bias, 0)

    def _output(self, features: Floats, activations: Floats) -> Floats:
        return scipy.special.expit(activations @ self.output + features @ self.direct + self.bias)

    def predict(self, features: Floats) -> Floats:
        return self._output(features, self._activations(features))

    def fitted(
        self, features: Floats, labels: Floats, epochs: int, rate: float = 0.003, pull: float = 30
    ) -> "SpanClassifier":
        """Adam from these weights. `pull` is an L2 penalty on leaving them, so few examples move
        them little."""
        random = np.random.default_rng(0)
        model = SpanClassifier(*(array.copy() for array in self))
        means, squares = ([np.zeros_like(array) for array in self] for _ in range(2))
        steps = epochs * len(labels) // BATCH + 20 if len(labels) else 0
        for step in range(steps):
            rows = random.integers(len(labels), size=BATCH)
            gradients = model._gradients(features[rows], labels[rows], random)
            size = rate * (1 - step / steps) * (1 - 0.99 ** (step + 1)) ** 0.5
            for now, start, slope, mean, square in zip(
                model, self, gradients, means, squares, strict=True
            ):
                slope += pull / len(labels) * (now - start)
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                now -= size * mean / (np.sqrt(square) + 1e-6)
        return model

    def _gradients(
        self, features: Floats, labels: Floats, random: np.random.Generator
    ) -> list[Floats]:
        kept = random.random((len(labels), HIDDEN), np.float32) >= DROPOUT
        scale = (kept / (1 - DROPOUT)).astype(np.float32)
        activations = self._activations(features) * scale
        error = (self._output(features, activations) - labels) / np.float32(len(labels))
        back = np.outer(error, self.output) * scale * (activations > 0)
        return [
            features.T @ back,
            back.sum(axis=0),
            error @ activations,
            error @ features,
            error.sum(keepdims=True),
        ]
