"""Animal or empty: one camera's model in one light."""

import numpy as np
from scipy.special import expit, logit, ndtr

from wildsift.core.terms import Method
from wildsift.learning import emoc
from wildsift.learning.empties.layout import CUES, ODDS, SCENERY, STILL_ODDS, VIEW
from wildsift.learning.empties.threshold import RESTING_SCORE
from wildsift.learning.gp import GaussianProcess
from wildsift.learning.kernel import Blend, Floats, Gaussian, Indices, Kernel, squared_distances
from wildsift.learning.logistic import Odds

MAX_LABELS = 1000  # Of more, the model keeps each class's newest.

_NOISE: dict[Method, float] = {"paper": 0.1, "default": 0.2}
_PRIOR, _PRIOR_DOUBT = Odds(1, 0), Odds(0.15, 1)
_CALIBRATION, _CALIBRATION_DOUBT = Odds(1, 0), Odds(0.2, 0.3)
_GAIN = 3.0  # The log odds that a frame gains when labels raise its mean by 1.
_SCORE_SPAN = 4.0  # Scores level off toward -1 and 1 beyond these log odds.
_MAX_SHIFT = 2.0  # Of the boundary's log odds, toward the commoner class.
_FEW_RECENT = 30  # With fewer, the labelled frames help to describe the camera.
_FEW = 3  # A class with fewer labels is looked for.
_ALIKE = 0.9  # The similarity from which frames are near-duplicates.
_STILL_DISCOUNT = 1.5  # What keeping still takes off a frame's still odds, at most.


def fit_kernel(method: Method, vectors: Floats) -> Kernel:
    """Bandwidths from the camera's own frames."""
    if method == "paper":
        return Gaussian.fit(vectors)
    # The lower limits hold where nearly all frames are alike, and differ by sensor noise.
    spreads = np.maximum(vectors[:, CUES].std(axis=0), 0.4) if len(vectors) else np.ones(1)
    cues = max(Gaussian.fit(vectors[:, CUES] / spreads).bandwidth, 2.5)
    # At half the median, a label speaks for its own weather and hour and not for all.
    scenery = max(Gaussian.fit(vectors[:, SCENERY]).bandwidth / 2, 0.15)
    return Blend(((CUES, cues * spreads), (SCENERY, scenery)))


