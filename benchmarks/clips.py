"""Clips: their time and memory, and whether they are judged as well as the same pictures.

python -m benchmarks.clips [speed | accuracy | crossing] [BURSTS]

`accuracy` films the bursts of hillside and forests as H.264, with half a second a picture: all
empty ones, and the others or a seeded sample of BURSTS of them. `crossing` hides half a second of
an animal among empty frames.
"""

import csv
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import av
import numpy as np
from PIL import Image
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from testkit.clips import finish, held, pixels_of, write_clip
from wildsift.media.picture.exif import capture_time
from wildsift.media.video.decode import sample_clip
from wildsift.offline.classify.pictures import classify_pictures
from wildsift.station.settings import StationSettings

DATA = Path(os.environ["WILDSIFT_DATA"])
Burst = list[tuple[Path, bool]]  # Each picture, and whether it shows an animal.


def write_minutes(scratch: Path, minutes: float, megabits: int) -> Path:
    """1080p at 30 frames a second: a real scene that drifts, with sensor noise, in a loop."""
    if not (piece := scratch / f"piece-{megabits}.mp4").exists():
        scene = np.asarray(Image.open(min(DATA.glob("rainforest/**/*.JPG"))).resize((2040, 1080)))
        noise = np.random.default_rng(0).integers(0, 8, (1200, 1920, 1), np.uint8)
        frames = (scene[:, n : n + 1920] // 8 * 7 + noise[n * 37 % 120 :][:1080] for n in range(30))
        limits = {"crf": "15", "maxrate": f"{megabits}M", "bufsize": f"{megabits // 2}M"}
        write_clip(piece, frames, rate=30, bf="0", **limits)
    (folder := scratch / f"{minutes}-{megabits}").mkdir()
    with av.open(str(folder / "clip.mp4"), "w") as out:
        for second in range(round(60 * minutes)):
            with av.open(str(piece)) as source:
                if not second:
                    stream = out.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.size:
                        packet.pts = packet.dts = packet.dts + round(second / packet.time_base)
                        packet.stream = stream
                        out.mux(packet)
    return folder


def classify(folder: Path, per_subfolder: bool = False) -> list:
    return classify_pictures(folder, StationSettings(camera_per_subfolder=per_subfolder)).records


def time_classify(folder: Path) -> None:
    start = time.process_time()
    (record,) = classify(folder)
    took = time.process_time() - start
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    with av.open(str(folder / record.file)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        sum(1 for _ in container.decode(video=0))
    bare = time.process_time() - start - took
    rate = record.size * 8e-6 / record.clip.seconds
    print(
        f"{record.clip.seconds:.0f} s at {rate:.0f} Mbit/s, {len(record.clip.samples_s)} samples:"
        f" {took:.1f} s of processor time, {peak / 1e3:.0f} MB; decoding alone {bare:.1f} s"
    )


def speed(scratch: Path, _: int) -> None:
    for minutes, megabits in ((0.25, 4), (1, 4), (1, 10)):
        folder = write_minutes(scratch, minutes, megabits)
        subprocess.run([sys.executable, "-m", "benchmarks.clips", "time", folder], check=True)


def read_bursts(name: str, count: int | None = None) -> dict[str, Burst]:
    """A forest visit is cut into triggers of ten pictures at most."""
    groups = defaultdict(list)
    with (DATA / name / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            key = row.get("site") or f"camera/{int(row['burst']):04}"
            groups[key].append((DATA / name / row["file"], row["label"] != "empty"))
    if name == "forests":
        groups = {
            f"{site}/{at:04}": visit[at : at + 10]
            for site, visit in groups.items()
            for at in range(0, len(visit), 10)
        }
    full = [key for key, burst in groups.items() if any(animal for _, animal in burst)]
    left_out = set(np.random.default_rng(0).permutation(full)[count or len(full) :])
    return {key: burst for key, burst in groups.items() if key not in left_out}


def accuracy(scratch: Path, count: int | None) -> None:
    """Without labels. A burst's pictures count by the likeliest of them."""
    for name in ("hillside", "forests"):
        bursts = {}
        for key, burst in read_bursts(name, count).items():
            bursts[key] = burst
            # Every forest visit holds an animal, so its empty pictures make the empty clips.
            if name == "forests" and 1 < len(empty := [one for one in burst if not one[1]]) < len(
                burst
            ):
                bursts[key.replace("/", "-empty/")] = empty
        for key, burst in bursts.items():
            (folder := scratch / name / "pictures" / key).mkdir(parents=True)
            (clip := scratch / name / "clips" / f"{key}.mp4").parent.mkdir(
                parents=True, exist_ok=True
            )
            for path, _ in burst:
                shutil.copy(path, folder)
            frames = held(path.read_bytes() for path, _ in burst)
            write_clip(clip, frames, taken=capture_time(burst[0][0]).taken)
        truth = np.array([any(animal for _, animal in burst) for burst in bursts.values()])
        for kind in ("pictures", "clips"):
            chances: dict[str, float] = defaultdict(float)
            for record in classify(scratch / name / kind, per_subfolder=True):
                key = f"{record.camera}/{record.file[:4]}"
                chances[key] = max(chances[key], record.p_animal)
            scores = np.array([chances[key] for key in bursts])
            print(
                f"{name} as {kind}: AUC {roc_auc_score(truth, scores):.3f}, balanced accuracy"
                f" {balanced_accuracy_score(truth, scores > 0.5):.1%}; at 0.5 it finds"
                f" {sum(scores[truth] > 0.5)} of {sum(truth)} with an animal and"
                f" {sum(scores[~truth] <= 0.5)} of {sum(~truth)} empty",
                flush=True,
            )


def crossing(scratch: Path, count: int | None) -> None:
    """In 10 s of a burst's empty pictures: one with its animal, or a patch 40% darker."""
    rng = np.random.default_rng(0)
    bursts = [*read_bursts("hillside").values(), *read_bursts("forests").values()]
    mixed = [burst for burst in bursts if len({animal for _, animal in burst}) == 2]
    chosen = [mixed[at] for at in rng.permutation(len(mixed))[:count]]
    for share in (None, 0.04, 0.02, 0.01):
        sampled = kept = 0
        for burst in chosen:
            empty = held((path.read_bytes() for path, animal in burst if not animal), 3)
            frames = list(itertools.islice(itertools.cycle(empty), 100))
            visitor = rng.choice([path for path, animal in burst if animal])
            start, top = int(rng.integers(95)), rng.uniform(0.2, 0.8)
            for step in range(5):
                pixels = (frames[start + step] if share else pixels_of(visitor.read_bytes())).copy()
                if share:
                    y, x, side = (round(len(pixels) * at) for at in (top, 0.1 + step / 6, share))
                    pixels[y : y + side, x : x + side] = pixels[y : y + side, x : x + side] * 0.6
                frames[start + step] = pixels
            clip = finish(sample_clip(write_clip(scratch / "a.avi", frames, "mpeg4"))).clip
            found = any(start <= round(at_s * 10) < start + 5 for at_s in clip.samples_s)
            sampled, kept = sampled + found, kept + (not found and not clip.closely_sampled)
        what = f"a patch of {share:.0%} of the width" if share else "the animal"
        print(f"{what}: of {len(chosen)} crossings {sampled} are sampled, and {kept} more kept")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, accuracy, crossing)}
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:2] == ["time"]:
            time_classify(Path(sys.argv[2]))
        else:
            for part in sys.argv[1:2] or parts:
                parts[part](Path(scratch), int(sys.argv[2]) if sys.argv[2:] else None)
