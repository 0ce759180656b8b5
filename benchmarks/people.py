"""How many people and voices the detectors withhold, and how many animals and birds with them."""

import csv
import io
import os
import random
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from testkit.people import talked_over, voices
from wildsift.core.bursts import seconds
from wildsift.core.people import Checked, Scene, detected_in
from wildsift.media.picture.detector import PersonDetector
from wildsift.media.sound.decode import read_span
from wildsift.media.sound.speech import RATE, SPEECH, SpeechDetector
from wildsift.offline.pictures import bursts_of

DATA = Path(os.environ.get("WILDSIFT_DATA", ""))
HILLSIDE_VISITS = 60
MIXES = 10  # Of each voice, with other birds.


def rows(dataset):
    with (DATA / dataset / "labels.csv").open(encoding="utf-8") as file:
        return {DATA / dataset / row["file"]: row for row in csv.DictReader(file)}


def turned_gray(data):
    Image.open(io.BytesIO(data)).convert("L").save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def detect(detector, files, gray=False):
    """Each burst's files and what it shows, as the gate decides it: by all of its frames."""
    bursts, checked = bursts_of(files), []
    for number, burst in enumerate(bursts):
        for shot in burst:
            data = shot.path.read_bytes()
            (boxes,) = detector.detect(turned_gray(data) if gray else data)
            checked.append(Checked(number, seconds(shot.taken), boxes))
    for number, burst in enumerate(bursts):
        scene = Scene(seconds(burst[0].taken), (one for one in checked if one.burst != number))
        own = ((scene.foreground(one.boxes), None) for one in checked if one.burst == number)
        yield [shot.path for shot in burst], detected_in(own)


def by_site(table):
    sites = defaultdict(list)
    for path, row in table.items():
        sites[row["site"]].append(path)
    return sites.values()


def show(what, found, wanted="person"):
    print(f"{what}: {found.count(wanted)} of {len(found)} ({found.count(wanted) / len(found):.1%})")


def pictures():
    detector, walkers = PersonDetector(), rows("walkers")
    for gray in (False, True):
        found, light = defaultdict(list), "gray" if gray else "color"
        for files in by_site(walkers):
            for burst, what in detect(detector, files, gray):
                labels = {walkers[path]["label"] for path in burst}
                found["person" if "person" in labels else min(labels, key=len)].append(what)
        show(f"walkers in {light}, bursts with a person withheld", found["person"])
        show(f"walkers in {light}, empty bursts withheld", found["empty"])

    forests = [{what for _, what in detect(detector, files)} for files in by_site(rows("forests"))]
    hillside = rows("hillside")
    visits = sorted({int(row["burst"]) for row in hillside.values() if row["label"] == "animal"})
    visits = random.Random(0).sample(visits, HILLSIDE_VISITS)
    files = [path for path, row in hillside.items() if int(row["burst"]) in visits]
    sampled = [{what} for _, what in detect(detector, files)]
    for name, found in (("forests", forests), ("hillside", sampled)):
        show(f"{name}, animal visits withheld", ["person" in one for one in found], True)
        show(f"{name}, animal visits called a vehicle", ["vehicle" in one for one in found], True)

    start = time.process_time()
    for _ in range(3):
        detector.run(np.zeros((289, 385, 3), np.uint8))
    print(f"one pass: {(time.process_time() - start) / 3:.2f} s of CPU")


def sound():
    detector = SpeechDetector()
    # The threshold was chosen on other voices, and on clips of the other half.
    birds = [read_span(path, 0, 5, RATE) for path in sorted(DATA.glob("birds/audio/*"))[1::2]]
    start = time.process_time()
    show("birds' clips withheld", [detector.speech(clip) >= SPEECH for clip in birds], True)
    print(f"one clip: {(time.process_time() - start) / len(birds):.3f} s of CPU")
    whole = [clip for clip in birds if len(clip) > 4 * RATE]
    for decibels in (0, -10):
        pairs = zip(random.Random(0).sample(whole, len(whole)), voices() * MIXES, strict=False)
        found = [detector.speech(talked_over(*pair, decibels)) >= SPEECH for pair in pairs]
        show(f"speech at {decibels} dB withheld", found, True)


if __name__ == "__main__":
    pictures()
    sound()
