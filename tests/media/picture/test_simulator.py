import threading
from datetime import datetime

import numpy as np
import pytest

from testkit.support import wait_for
from wildsift.core.bursts import group_bursts, seconds
from wildsift.demo.simulator import BACKLOG_BURSTS, FRAMES_A_BURST, draw_burst, simulate_camera
from wildsift.media.picture.exif import capture_time
from wildsift.system.folders import media_files

START = datetime(2025, 6, 1, 12)


def test_a_seed_fixes_the_burst():
    first, again, other = (
        draw_burst(np.random.default_rng(seed), START, False, True) for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("night", [False, True])
def test_the_real_model_can_learn_the_animals(embedder, night):
    rng = np.random.default_rng(0)
    frames = [draw_burst(rng, START, night, animal=index % 2 == 1)[1] for index in range(24)]
    sights = [embedder.embed(frame.data) for frame in frames]
    assert {(sight.light, sight.flaw) for sight in sights} == {("gray" if night else "color", None)}
    pooled = np.array([sight.pooled for sight in sights])
    animal = np.array([frame.label == "animal" for frame in frames])
    known = np.arange(len(frames)) < 10
    empty, full = (pooled[known & (animal == side)].mean(axis=0) for side in (False, True))
    scores = (pooled - empty) @ (full - empty)
    assert scores[~known & animal].min() > scores[~known & ~animal].max()


def test_the_camera_writes_a_backlog_of_past_bursts_and_waits_for_a_slow_station(
    tmp_path, monkeypatch
):
    def files_wait():
        looks.append(len(media_files(tmp_path, "picture")))
        return len(looks) < 3

    looks = []
    monkeypatch.setattr("wildsift.demo.simulator._PAUSE_S", 0)
    monkeypatch.setattr("wildsift.demo.simulator._POLL_S", 0)
    stop = threading.Event()
    camera = threading.Thread(target=simulate_camera, args=(tmp_path, stop, files_wait))
    camera.start()
    try:
        wait_for(lambda: len(looks) > 3)
    finally:
        stop.set()
        camera.join()
    assert [count / FRAMES_A_BURST - BACKLOG_BURSTS for count in looks[:4]] == [0, 0, 0, 1]
    times = [capture_time(path).taken for path in tmp_path.iterdir()]
    assert max(times) < datetime.now()
    assert {len(burst) for burst in group_bursts([*map(seconds, times)])} == {FRAMES_A_BURST}
