"""Cosine of the pooled int8 vector to timm's float32, on frames not used for calibration.

"Network" gives both the same pixels. "File" adds wildsift's scaled decode, against a full one.
Run it with .venv-peers/bin/python (see peers.txt) and WILDSIFT_DATA.
"""

import os
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmarks.rivals import full_decode, timm_float
from wildsift.media.picture.decode import decode
from wildsift.media.picture.embedder import DETAIL, SIDE, InceptionEmbedder
from wildsift.models.cache import ensure_model
from wildsift.system.folders import media_files

TARGET = 0.99
SAMPLES = {"rainforest": slice(None), "hillside": slice(3, None, 10)}


def cosine(left: NDArray[np.float32], right: NDArray[np.float32]) -> float:
    return float(left @ right / np.linalg.norm(left) / np.linalg.norm(right))


def main() -> None:
    exact, embedder = timm_float(), InceptionEmbedder(ensure_model("inception-v3"))
    print(f"{'':12}{'frames':>7}{'network: mean':>15}{'least':>8}{'file: mean':>12}{'least':>8}")
    met = True
    for name, sample in SAMPLES.items():
        network, file = [], []
        for path in media_files(Path(os.environ["WILDSIFT_DATA"], name), "picture")[sample]:
            pixels = full_decode(path, Image.Resampling.BICUBIC)
            scaled = decode(path.read_bytes(), DETAIL).square(SIDE)
            expected = exact(pixels)
            network.append(cosine(expected, embedder.run(pixels).pooled))
            file.append(cosine(expected, embedder.run(scaled).pooled))
        print(
            f"{name:12}{len(file):7}{np.mean(network):15.4f}{min(network):8.4f}"
            f"{np.mean(file):12.4f}{min(file):8.4f}"
        )
        met &= min(network) >= TARGET
    if not met:
        sys.exit(f"The network's cosine is under {TARGET} on some frames.")


if __name__ == "__main__":
    main()
