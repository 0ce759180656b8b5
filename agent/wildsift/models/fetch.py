"""Make the .tflite file of a recipe.

As a child process it takes the recipe on stdin, and says on stdout why it failed.
"""

import json
import logging
import os
import shutil
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO

from wildsift.core.errors import WildsiftError
from wildsift.models.cache import sha256
from wildsift.models.recipe import Build, Ranges, Recipe
from wildsift.models.seal import sealed
from wildsift.system.progress import progress_bar

_TIMEOUT_S = 60


def fetch(recipe: Recipe, target: Path) -> None:
    if recipe.build:
        model = _build(recipe.name, hub_weights(recipe, recipe.build), recipe.build.ranges)
        target.write_bytes(sealed(model, recipe.edition))
        return
    with tempfile.TemporaryFile(dir=target.parent) as download:
        _download(recipe, download)
        _save(_member(download, recipe.member) if recipe.member else download, target)
        if sha256(target) != recipe.checksum:
            raise WildsiftError("the download has the wrong checksum")
        if recipe.species_member:
            _save(_member(download, recipe.species_member), target.with_suffix(".txt"))
        if recipe.range_member:
            _save(_member(download, recipe.range_member), target.with_suffix(".range"))


def hub_weights(recipe: Recipe, build: Build) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    for again in (False, True):  # The hub's cache may hold a damaged copy.
        try:
            found = hf_hub_download(
                recipe.source, build.weights, revision=build.revision, force_download=again
            )
        except LocalEntryNotFoundError as error:
            raise WildsiftError("the Hugging Face hub cannot be reached") from error
        if sha256(Path(found)) == recipe.checksum:
            return Path(found)
    raise WildsiftError("the weights have the wrong checksum")


def build_model(weights: Path, ranges: Ranges | None) -> bytes:
    # Imported here because 32-bit ARM, which can still download, has no flatbuffer schema.
    from safetensors.numpy import load_file

    from wildsift.models.graph import Graph
    from wildsift.models.inception import Inception

    graph = Graph(ranges)
    Inception(load_file(weights), graph).write()
    return graph.to_bytes()


def _build(name: str, weights: Path, ranges: Ranges) -> bytes:
    if name == "inception-v3":
        return build_model(weights, ranges)
    from safetensors.numpy import load_file

    from wildsift.models.detr import Detr
    from wildsift.models.dinov2 import Dinov2
    from wildsift.models.transformer import FloatGraph

    graph = FloatGraph()
    builder = Detr if name == "detr-resnet-50" else Dinov2
    builder(load_file(weights), graph).write()
    return graph.to_bytes()


def _download(recipe: Recipe, file: IO[bytes]) -> None:
    with (
        urllib.request.urlopen(recipe.source, timeout=_TIMEOUT_S) as response,
        progress_bar(recipe.title, response.length, in_bytes=True) as advance,
    ):
        while chunk := response.read(2**16):
            advance(file.write(chunk))
        if response.length:
            raise WildsiftError("the download broke off")
    file.seek(0)


def _member(download: IO[bytes], name: str) -> IO[bytes]:
    archive = zipfile.ZipFile(download)
    for entry in archive.namelist():
        if PurePosixPath(entry).match(name):
            return archive.open(entry)
    raise WildsiftError(f"the download holds no {name}")


def _save(source: IO[bytes], target: Path) -> None:
    with target.open("wb") as file:
        shutil.copyfileobj(source, file)
        file.flush()
        os.fsync(file.fileno())


if __name__ == "__main__":
    logging.disable()  # The hub's client would log each retry.
    try:
        fetch(Recipe.from_values(json.load(sys.stdin)), Path(sys.argv[1]))
    except KeyboardInterrupt:
        sys.exit(1)
    except Exception as error:  # Network libraries have errors of many kinds.
        print(str(getattr(error, "reason", error)).partition("\n")[0].rstrip("."))
        sys.exit(1)
