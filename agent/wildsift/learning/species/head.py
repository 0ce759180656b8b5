"""The multi-label sigmoid head of Rauch et al. (2024), trained as in their section 4."""

import math

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from wildsift.learning.strategies import Array

EPOCHS = 200
BATCH = 128
LEARNING_RATE = 0.05
WEIGHT_DECAY = 1e-4
BETAS = (0.9, 0.999)  # The paper names no others than the usual ones.


class Head:
    """A linear layer trained from scratch on mean binary cross entropy."""

    def __init__(self, vectors: Array, present: Array, rng: Generator) -> None:
        inputs, targets = _with_ones(vectors), present.astype(np.float32)
        bound = 1 / math.sqrt(vectors.shape[1])
        shape = (inputs.shape[1], targets.shape[1])
        self.weights = rng.uniform(-bound, bound, shape).astype(np.float32)
        optimizer = RectifiedAdam(self.weights)
        for epoch in range(EPOCHS if targets.size else 0):
            rate = LEARNING_RATE * (1 + math.cos(math.pi * epoch / EPOCHS)) / 2
            order = rng.permutation(len(inputs))
            for start in range(0, len(order), BATCH):
                rows = order[start : start + BATCH]
                batch = inputs[rows]
                errors = expit(batch @ self.weights) - targets[rows]
                optimizer.step(batch.T @ (errors / errors.size), rate)

    def probabilities(self, vectors: Array) -> Array:
        return np.asarray(expit((_with_ones(vectors) @ self.weights).astype(np.float64)))


class RectifiedAdam:
    """Liu et al. (2019), with weight decay added to the gradient. Changes `weights` in place."""

    def __init__(self, weights: Array) -> None:
        self._weights = weights
        self._mean = np.zeros_like(weights)
        self._square = np.zeros_like(weights)
        self._steps = 0

    def step(self, gradient: Array, rate: float) -> None:
        self._steps += 1
        (first, second), t = BETAS, self._steps
        gradient = gradient + WEIGHT_DECAY * self._weights
        self._mean += (1 - first) * (gradient - self._mean)
        self._square += (1 - second) * (gradient * gradient - self._square)
        rate /= 1 - first**t
        limit = 2 / (1 - second) - 1
        span = limit - 2 * t * second**t / (1 - second**t)
        if span <= 5:  # Too few gradients to trust their variance.
            self._weights -= rate * self._mean
            return
        rectifier = (span - 4) * (span - 2) * limit / ((limit - 4) * (limit - 2) * span)
        rate *= math.sqrt(rectifier * (1 - second**t))
        self._weights -= rate * self._mean / (np.sqrt(self._square) + 1e-8)


def _with_ones(vectors: Array) -> Array:
    """The last row of the weights is the bias."""
    return np.column_stack([vectors, np.ones(len(vectors))]).astype(np.float32)
