"""Which frames get which look."""

from dataclasses import replace

import numpy as np
import pytest

from testkit.frames import burst
from wildsift.core.boxes import Box
from wildsift.media.picture.comparison import Comparison
from wildsift.media.picture.odds import estimate_odds
from wildsift.media.picture.prior import shipped_prior
from wildsift.models.layout import CLOSE, CROP_DEPTH, QUICK


def constant(weights, odds):
    """In place of one stage of the prior: these odds, whatever the cues."""
    if "bias" in weights:
        return dict.fromkeys(weights, 0.0) | {"bias": odds}
    return {situation: constant(own, odds) for situation, own in weights.items()}


def estimate(frames, first, quick, close=5.0, still=None, available=(QUICK, CLOSE)):
    prior, looks = shipped_prior(), []
    stages = {"first_look": first, "quick_look": quick, "close_look": close}
    prior = replace(prior, **{key: constant(getattr(prior, key), stages[key]) for key in stages})
    if still is not None:
        prior.quick_look["lone"]["bias"] = still

    def second_look(frame, box, look):
        looks.append((look, box))
        return np.zeros((look.patches, look.patches, CROP_DEPTH)) if look in available else None

    return estimate_odds(Comparison(frames, []), second_look, prior), looks


@pytest.fixture(scope="module")
def frames(embedder):
    return [embedder.embed(frame.data) for frame in burst(1, True)]


@pytest.mark.parametrize(
    ("first", "quick", "taken", "odds"),
    [(4, 0, [], 4), (3.9, -1, [QUICK], -1), (-9, 4, [QUICK], 4), (0, -0.9, [QUICK, CLOSE], 5)],
)
def test_each_look_is_taken_only_while_there_is_doubt(frames, first, quick, taken, odds):
    found, looks = estimate(frames, first, quick)
    assert [look for look, _ in looks] == taken * 3
    assert found.odds.tolist() == found.still_odds.tolist() == [odds] * 3
    assert found.looked.tolist() == [bool(taken)] * 3


def test_quiet_frames_that_share_a_pass_share_a_look(frames):
    still = [replace(frame, pooled=frames[0].pooled) for frame in frames]
    found, looks = estimate(still, first=-9, quick=-4)
    assert len(looks) == 1
    assert found.odds.tolist() == [-4] * 3 and found.looked.all()


def test_a_frame_with_nothing_to_compare_is_looked_at_whole(frames):
    found, looks = estimate(frames[:1], first=0, quick=-4)
    assert looks[-1] == (CLOSE, Box(0, 0, 1, 1))
    assert found.odds.tolist() == [5]


def test_what_may_be_resting_gets_a_close_look(frames):
    found, looks = estimate(frames, first=0, quick=-4, still=0.5)
    assert [look for look, _ in looks] == [QUICK, CLOSE] * 3
    assert (found.odds.tolist(), found.still_odds.tolist()) == ([-4] * 3, [5] * 3)


def test_a_look_that_cannot_be_taken_does_not_count(frames):
    found, _ = estimate(frames, first=-9, quick=-4, available=())
    assert found.odds.tolist() == [-9] * 3 and not found.looked.any()
