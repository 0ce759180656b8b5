"""Processor time for a frame on one core: `wildsift classify` beside what a user might run instead.

python -m benchmarks.frame [ROUNDS] [CARD ...]

`classify` starts with an empty cache, and its time includes loading its models. The others have
theirs loaded, and stop at the networks' outputs. Each side has a process of its own, since page
faults are a third of a full decode, and the others' allocator is told to keep its memory, which
spares them those. Run it with .venv-peers/bin/python (see peers.txt) and WILDSIFT_DATA.
"""

import csv
import ctypes
import functools
import io
import itertools
import multiprocessing
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from unittest.mock import patch

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import av
from PIL import Image

from benchmarks import rivals
from benchmarks.clips import write_minutes
from benchmarks.shots import retimed
from wildsift.cli import app
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.detector import PersonDetector
from wildsift.media.picture.embedder import InceptionEmbedder
from wildsift.models.cache import PICTURE_MODELS, ensure_model
from wildsift.offline.pictures import bursts_of
from wildsift.system.folders import is_clip, media_files

DATA = Path(os.environ["WILDSIFT_DATA"])
NETWORKS = {"Inception": InceptionEmbedder, "DINOv2": CropEmbedder, "DETR": PersonDetector}
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # Of glibc's mallopt.

Card = dict[Path, bool]  # Each file, and whether it shows an animal.
Turn = tuple[float, Counter[str]]  # Seconds, and the passes through each network.


def labelled_bursts(name: str) -> list[Card]:
    with (DATA / name / "labels.csv").open(encoding="utf-8") as file:
        animal = {
            DATA / name / row["file"]: row["label"] != "empty" for row in csv.DictReader(file)
        }
    return [{shot.path: animal[shot.path] for shot in burst} for burst in bursts_of(list(animal))]


def copies(folder: Path, bursts: list[Card], size: tuple[int, int] | None = None) -> Card:
    card = {}
    for original, is_animal in itertools.chain(*(burst.items() for burst in bursts)):
        card[copy := Path(shutil.copy2(original, folder))] = is_animal
        if size:
            with Image.open(original) as image:
                image.resize(size).save(copy, quality=85, subsampling=1, exif=image.getexif())
    return card


def bursts(folder: Path) -> Card:
    """rainforest as it is: 8 MP, mostly in threes, and three quarters with an animal."""
    return copies(folder, labelled_bursts("rainforest"))


def lone(folder: Path) -> Card:
    """The first frame of each of those bursts, ten minutes apart."""
    card = {}
    for number, burst in enumerate(labelled_bursts("rainforest")):
        original, is_animal = next(iter(burst.items()))
        (folder / original.name).write_bytes(retimed(original, number, 1))
        card[folder / original.name] = is_animal
    return card


def large(folder: Path) -> Card:
    """Every third of those bursts, enlarged to 24 or 36 MP, as cameras themselves do."""
    chosen = labelled_bursts("rainforest")[::3]
    return copies(folder, chosen[:4], (5664, 4248)) | copies(folder, chosen[4:], (6928, 5196))


def season(folder: Path) -> Card:
    """hillside's empty bursts and a third as many others, cut to threes and enlarged to 8 MP."""
    whole = labelled_bursts("hillside")
    empty = [burst for burst in whole if not any(burst.values())]
    full = [burst for burst in whole if burst not in empty]
    chosen = empty + full[:: len(full) // (len(empty) // 3)][: len(empty) // 3]
    return copies(folder, [dict(list(burst.items())[:3]) for burst in chosen], (3264, 2448))


def video(folder: Path) -> Card:
    """A restless clip of 15 s in 1080p. The others decode it and look at a frame a second."""
    clip = write_minutes(folder.parent, 0.25, 4) / "clip.mp4"
    return {Path(shutil.move(clip, folder)): True}


def classify(card: Card, scratch: Path, *flags: str) -> Turn:
    """Two labels give it species to name. They are too few to discard, so every burst is kept."""
    folder, passes = next(iter(card)).parent, Counter[str]()
    animals = [path.name for path, is_animal in card.items() if is_animal]
    rows = {animals[0]: "Tapirus terrestris", animals[-1]: "Mazama americana"}
    lines = ["file,label,species", *(f"{file},animal,{name}" for file, name in rows.items())]
    (folder / "labels.csv").write_text("\n".join(lines), encoding="utf-8")
    # A label spares its own frame the detector, so a lone clip gets none.
    labels = ["--labels", str(folder / "labels.csv")] if len(card) > 1 else []

    def counted(name: str, run: Callable) -> Callable:
        return lambda it, pixels: passes.update([f"{name} at {pixels.shape[1]}"]) or run(it, pixels)

    with ExitStack() as stack:
        cache = Path(tempfile.mkdtemp(dir=scratch))
        (cache / "models").symlink_to(scratch / "models")
        stack.enter_context(patch.dict(os.environ, WILDSIFT_CACHE=str(cache)))
        stack.enter_context(redirect_stdout(io.StringIO()))
        for name, network in NETWORKS.items():
            stack.enter_context(patch.object(network, "run", counted(name, network.run)))
        start = time.process_time()
        command = ["classify", str(folder), *labels, "--out", str(cache / "out.csv"), *flags]
        app(command, standalone_mode=False)
        return time.process_time() - start, passes


def empties_only(card: Card, scratch: Path) -> Turn:
    return classify(card, scratch, "--empties-only")


def plain(card: Card, scratch: Path) -> Turn:
    return run_rival(card, rivals.plain_int8, scratch / "plain.tflite")


def detector_and_classifier(card: Card, scratch: Path) -> Turn:
    return run_rival(card, rivals.detect_and_classify, scratch)


@functools.cache
def loaded(load: Callable[[Path], rivals.Pipeline], model: Path) -> rivals.Pipeline:
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**30)
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**25)
    (pipeline := load(model))(Image.new("RGB", (640, 480)), True)
    return pipeline


