"""What the labels of one camera and light allow a station to discard, and what it should ask."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.core.bursts import MAX_FRAMES
from wildsift.core.finding import LIKELY
from wildsift.core.terms import TARGETS, Label, Method, Strategy
from wildsift.learning import strategies
from wildsift.learning.empties.classifier import Classifier
from wildsift.learning.empties.evidence import Evidence, Slips, find_slips
from wildsift.learning.empties.familiarity import REACH, KnownScenes
from wildsift.learning.empties.layout import ODDS, VIEW
from wildsift.learning.empties.threshold import (
    ANIMAL_BURSTS_TO_DELETE,
    MIN_ANIMAL_BURSTS,
    MIN_EMPTY_BURSTS,
    earn_threshold,
    lowest_of_each_burst,
    suspicious_odds,
)
from wildsift.learning.empties.verdict import Assessment, Opinion
from wildsift.learning.kernel import Floats, Indices
from wildsift.learning.metrics import balanced_accuracy
from wildsift.learning.strategies import Picks

RECENT = 500  # How many of the newest vectors describe the camera.
MAX_LABELS_A_CLASS = 400
# The EMOC under which an answer is not worth a person's time. The prior needs few labels.
LEAST_CHANGE: dict[Method, float] = {"default": 0.03, "paper": 0.01}
_BURSTS_A_VIEW = 10  # Until so many are labelled, a view's most doubtful frames are asked about.
_CLOSE_CALLS = 20  # Until so many bursts of them are labelled, they are asked about.
_SOUGHT = 0.9  # The priority of a question whose answer is needed before discarding.
_MAX_SOUGHT_BURSTS = 100  # Else on a footpath the search for animals would find people forever.
_CHUNK = 1000


class TrainingSet(NamedTuple):
    """The labelled frames, oldest first."""

    vectors: Floats
    targets: Floats
    bursts: Indices
    audited_miss: NDArray[np.bool_]  # An audit found something in a frame that was called empty.
    wildlife: NDArray[np.bool_]  # Not a person or vehicle, which earn no right to delete.

    @classmethod
    def of(
        cls,
        vectors: Floats,
        labels: Sequence[Label],
        bursts: Sequence[int],
        audited_miss: Sequence[bool] | None = None,
    ) -> "TrainingSet":
        """Every label must be one of TARGETS."""
        return cls(
            vectors.astype(np.float32, copy=False),
            np.array([TARGETS[label] for label in labels]),
            np.array(bursts, np.intp),
            np.array(audited_miss or [False] * len(labels), bool),
            np.array([label not in ("person", "vehicle") for label in labels], bool),
        )


class PolicyStatus(NamedTuple):
    """How far the labels go. Labels are named by their place in the training set."""

    discarding: bool
    may_delete: bool
    accuracy: float | None  # Balanced, on bursts held out in turn.
    summary: str
    suspect: int | None  # The label that blocks discarding.
    doubted: list[int]  # Labels worth asking again, worst first.
    slips: Slips  # Labels that the cues contradict.


def worth_keeping(targets: Floats, bursts: Indices, audited_miss: NDArray[np.bool_]) -> Indices:
    """Which labels a bounded model learns: misses, then one of each burst, newest first."""
    kept = []
    for target in (-1, 1):
        newest = np.flatnonzero(targets == target)[::-1]
        repeat = np.ones(len(newest), bool)
        repeat[np.unique(bursts[newest], return_index=True)[1]] = False
        kept.append(newest[np.lexsort((repeat, ~audited_miss[newest]))[:MAX_LABELS_A_CLASS]])
    return np.sort(np.concatenate(kept))


class DiscardPolicy:
    """A fitted classifier, with the threshold and the known scenes that make "empty" safe."""

    def __init__(self, method: Method, training: TrainingSet, recent: Floats) -> None:
        """`recent` are the camera's newest vectors, labelled or not: at most RECENT."""
        self._method: Method = method
        slips = find_slips(Evidence.of(method, training.vectors), training.targets, training.bursts)
        kept = worth_keeping(training.targets, training.bursts, training.audited_miss)
        vectors, targets = training.vectors[kept], training.targets[kept]
        bursts, missed = training.bursts[kept], training.audited_miss[kept]
        people = training.bursts[~training.wildlife]
        self._classifier = classifier = Classifier(method, vectors, targets, recent)
        held_out = classifier.leave_one_out(bursts)
        classifier.rest()
        # A barely visible person or vehicle is no animal that discarding would lose.
        binding = np.where(training.wildlife[kept], held_out, np.maximum(held_out, 0))
        self._threshold, blocker, doubted = earn_threshold(binding, targets, bursts, missed)

        empties, empty_bursts = vectors[targets < 0], bursts[targets < 0]
        self._scenes = KnownScenes(classifier.scene_distance, REACH[method], empties, empty_bursts)
        # Labels can make a model overlook a faint animal, so the label-free odds must agree.
        odds = suspicious_odds(empties[:, ODDS], recent[:, ODDS])
        self._suspicious_odds = np.inf if method == "paper" else odds
        self._labelled_bursts = bursts
        # A close call leans to empty by its cues, yet stays.
        stays = (held_out >= self._threshold) | (vectors[:, ODDS] >= self._suspicious_odds)
        close_calls = len(set(bursts[stays & (vectors[:, ODDS] < 0)]))
        self._wants_close_calls = method != "paper" and close_calls < _CLOSE_CALLS
        self._new_view: tuple[float, int] | None = None  # With how many bursts it is short.
        if method != "paper" and len(recent):
            views, counts = np.unique(recent[-MAX_FRAMES:, VIEW], return_counts=True)
            view = float(views[counts.argmax()])
            short = _BURSTS_A_VIEW - len(set(bursts[vectors[:, VIEW] == view]))
            self._new_view = (view, short) if short > 0 else None
        self._empty_bursts = np.unique(empty_bursts)
        self._full_bursts = np.unique(bursts[targets > 0])
        self._animals_short = ANIMAL_BURSTS_TO_DELETE - len(np.setdiff1d(self._full_bursts, people))

        discarding = self._threshold > -np.inf
        earned = discarding and blocker is None and self._animals_short <= 0
        self.status = PolicyStatus(
            discarding,
            earned and not slips.too_many and method != "paper",
            balanced_accuracy(targets, held_out) if discarding else None,
            self._summary(blocked=blocker is not None, careless=slips.too_many),
            None if blocker is None else int(kept[blocker]),
            list(dict.fromkeys(kept[doubted].tolist() + slips.labels)),
            slips,
        )

    def assess(self, vectors: Floats) -> list[Assessment]:
        chunks = (vectors[start : start + _CHUNK] for start in range(0, len(vectors), _CHUNK))
        return [opinion for chunk in chunks for opinion in self._assess(chunk.astype(np.float32))]

    def plainly_empty(self, vectors: Floats) -> NDArray[np.bool_]:
        """Which frames are empty by evidence that no label can change."""
        return Evidence.of(self._method, vectors).plainly_empty

    def scene_changed(self, latest: Floats) -> bool:
        """Whether none of a camera's latest frames is familiar, and animals are not the cause."""
        if not self.status.discarding or not len(latest) or self._scenes.include(latest).any():
            return False
        herd = (self._classifier.score(latest) > 0) & self._scenes.share_view(latest)
        return bool(herd.mean() < 0.5)

    def seek(self, pool: Floats, bursts: Indices, count: int) -> Picks:
        """Frames whose labels discarding waits for, however little they would change the model."""
        scores = self._classifier.score(pool)
        emptiest = lowest_of_each_burst(scores, bursts, ~np.isin(bursts, self._empty_bursts))
        emptiest = emptiest[scores[emptiest] < 0]
        sought: list[int] = []
        if len(self._empty_bursts) < MIN_EMPTY_BURSTS:
            sought += emptiest[:1].tolist()
        else:
            strange = self._scenes.commonest_unknown(
                pool[emptiest], self.plainly_empty(pool[emptiest])
            )
            sought += [] if strange is None else [int(emptiest[strange])]
        if self._new_view and self.status.discarding and not sought:
            view, short = self._new_view
            unasked = (pool[:, VIEW] == view) & ~np.isin(bursts, self._labelled_bursts)
            doubtful = (scores > self._threshold) | (pool[:, ODDS] > self._suspicious_odds)
            sought += lowest_of_each_burst(-scores, bursts, unasked & doubtful & (scores < 0))[
                :short
            ].tolist()
        if self._animals_short > 0 and len(self._full_bursts) < _MAX_SOUGHT_BURSTS:
            likely = (scores > 0) & ~np.isin(bursts, self._labelled_bursts)
            sought += lowest_of_each_burst(-scores, bursts, likely)[: (count + 1) // 2].tolist()
        if self._wants_close_calls and self.status.discarding and not sought:
            sought += self._close_calls(pool, bursts).tolist()
        return [(index, _SOUGHT) for index in sought[:count]]

    def pick(
        self,
        pool: Floats,
        count: int,
        pending: Floats,
        strategy: Strategy,
        rng: np.random.Generator,
    ) -> Picks:
        """Fewer than `count`, then none, once answers would barely change the model."""
        indices, changes = self._classifier.pick(pool, count, pending)
        self._classifier.rest()
        least = LEAST_CHANGE[self._method]
        worthwhile = [
            (index, change / (change + least))
            for index, change in zip(indices.tolist(), changes.tolist(), strict=True)
            if change >= least
        ]
        known = np.concatenate([self._classifier.labelled, pending])
        candidates = strategies.Pool(
            pool, known, lambda: self._classifier.p_animal(pool), lambda _: worthwhile
        )
        return strategies.pick(strategy, candidates, len(worthwhile), rng)

    def _close_calls(self, pool: Floats, bursts: Indices) -> Indices:
        """Frames that alone keep a burst. They lie near the threshold, where EMOC does not look."""
        scores, _, opinions = map(np.array, zip(*self.assess(pool), strict=True))
        empty = opinions == Opinion.EMPTY
        _, burst, sizes = np.unique(bursts, return_inverse=True, return_counts=True)
        mostly_empty = (np.bincount(burst, empty) > sizes / 2)[burst]
        kept_anyway = np.isin(bursts, [*self._full_bursts, *bursts[pool[:, ODDS] > 0]])
        return lowest_of_each_burst(-scores, bursts, mostly_empty & ~empty & ~kept_anyway)

    def _assess(self, vectors: Floats) -> Iterator[Assessment]:
        scores, chances = self._classifier.score(vectors), self._classifier.p_animal(vectors)
        surely_empty = (scores < self._threshold) & (vectors[:, ODDS] < self._suspicious_odds)
        doubts = {
            Opinion.UNTRAINED: np.full(len(scores), not self.status.discarding),
            Opinion.ANIMAL: chances > LIKELY,
            Opinion.UNFAMILIAR: ~self._scenes.include(vectors, self.plainly_empty(vectors)),
            Opinion.DOUBTFUL: ~surely_empty,
        }
        for frame, score in enumerate(scores.tolist()):
            opinion = next((one for one, holds in doubts.items() if holds[frame]), Opinion.EMPTY)
            yield Assessment(score, float(chances[frame]), opinion)

    def _summary(self, blocked: bool, careless: bool) -> str:
        if careless:
            return (
                "Deletes nothing: too many frames that seem to show an animal are labelled empty."
            )
        animals, empties = len(self._full_bursts), len(self._empty_bursts)
        needs = {"an animal": MIN_ANIMAL_BURSTS - animals, "nothing": MIN_EMPTY_BURSTS - empties}
        if wanted := [f"{count} more with {what}" for what, count in needs.items() if count > 0]:
            return f"Keeps everything until more bursts are labelled: {' and '.join(wanted)}."
        if blocked:
            return "Quarantines little and deletes nothing: a frame labelled animal looks empty."
        if self._method == "paper":
            return "Quarantines empty frames. With the paper's method, nothing is deleted."
        if (short := self._animals_short) > 0:
            return f"Quarantines empty frames. Labels of {short} more animal bursts allow deleting."
        return "Quarantines empty frames."
