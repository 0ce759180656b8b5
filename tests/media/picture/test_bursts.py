import itertools
import random

import pytest

from wildsift.core.bursts import GAP_S, MAX_FRAMES, MAX_PAUSES, MAX_SPAN_S, PAUSE_S, group_bursts

NOON = 1.78e9


@pytest.mark.parametrize("seed", range(20))
def test_bursts_are_capped_runs_whatever_the_order(seed):
    rng = random.Random(seed)
    times = [NOON + second for second in rng.sample(range(rng.choice([300, 3000])), 150)]
    bursts = [[times[index] for index in burst] for burst in group_bursts(times)]
    assert [time for burst in bursts for time in burst] == sorted(times)
    for burst, following in zip(bursts, [*bursts[1:], [2 * NOON]], strict=True):
        assert len(burst) <= MAX_FRAMES and burst[-1] - burst[0] <= MAX_SPAN_S
        assert all(later - earlier <= GAP_S for earlier, later in itertools.pairwise(burst))
        full = len(burst) == MAX_FRAMES or following[0] - burst[0] > MAX_SPAN_S
        steps = itertools.pairwise([*burst, following[0]])
        pauses = [later - earlier > PAUSE_S for earlier, later in steps]
        assert sum(pauses[:-1]) <= MAX_PAUSES
        assert full or sum(pauses) > MAX_PAUSES or following[0] - burst[-1] > GAP_S


@pytest.mark.parametrize("times", [[5.0, 6.0, 7.0], [NOON] * (MAX_FRAMES + 1)])
def test_a_clock_that_was_never_set_or_is_stuck_gives_lone_frames(times):
    assert len(group_bursts(times)) == len(times)


def test_a_time_lapse_gives_short_bursts():
    assert set(map(len, group_bursts([NOON + 5 * step for step in range(90)]))) == {5}


def test_25_frames_a_second_are_no_stuck_clock():
    times = [NOON + step // 25 for step in range(100)]
    assert list(map(len, group_bursts(times))) == [MAX_FRAMES] * 5
