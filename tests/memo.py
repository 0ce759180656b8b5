"""The real network, run once for each distinct picture of a test run, whichever process asks.

Without int8 dot products, one pass over hillside takes a processor several minutes, and many tests
need one. Run as a program, this is wildsift with that memory: memo.py FOLDER COMMAND...

Each question takes a burst through the person detector, which is slower still. So it sees nobody,
unless the test is about people and says so with the fixture `detecting`.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from wildsift.cli import main
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.detector import PersonDetector
from wildsift.media.picture.embedder import InceptionEmbedder

NETWORKS = {network: network.run for network in (InceptionEmbedder, CropEmbedder, PersonDetector)}
DETECTING = "WILDSIFT_TEST_DETECTING"


def embed_once(folder, embedder, pixels):
    if isinstance(embedder, PersonDetector) and DETECTING not in os.environ:
        return np.zeros((0, 92)), np.zeros((0, 4))
    file = folder / hashlib.sha256(embedder.id.encode() + pixels.tobytes()).hexdigest()
    if not file.exists():
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as partial:
            pickle.dump(NETWORKS[type(embedder)](embedder, pixels), partial)
        os.replace(partial.name, file)
    return pickle.loads(file.read_bytes())


if __name__ == "__main__":
    memo = Path(sys.argv.pop(1))
    for network in NETWORKS:
        network.run = lambda embedder, pixels: embed_once(memo, embedder, pixels)
    main()
