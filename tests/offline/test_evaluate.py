import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from testkit.support import wildsift
from wildsift.demo.simulator import draw_burst

SITES = ["north", "<b>south"]


@pytest.fixture(scope="module")
def survey(tmp_path_factory, model_file):
    """Two sites in both lights, and a detector that sees all in the north, none in the south."""
    folder, rng = tmp_path_factory.mktemp("survey"), np.random.default_rng(0)
    rows, images = ["file,label,site,burst"], []
    for site in SITES:
        for burst in range(20):
            start = datetime(2025, 5, 1) + timedelta(hours=burst)
            for place, frame in enumerate(draw_burst(rng, start, burst % 2, burst % 4 > 1)[:2]):
                name = f"{site}-{burst}-{place}.jpg"
                (folder / name).write_bytes(frame.data)
                label = "animal" if burst == 16 and site != "north" else frame.label  # Wrongly.
                rows.append(f"{name},{label},{site},{burst}")
                confidence = 0.9 if label == "animal" and site == "north" else 0.1
                found = [{"category": "1", "conf": confidence}, {"category": "2", "conf": 1}]
                images.append({"file": name, "detections": found})
    (folder / "broken.jpg").write_bytes(b"")
    images.append({"file": "broken.jpg", "failure": "unreadable"})
    (folder / "labels.csv").write_text("\n".join([*rows, "broken.jpg,empty,north,99"]))
    (folder / "detector.json").write_text(json.dumps({"images": images}))
    (folder / "partial.json").write_text(json.dumps({"images": images[1:]}))
    (folder / "few.csv").write_text("\n".join(rows[:9]))
    return folder


def evaluate(survey, labels, *options):
    return wildsift("evaluate", labels, "--queries", 4, "--runs", 6, *options, cwd=survey)


def test_it_reports_every_scenario_beside_a_detector(survey):
    done = evaluate(survey, "labels.csv", "--megadetector", "detector.json")
    assert done.returncode == 0, done.stderr
    results = json.loads((survey / "evaluation/results.json").read_text())
    page = (survey / "evaluation/report.html").read_text()

    assert list(results["scenarios"]) == ["color", "gray", "color + gray", "joint"]
    assert results["frames"] == {"animal": 42, "background": 38, "left out as unreadable": 1}
    assert list(results["without_labels"]) == ["all", "color", "gray"]
    separate = results["scenarios"]["color + gray"]["default"]
    assert results["scenarios"]["joint"]["paper"]["per_region"]["detector"]["mean"] > 70
    assert separate["per_image"]["final"]["emoc"]["mean"] > 80
    assert len(separate["learning"]["random"]["curve"]) == 5
    for regions, accuracy in ("hardest", 50), ("easiest", 100):
        outcome = results["by_detector"][f"joint, 1 {regions}"]["paper"]
        assert outcome["per_image"]["detector"]["mean"] == accuracy

    for title in "Table 1", "Table 2", "Table 3", "gain from separating":
        assert title in done.stdout
        assert title in page
    assert page.count("<svg") == 4
    assert "data:image/jpeg" in page
    assert "&lt;b&gt;south-16-" in page
    assert "<b>" not in page


def test_cameras_of_one_burst_each_are_measured_without_labels(survey):
    header, *rows = (survey / "labels.csv").read_text().splitlines()[:41]
    visits = [row.replace(",north,", f",{number // 2},") for number, row in enumerate(rows)]
    (survey / "visits.csv").write_text("\n".join([header, *visits]))
    done = evaluate(survey, "visits.csv", "--out", "visits")
    assert done.returncode == 0, done.stderr
    assert "Learning is not tested" in done.stdout
    figures = json.loads((survey / "visits/results.json").read_text())["without_labels"]
    assert figures["all"]["frames"] == 40
    assert figures["gray"]["balanced_accuracy"] > 70


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["few.csv"], "Label more frames"),
        (["absent.csv"], "absent.csv"),
        (["labels.csv", "--strategy", "best"], "There is no strategy 'best'"),
        (["labels.csv", "--out", "labels.csv"], "Check --out"),
        (["labels.csv", "--megadetector", "partial.json"], "lacks 1 of the labelled files"),
        (["labels.csv", "--megadetector", "labels.csv"], "not a MegaDetector results file"),
    ],
)
def test_a_mistake_gets_one_line(survey, arguments, cause):
    done = evaluate(survey, *arguments)

    assert done.returncode == 1
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) == 1
