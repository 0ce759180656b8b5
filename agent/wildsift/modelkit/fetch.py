"""Make the .tflite file of a recipe. Run as a child process, it reports a failure on stdout."""

import hashlib
import shutil
import sys
import tempfile
import urllib.request
import zipfile
from http.client import HTTPException
from pathlib import Path
from typing import IO

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from wildsift.errors import WildsiftError
from wildsift.modelkit.recipe import Build, Recipe, load_recipe

_TIMEOUT_S = 60


def fetch(recipe: Recipe, target: Path) -> None:
    if recipe.build:
        target.write_bytes(build_model(hub_weights(recipe, recipe.build), recipe.build.ranges))
        return
    with tempfile.TemporaryFile(dir=target.parent) as download, target.open("wb") as model:
        _download(recipe.source, download)
        download.seek(0)
        shutil.copyfileobj(_member(download, recipe.member) if recipe.member else download, model)
    if _sha256(target) != recipe.checksum:
        raise WildsiftError("the download has the wrong checksum")


def hub_weights(recipe: Recipe, build: Build) -> Path:
    from huggingface_hub import hf_hub_download

    for again in (False, True):  # The hub's cache may hold a damaged copy.
        path = Path(
            hf_hub_download(
                recipe.source, build.weights, revision=build.revision, force_download=again
            )
        )
        if _sha256(path) == recipe.checksum:
            return path
    raise WildsiftError("the weights have the wrong checksum")


def build_model(weights: Path, ranges: dict[str, float] | None) -> bytes:
    # Imported here because 32-bit ARM, which can still download, has no flatbuffer schema.
    from safetensors.numpy import load_file

    from wildsift.modelkit.graph import Graph
    from wildsift.modelkit.inception import write_inception

    graph = Graph(ranges)
    write_inception(load_file(weights), graph)
    return graph.to_bytes()


def _download(url: str, file: IO[bytes]) -> None:
    columns = BarColumn(), DownloadColumn(), TimeRemainingColumn()
    with (
        urllib.request.urlopen(url, timeout=_TIMEOUT_S) as response,
        Progress(*columns, console=Console(stderr=True)) as progress,
    ):
        task = progress.add_task("", total=response.length)
        while chunk := response.read(2**16):
            file.write(chunk)
            progress.advance(task, len(chunk))


def _member(download: IO[bytes], name: str) -> IO[bytes]:
    archive = zipfile.ZipFile(download)
    for entry in archive.namelist():
        if Path(entry).name == name:
            return archive.open(entry)
    raise WildsiftError(f"the download holds no {name}")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


if __name__ == "__main__":
    try:
        fetch(load_recipe(sys.argv[1]), Path(sys.argv[2]))
    except (WildsiftError, OSError, HTTPException, zipfile.BadZipFile) as error:
        print(str(error).partition("\n")[0].rstrip("."))
        sys.exit(1)
