"""From what is known of each frame to what happens to its burst. Everything doubtful stays."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from wildsift.core.clips import Clip
from wildsift.core.terms import Label, Verdict

KEPT_WITH_BURST = "its burst has a kept frame"
TOO_BUSY = "too much moves in this clip to be sure"


class Opinion(StrEnum):
    """What a model makes of a frame. Stations have stored these values, so they never change."""

    UNSCORED = ""
    UNTRAINED = "too few labels"
    ANIMAL = "likely an animal"
    UNFAMILIAR = "unfamiliar scene"
    DOUBTFUL = "not surely empty"
    EMPTY = "looks empty"  # Under the earned threshold, in a familiar scene.


class Assessment(NamedTuple):
    score: float
    p_animal: float
    opinion: Opinion

    @property
    def empty(self) -> bool:
        return self.opinion is Opinion.EMPTY


class Case(NamedTuple):
    """All that decides one frame's verdict."""

    assessment: Assessment | None  # None: the frame could not be decoded.
    label: Label | None = None
    hold: str | None = None  # Why it stays whatever its score: a flaw, an open question, a restore.
    clip: Clip | None = None


def settle(burst: Sequence[Case], keep_whole_bursts: bool = True) -> list[tuple[Verdict, str]]:
    """Each frame's verdict and its reason. "empty" means: quarantine it."""
    verdicts = [_settle_alone(case) for case in burst]
    if keep_whole_bursts and any(verdict != "empty" for verdict, _ in verdicts):
        return [
            ("keep", KEPT_WITH_BURST) if verdict == "empty" else (verdict, reason)
            for verdict, reason in verdicts
        ]
    return verdicts


def _settle_alone(case: Case) -> tuple[Verdict, str]:
    if case.assessment is None:
        return "unreadable", case.hold or "cannot be read"
    if case.label not in (None, "empty"):
        return "keep", f"labelled {case.label}"
    if case.hold:
        return "keep", case.hold
    # A person, too, has seen only the samples.
    if case.clip and not case.clip.closely_sampled and (case.label or case.assessment.empty):
        return "keep", TOO_BUSY
    if case.label == "empty" and case.assessment.opinion is not Opinion.UNTRAINED:
        return "empty", "labelled empty"
    return "empty" if case.assessment.empty else "keep", case.assessment.opinion.value
