"""The real network, run once for each distinct picture of a test run, whichever process asks.

Without int8 dot products, one pass over hillside takes a processor several minutes, and many tests
need one. Run as a program, this is wildsift with that memory: memo.py FOLDER COMMAND...
"""

import hashlib
import os
import pickle
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from wildsift.cli import main
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.embedder import InceptionEmbedder

NETWORKS = {InceptionEmbedder: InceptionEmbedder.run, CropEmbedder: CropEmbedder.run}


def embed_once(folder, embedder, pixels):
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