class Classifier:
    """A deterministic function of its labels, oldest first, and the camera's recent vectors.

    Targets are -1 for empty and +1 for anything else. The paper's method is the bare process.
    """

    def __init__(
        self,
        method: Method,
        vectors: Floats,
        targets: Floats,
        recent: Floats,
        kernel: Kernel | None = None,
    ) -> None:
        self._bare, self._noise = method == "paper", _NOISE[method]
        self._width = vectors.shape[-1] if vectors.size else recent.shape[-1]
        vectors, recent = self._rows(vectors), self._rows(recent)
        if len(recent) < min(len(vectors), _FEW_RECENT):
            recent = np.concatenate([vectors, recent])
        self._fitted = _newest_of_each_class(targets, MAX_LABELS)
        self._surplus = np.delete(vectors, self._fitted, axis=0)
        kernel = kernel or fit_kernel(method, recent)
        self._gp = GaussianProcess(
            kernel, vectors[self._fitted], targets[self._fitted], self._noise
        )
        self._calibration, self._boundary, self._usual_still_odds = _CALIBRATION, 0.0, 0.0
        self._prior = _PRIOR
        self._adapt(recent)

    @property
    def labelled(self) -> Floats:
        return self._gp.vectors

    def learn(self, vectors: Floats, targets: Floats, recent: Floats) -> None:
        """Take more labels without factorizing again. Keeping `recent` would cost a megabyte."""
        count = len(self._fitted) + len(self._surplus)
        self._fitted = np.append(self._fitted, count + np.arange(len(targets)))
        self._gp.add(self._rows(vectors), targets, self._noise)
        self._adapt(self._rows(recent))

    def rest(self) -> None:
        """Hold only what scoring takes, since a station has a model for each camera and light."""
        self._gp.rest()

    def score(self, vectors: Floats) -> Floats:
        """Above 0 is likelier an animal than not, were both equally common."""
        rows = self._rows(vectors)
        return self._scores(rows, self._gp.mean(rows))

    def variance(self, vectors: Floats) -> Floats:
        """From 0 beside many labels to 1 far from all."""
        return self._gp.variance(self._rows(vectors))

    def p_animal(self, vectors: Floats) -> Floats:
        """The chance that a frame of this camera is not empty."""
        rows = self._rows(vectors)
        means = self._gp.mean(rows)
        chance: Floats = (
            ndtr(means / np.sqrt(self._gp.variance(rows) + self._noise))
            if self._bare
            else expit(self._log_odds(rows, means))
        )
        return chance

    def leave_one_out(self, bursts: Indices | None = None) -> Floats:
        """The score of each labelled frame, had its label, or all of its burst's, been left out."""
        means = self._gp.leave_one_out(None if bursts is None else bursts[self._fitted])
        scores = np.empty(len(self._fitted) + len(self._surplus))
        scores[self._fitted] = self._scores(self._gp.vectors, means)
        scores[np.delete(np.arange(len(scores)), self._fitted)] = self.score(self._surplus)
        return scores

    def scene_distance(self, left: Floats, right: Floats) -> Floats:
        """How unlike each pair's backgrounds are, from 0 to about 1, and 1 more across views."""
        left, right = self._rows(left), self._rows(right)
        if self._bare:
            return np.sqrt(squared_distances(left, right))
        distances = np.sqrt(squared_distances(left[:, SCENERY], right[:, SCENERY]))
        distances += left[:, [VIEW]] != right[:, VIEW]
        return distances

    def pick(
        self, pool: Floats, count: int, pending: Floats | None = None
    ) -> tuple[Indices, Floats]:
        """The frames best worth a label, and their EMOC. Near-duplicates of `pending` are not."""
        pool = self._rows(pool)
        asked = pool[:0] if pending is None else self._rows(pending)
        if self._bare:
            return emoc.pick(self._gp, pool, count, self._noise, asked)
        sought = self._search(pool, asked)[:count]
        values = emoc.changes(self._gp, pool[sought], self._noise) if len(sought) else np.empty(0)
        rest = np.delete(np.arange(len(pool)), sought)
        asked = np.concatenate([asked, pool[sought]])
        found, changes = emoc.pick(
            self._gp, pool[rest], count - len(sought), self._noise, asked, self._importance
        )
        return np.append(sought, rest[found]), np.append(values, changes)

    def _search(self, pool: Floats, pending: Floats) -> Indices:
        """The likeliest frames of each class that has few labels. EMOC alone would skip them."""
        sought: list[int] = []
        for side in self._scarce_sides():
            had = (self._gp.targets == side).sum() + (side * self.score(pending) > 0).sum()
            leaning = side * self.score(pool)
            for _ in range(_FEW - had):
                known = np.concatenate([self._gp.vectors, pending, pool[sought]])
                fresh = self._gp.kernel(pool, known).max(axis=1, initial=0) < _ALIKE
                if (leaning * fresh > 0).any():
                    sought.append(int((leaning * fresh).argmax()))
        return np.array(sought, np.intp)

    def _scarce_sides(self) -> list[int]:
        return [side for side in (1, -1) if (self._gp.targets == side).sum() < _FEW]

    def _adapt(self, recent: Floats) -> None:
        """Fit to this camera what the default method adds to the process."""
        if self._bare:
            return
        vectors, targets = self._gp.vectors, self._gp.targets
        self._prior = prior = _PRIOR.refit(vectors[:, ODDS], targets, _PRIOR_DOUBT)
        self._gp.set_prior(lambda rows: np.tanh(prior.at(rows[:, ODDS]) / 2))
        if len(empties := vectors[targets < 0, STILL_ODDS]):
            # Where a bush always looks like an animal, it takes more to be kept for that.
            self._usual_still_odds = max(0.0, float(np.quantile(empties, 0.25)) + 0.5)
        held_out = self._adapted_odds(vectors, self._gp.leave_one_out())
        self._calibration = _CALIBRATION.refit(held_out, targets, _CALIBRATION_DOUBT)
        if len(recent) and len(targets):
            # Picked labels do not show how common animals are, so the recent frames must.
            share = expit(self._log_odds(recent, self._gp.mean(recent))).mean()
            self._boundary = float(np.clip(logit(share), -_MAX_SHIFT, _MAX_SHIFT))

    def _adapted_odds(self, rows: Floats, means: Floats) -> Floats:
        """The prior's log odds, moved by what the labels add to its mean."""
        odds = self._prior.at(rows[:, ODDS])
        adapted: Floats = odds + _GAIN * (means - np.tanh(odds / 2))
        return adapted

    def _log_odds(self, rows: Floats, means: Floats) -> Floats:
        # The model learns that frames without motion are empty. A floor protects resting animals.
        still = rows[:, STILL_ODDS] - self._usual_still_odds
        floor = np.where(still > 0, still - _STILL_DISCOUNT, -np.inf)
        odds: Floats = np.maximum(self._calibration.at(self._adapted_odds(rows, means)), floor)
        return odds

    def _scores(self, rows: Floats, means: Floats) -> Floats:
        if self._bare:
            return means
        scores = np.tanh((self._log_odds(rows, means) - self._boundary) / _SCORE_SPAN)
        resting = rows[:, STILL_ODDS] > self._usual_still_odds
        floored: Floats = np.where(resting, np.maximum(scores, RESTING_SCORE), scores)
        return floored

    def _importance(self, mean: Floats, variance: Floats) -> Floats:
        """A change matters where it can turn a verdict, or show a class that is still missing."""
        if sides := self._scarce_sides():
            chances = expit(np.outer(sides, _SCORE_SPAN * mean))
            weights: Floats = (chances / chances.mean(axis=1, keepdims=True)).mean(axis=0)
            return weights
        boundary = np.tanh(self._boundary / _SCORE_SPAN)
        nearness: Floats = np.exp(-((mean - boundary) ** 2) / (2 * (variance + self._noise)))
        return nearness

    def _rows(self, vectors: Floats) -> Floats:
        return vectors.reshape(len(vectors), self._width).astype(np.float32, copy=False)


def _newest_of_each_class(targets: Floats, limit: int) -> Indices:
    animal = targets[::-1] > 0
    newer = np.where(animal, animal.cumsum(), (~animal).cumsum())[::-1]
    return np.sort(np.argsort(newer, kind="stable")[:limit])
