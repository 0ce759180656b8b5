"""Turning a score into log odds, from few labels."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from wildsift.learning.kernel import Floats


class Odds(NamedTuple):
    """Log odds as a straight line in a score."""

    slope: float
    offset: float

    def at(self, scores: Floats) -> Floats:
        return self.slope * scores + self.offset

    def refit(self, scores: Floats, targets: Floats, doubt: "Odds") -> "Odds":
        """The likeliest line, if before the labels it was this one give or take `doubt`."""
        inputs = np.column_stack([scores, np.ones(len(scores))])
        before, firmness = np.array(self), np.array(doubt, float) ** -2

        def cost(line: Floats) -> float:
            misfit = np.logaddexp(0, -targets * (inputs @ line)).sum()
            return float(misfit + firmness @ (line - before) ** 2 / 2)

        line = before
        for _ in range(50):  # Newton's method; a full step can overshoot.
            chances = expit(inputs @ line)
            slope = inputs.T @ (chances - (targets > 0)) + firmness * (line - before)
            curvature = (inputs.T * chances * (1 - chances)) @ inputs + np.diag(firmness)
            step = np.linalg.solve(curvature, slope)
            while abs(step).max() > 1e-4 and cost(line - step) > cost(line):
                step /= 2
            line = line - step
            if abs(step).max() <= 1e-4:
                break
        # However the labels fall, a higher score must not mean less of an animal.
        return Odds(max(float(line[0]), self.slope / 5), float(line[1]))
