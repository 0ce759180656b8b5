"""The main job, on real frames through the real commands."""

import csv
import re
import shutil
import time
from contextlib import closing

from testkit.frames import sha
from testkit.labeller import Labeller
from testkit.support import wait_for
from wildsift.station.db.records import read_records
from wildsift.station.db.status import read_status


def test_hillside_is_learnt_from_answers_over_mqtt(hillside, mosquitto, launch, tmp_path):
    camera, state = tmp_path / "camera", tmp_path / "state"
    camera.mkdir()
    with (hillside / "labels.csv").open() as file:
        truth = {row["file"]: row["label"] for row in csv.DictReader(file)}
    answered, sizes = set(), {}
    with closing(Labeller(mosquitto, "hill")) as hub:
        flags = "--broker", mosquitto.url, "--name", "hill", "--state", state
        launch("station", camera, *flags, env={"WILDSIFT_QUESTIONS_PER_DAY": "156"})
        hub.next("health", lambda health: health["online"])
        for name in truth:
            shutil.copy(hillside / name, camera)
        # On a slow machine the first questions come before the last frame is in.
        wait_for(lambda: read_status(state)["frames"] == len(truth), timeout=300)
        wait_for(lambda: not read_status(state)["unjudged"])
        wait_for(lambda: read_status(state)["open_questions"])
        # It ends when the budget is spent, or the model needs no more answers.
        deadline = time.monotonic() + 300
        while (messages := hub.catch_up()) or read_status(state)["open_questions"]:
            assert time.monotonic() < deadline
            for subject, message in messages:
                if subject == "query":
                    hub.send("label", {"frame": message["frame"], "label": truth[message["file"]]})
                    answered.add(message["file"])
                elif subject.startswith("media/"):
                    sizes.setdefault(subject.split("/")[1], {})[subject] = len(message)
        wait_for(lambda: read_status(state)["labels"] == len(answered))
    wait_for(lambda: len({record.model for record in read_records(state)}) == 1)

    unasked = [record for record in read_records(state) if record.file not in answered]
    assert len(unasked) == len(truth) - len(answered) >= len(truth) - 156
    recalls = []
    for label in ("animal", "empty"):
        guesses = [record.p_animal > 0.5 for record in unasked if truth[record.file] == label]
        recalls.append(guesses.count(label == "animal") / len(guesses))
    print(f"{len(answered)} answers, balanced accuracy {sum(recalls) / 2:.1%}")
    assert sum(recalls) / 2 >= 0.80
    assert max(sum(parts.values()) for parts in sizes.values()) < 58_000


def test_a_key_in_the_browser_changes_the_model(data, model_file, browser, launch, tmp_path):
    camera, state = tmp_path / "camera", tmp_path / "state"
    shutil.copytree(data / "rainforest", camera, copy_function=shutil.copyfile)
    camera.chmod(0o755)
    run = launch("run", camera, "--state", state)
    link = wait_for(lambda: re.search(r"http://\S+key=\S+", run.log.read_text()))[0]
    with closing(browser.new_page()) as page:
        page.goto(link)
        frame = page.wait_for_selector("#viewer[data-key]", timeout=90_000).get_attribute(
            "data-key"
        )
        page.wait_for_function("() => document.querySelector('#stage img')?.naturalWidth > 0")
        before = {model["model"] for model in read_status(state)["models"]}
        page.keyboard.press("a")
        wait_for(lambda: {model["model"] for model in read_status(state)["models"]} != before)
    (labelled,) = [record for record in read_records(state) if record.label]
    assert frame.endswith(labelled.frame) and labelled.label == "animal"
    assert sha((camera / labelled.file).read_bytes()) == labelled.frame
    assert {model["light"] for model in read_status(state)["models"]} == {"color", "gray"}
    run.terminate()
    assert run.wait() == 0


def test_the_demo_says_that_it_is_simulated_and_asks(model_file, launch, tmp_path):
    demo = launch("demo", "--state", tmp_path)
    wait_for(lambda: "Open http://127.0.0.1:" in demo.log.read_text())
    assert "simulated" in demo.log.read_text()
    wait_for(lambda: read_status(tmp_path)["open_questions"], timeout=120)
