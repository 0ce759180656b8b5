"""The real daemon's peak and resting memory, on inputs just inside the stated limits."""

import io
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import soundfile
from PIL import Image

from benchmarks.station import cpu, peak_megabytes, rest
from testkit.birdnet import birdnet_file
from testkit.labeller import Labeller
from testkit.large import png
from testkit.support import WILDSIFT, Mosquitto, wait_for

LABELLED_FILES = 200_000
Flags = list[str | Path]


def jpeg(side: int, **options: object) -> bytes:
    file = io.BytesIO()
    Image.effect_noise((side, side), 8).convert("RGB").save(file, "JPEG", **options)
    return file.getvalue()


def ordinary(folder: Path) -> Flags:
    for number in range(3):
        (folder / f"{number}.jpg").write_bytes(jpeg(3000 + number))
    return [folder]


def picture(make: Callable[[], bytes], suffix: str) -> Callable[[Path], Flags]:
    """Files of the largest size, as a question shows one beside another."""

    def write(folder: Path) -> Flags:
        data = make()
        for number in range(3):
            (folder / f"{number}{suffix}").write_bytes(data.ljust(64_000_000 - number, b"\0"))
        return [folder]

    return write


def recording(folder: Path) -> Flags:
    with soundfile.SoundFile(folder / "array.wav", "w", 48_000, 1000) as file:
        for _ in range(120):
            file.write(np.ones((4800, 1000), np.int16))
    return [folder, "--model", birdnet_file()]


def labelled(folder: Path) -> list[str]:
    names = [f"site-{n // 2000:03}/100RECNX/IMG_{n % 2000:04}.JPG" for n in range(LABELLED_FILES)]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return names


def table(folder: Path) -> Flags:
    rows = (f"{name},animal,Vulpes vulpes,{'note ' * 20}\n" for name in labelled(folder))
    (file := folder.parent / "labels.csv").write_text("file,label,species,note\n" + "".join(rows))
    return [folder, "--labels", file]


def coco(folder: Path) -> Flags:
    names = labelled(folder)
    document = {
        "images": [{"id": name, "file_name": name, "location": name[:8]} for name in names],
        "annotations": [{"id": name, "image_id": name, "category_id": 1} for name in names],
        "categories": [{"id": 1, "name": "red fox"}],
    }
    (file := folder.parent / "labels.json").write_text(json.dumps(document, indent=1))
    return [folder, "--labels", file]


CASES = {
    "JPEG, 9 MP": ordinary,
    "JPEG, 119 MP": picture(lambda: jpeg(10_900), ".jpg"),
    "progressive JPEG, 49 MP": picture(lambda: jpeg(7000, progressive=True), ".jpg"),
    "RGBA PNG, 49 MP": picture(lambda: png(7000, 7000, [bytes(28_001)] * 7000), ".png"),
    "RGBA PNG, 119 MP": picture(lambda: png(10_900, 10_900, [bytes(43_601)] * 10_900), ".png"),
    "interlaced PNG, 18 MP": picture(
        lambda: png(4300, 4300, [bytes(17_202)] * 4300, interlaced=True), ".png"
    ),
    "WAV, 1,000 channels": recording,
    "CSV, 30 MB": table,
    "COCO, 55 MB": coco,
}


def measure(root: Path, flags: Flags, broker: Mosquitto) -> str:
    link: Flags = ["--broker", broker.url, "--name", "bench", "--state", root / "state"]
    with (
        closing(Labeller(broker, "bench")) as hub,
        subprocess.Popen([*WILDSIFT, "station", *flags, *link], stderr=subprocess.DEVNULL) as run,
    ):
        try:
            station = psutil.Process(run.pid)
            wait_for(lambda: time.sleep(1) or station.net_connections(), timeout=900)
            if "--labels" not in flags:  # Those files are not pictures, so no question comes.
                wait_for(lambda: any(subject.endswith("preview") for subject, _ in hub.read()), 120)
                rest(station)
            after = station.memory_info().rss / 1e6
            return (
                f"peak {peak_megabytes(station):.0f} MB, then {after:.0f} MB, {cpu(station):.0f} s"
            )
        finally:
            run.terminate()


def main() -> None:
    for name, write in CASES.items():
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            root = Path(tempfile.mkdtemp())
            (root / "folder").mkdir()
            broker = Mosquitto(root).start()
            try:
                print(f"{name}: {measure(root, write(root / 'folder'), broker)}", flush=True)
            finally:
                broker.stop()
                shutil.rmtree(root)


if __name__ == "__main__":
    main()
