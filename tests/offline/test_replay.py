import json
import math
from datetime import timedelta

import numpy as np

from testkit.resampled import rare_animals, real_bursts, replay_vectors
from testkit.support import wildsift
from wildsift.media.registry import MEDIA
from wildsift.offline.replay.outcome import describe
from wildsift.offline.replay.season import Habits


def test_a_season_loses_few_animals_and_most_empties(hillside):
    before = sorted(hillside.iterdir())
    done = wildsift("replay", hillside / "labels.csv", "--json")
    assert done.returncode == 0, done.stderr
    (run,) = json.loads(done.stdout)["runs"]
    assert sorted(hillside.iterdir()) == before
    assert (run["frames"], run["empty_frames"]) == (1110, 266)
    assert (run["empty_bursts"], run["animal_bursts"]) == (18, 204)
    assert run["answers"] <= 156
    # One question in five is an audit, or one a week where that is more.
    taken = [MEDIA["picture"].capture_time(frame).taken for frame in hillside.glob("*.jpg")]
    weeks = math.ceil((max(taken) - min(taken)) / timedelta(weeks=1))
    assert 0.12 * run["answers"] < run["audits"] <= max(0.25 * run["answers"], weeks + 1)
    assert run["empty_frames_judged_empty"] >= 0.75 * 266
    assert run["empty_bursts_saved"] >= 0.6 * 18
    assert run["animal_bursts_lost"] <= 0.005 * 204


def test_a_camera_with_an_animal_in_one_burst_of_100_gets_there(hillside):
    bursts = rare_animals(real_bursts(hillside), 600, np.random.default_rng(0))
    outcome = replay_vectors(bursts, 50, Habits(), seed=0)
    assert outcome.empty_bursts_saved > outcome.empty_bursts / 2
    assert (outcome.animal_bursts, outcome.animal_bursts_lost) == (6, 0)
    assert "allow deleting" in outcome.models[0]["summary"]


def test_a_person_who_is_always_wrong_shows_in_the_losses(hillside):
    outcome = replay_vectors(
        [[shot] for burst in real_bursts(hillside)[:40] for shot in burst],
        20,
        Habits(60, 0, 1),
        0,
    )
    assert outcome.answers == 60
    assert 0 < outcome.animal_bursts_lost <= outcome.animal_bursts_ever_in_quarantine
    assert f"{outcome.animal_bursts_lost} of {outcome.animal_bursts}" in "\n".join(
        describe([outcome])
    )


def test_labels_of_no_picture_are_refused(tmp_path):
    (tmp_path / "dawn.wav").touch()
    (tmp_path / "labels.csv").write_text("file,label\ndawn.wav,animal\n")
    done = wildsift("replay", tmp_path / "labels.csv")
    assert done.returncode == 1
    assert "Only those are replayed" in done.stderr