def run_rival(card: Card, load: Callable[[Path], rivals.Pipeline], model: Path) -> Turn:
    pipeline, start = loaded(load, model), time.process_time()
    for path, is_animal in card.items():
        for image in pictures_in(path):
            pipeline(image, is_animal)
    return time.process_time() - start, Counter()


def pictures_in(path: Path) -> Iterator[Image.Image]:
    with av.open(str(path)) if is_clip(path.name) else Image.open(path) as file:
        if isinstance(file, Image.Image):
            yield file
        else:
            (stream := file.streams.video[0]).thread_count = 1
            frames = itertools.islice(
                file.decode(stream), 0, None, round(float(stream.average_rate))
            )
            yield from (frame.to_image() for frame in frames)


SIDES = {
    "--empties-only": empties_only,
    "the whole job": classify,
    "tuned plain int8": plain,
    "detector and classifier": detector_and_classifier,
}
CARDS = {card.__name__: card for card in (bursts, lone, large, season, video)}


def compare(name: str, scratch: Path, pools: dict[str, ProcessPoolExecutor], rounds: int) -> None:
    """The sides take turns, and each counts by its median."""
    (folder := scratch / name).mkdir()
    card = CARDS[name](folder)
    turns = [
        [pools[title].submit(side, card, scratch).result() for title, side in SIDES.items()]
        for _ in range(rounds)
    ]
    print(f"{name}: {len(card)} files, {sum(card.values())} with an animal")
    times = []
    for title, side in zip(SIDES, zip(*turns, strict=True), strict=True):
        each = [1000 * seconds / len(card) for seconds, _ in side]
        times.append(statistics.median(each))
        passes = ", ".join(f"{network}: {count}" for network, count in side[0][1].items())
        print(f"  {title:24}{times[-1]:6.0f} ms ({min(each):.0f} to {max(each):.0f})  {passes}")
    empties, whole, tuned, usual = times
    print(
        f"  --empties-only is {tuned / empties:.2f}x as fast as plain; the whole job"
        f" {tuned / whole:.2f}x as plain, and {usual / whole:.2f}x as detector and classifier",
        flush=True,
    )


def count_passes(name: str) -> None:
    """Not every empty burst is still: wind and sun set cameras off."""
    embedder, counts = InceptionEmbedder(ensure_model("inception-v3")), Counter[int]()
    for burst in labelled_bursts(name):
        if len(burst) >= 3 and not any(burst.values()):
            with patch.object(embedder, "run", wraps=embedder.run) as run:
                earlier = []
                for path in list(burst)[:3]:
                    earlier.append(embedder.embed(path.read_bytes(), earlier))
            counts[run.call_count] += 1
    shares = ", ".join(f"{counts[passes]} take {passes}" for passes in (1, 2, 3))
    print(f"Passes through Inception-v3 for {name}'s empty bursts of three: {shares}", flush=True)


def main(rounds: int = 3, *cards: str) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    originals = media_files(DATA / "rainforest", "picture")[:24:6]
    samples = [rivals.full_decode(path, rivals.RESAMPLING) for path in originals]
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        scratch, fresh = Path(name), multiprocessing.get_context("spawn")
        (models,) = {ensure_model(model).parent for model in PICTURE_MODELS}
        (scratch / "models").symlink_to(models)
        (scratch / "plain.tflite").write_bytes(rivals.plain_conversion(samples))
        rivals.write_untrained(scratch)
        pools = {title: stack.enter_context(ProcessPoolExecutor(1, fresh)) for title in SIDES}
        for card in cards or CARDS:
            compare(card, scratch, pools, int(rounds))
    for data in "rainforest", "hillside":
        count_passes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
