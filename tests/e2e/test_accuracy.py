"""How the default method learns on hillside, measured by `evaluate`."""

import json

from testkit.support import wildsift


def evaluate(hillside, out, *options):
    done = wildsift("evaluate", hillside / "labels.csv", "--out", out, "--empties-only", *options)
    assert done.returncode == 0, done.stderr
    outcomes = json.loads((out / "results.json").read_text())["scenarios"]["color"]
    return outcomes["default"]["learning"], outcomes["paper"]["learning"]["emoc"]["curve"][-1]


def test_in_bursts_it_makes_far_fewer_errors_than_the_paper(hillside, tmp_path):
    default, paper = evaluate(hillside, tmp_path)
    emoc = default["emoc"]

    assert paper["mean"] > 80
    assert 100 - emoc["curve"][150]["mean"] <= 0.4 * (100 - paper["mean"])
    assert emoc["empties_removed_at_99"]["mean"] >= 75
    assert emoc["curve"][20]["mean"] >= paper["mean"] + 5
    assert emoc["area"]["mean"] > default["random"]["area"]["mean"]
    assert emoc["deepest_dip"] <= 1
    assert emoc["calibration_error"] < 4


def test_on_lone_frames_it_still_makes_fewer(hillside, tmp_path):
    default, paper = evaluate(hillside, tmp_path, "--lone")

    assert 100 - default["emoc"]["curve"][150]["mean"] <= 0.7 * (100 - paper["mean"])
