"""Processor time for picking questions on one core, beside refitting and beside seeing frames.

Run it with .venv-peers/bin/python (see peers.txt) and WILDSIFT_DATA. The vectors are hillside's.
"""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from skactiveml.pool import ExpectedModelOutputChange
from skactiveml.regressor import SklearnNormalRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from wildsift.core.terms import Method
from wildsift.formats.read.labels import read_labels
from wildsift.learning.empties.classifier import Classifier
from wildsift.learning.kernel import Floats, Gaussian
from wildsift.media.picture.embedder import InceptionEmbedder
from wildsift.models.cache import ensure_model
from wildsift.offline.evaluate.pictures import Plan, embed_labelled
from wildsift.system.folders import media_files

LABELS = 156
ROUNDS = 3


def side_by_side(ours: Callable[[], object], theirs: Callable[[], object]) -> tuple[float, float]:
    """The median seconds of each, taking turns."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    turns = [([seconds(ours) for _ in range(5)], seconds(theirs)) for _ in range(ROUNDS)]
    return (
        statistics.median(each for mine, _ in turns for each in mine),
        statistics.median(peer for _, peer in turns),
    )


def refitting(vectors: Floats, targets: Floats) -> Callable[[], object]:
    """The peer's pick among the vectors that follow the labelled ones."""
    known = np.concatenate([targets, np.full(len(vectors) - len(targets), np.nan)])
    kernel = RBF(Gaussian.fit(vectors).bandwidth)
    process = SklearnNormalRegressor(GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None))
    process.fit(vectors, known)
    strategy = ExpectedModelOutputChange(random_state=0)
    return lambda: strategy.query(vectors, known, process, fit_reg=False)


def compare(method: Method, vectors: Floats, targets: Floats, frames: Callable[[], object]) -> None:
    model = Classifier(method, vectors[:LABELS], targets[:LABELS], vectors[:500])
    few = vectors[LABELS : LABELS + 100]
    rng = np.random.default_rng(0)
    many = rng.choice(vectors[LABELS:], 2000)  # The folder is too small, so some are near-copies.
    many += rng.normal(0, 1e-3, many.shape).astype(np.float32)
    peer = refitting(vectors[: LABELS + 100].astype(np.float64), targets[:LABELS])
    for task, rival, ours, theirs in [
        ("1 of 100", "scikit-activeml", lambda: model.pick(few, 1), peer),
        ("10 of 2,000", "ten frames", lambda: model.pick(many, 10), frames),
    ]:
        mine, other = side_by_side(ours, theirs)
        print(
            f"{method:8} {task:12} {mine * 1e3:7.1f} ms   {rival:16} {other * 1e3:8.0f} ms"
            f" {other / mine:8,.1f}x"
        )


def main() -> None:
    data = Path(os.environ["WILDSIFT_DATA"]).absolute()
    rows = read_labels(data / "hillside/labels.csv")
    labelled = embed_labelled(rows, data / "hillside", Plan(), None)
    order = np.random.default_rng(0).permutation(len(labelled.rows))
    embedder = InceptionEmbedder(ensure_model("inception-v3"))
    files = media_files(data / "rainforest")[:10]

    def frames() -> None:
        for file in files:
            embedder.embed(file.read_bytes())

    print(f"Picks with {LABELS} labels. A frame is 8 MP, decoded and embedded.")
    for method, vectors in labelled.vectors.items():
        compare(method, vectors[order].astype(np.float32), labelled.sample.targets[order], frames)


if __name__ == "__main__":
    main()
