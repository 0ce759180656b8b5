"""Cosine of the pooled int8 vector to timm's float32, on frames not used for calibration.

"Network" gives both the same pixels. "File" adds wildsift's scaled decode, against a full one.
Run it with .venv-peers/bin/python (see peers.txt) and WILDSIFT_DATA.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image

from benchmarks.rivals import Pixels, full_decode, inception_weights
from wildsift.media.picture.decode import decode
from wildsift.media.picture.embedder import DETAIL, SIDE, InceptionEmbedder
from wildsift.models.cache import ensure_model
from wildsift.system.folders import media_files

TARGET = 0.99
SAMPLES = {"rainforest": slice(None), "hillside": slice(3, None, 10)}


def timm_float() -> Callable[[Pixels], NDArray[np.float32]]:
    """The paper's way: float32 in PyTorch, here on one thread."""
    torch.set_num_threads(1)
    weights = {"file": str(inception_weights())}
    model = timm.create_model(
        "inception_v3.tv_in1k", pretrained=True, pretrained_cfg_overlay=weights, num_classes=0
    ).eval()

    def run(pixels: Pixels) -> NDArray[np.float32]:
        with torch.inference_mode():
            return model(torch.tensor(pixels).permute(2, 0, 1)[None] / 127.5 - 1)[0].numpy()

    return run


def cosine(left: NDArray[np.float32], right: NDArray[np.float32]) -> float:
    return float(left @ right / np.linalg.norm(left) / np.linalg.norm(right))


def main() -> None:
    exact, embedder = timm_float(), InceptionEmbedder(ensure_model("inception-v3"), method="paper")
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
