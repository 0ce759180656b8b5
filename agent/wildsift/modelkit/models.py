"""The cache of ready .tflite files."""

import fcntl
import hashlib
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from wildsift.errors import WildsiftError
from wildsift.modelkit.recipe import Recipe, load_recipe
from wildsift.paths import cache_folder


def ensure_model(name: str, file: Path | None = None) -> Path:
    """The user's file if one is given, else the cached one, which the first use fetches."""
    recipe = load_recipe(name)
    if file is not None:
        if not file.is_file():
            raise WildsiftError(f"There is no model file at {file}. {how_to_get(recipe)}")
        return file
    path = cached_path(recipe)
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        with (path.parent / f".{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Whoever comes second waits, and finds the file.
            if not path.is_file():
                _fetch(recipe, path)
    return path


def cached_path(recipe: Recipe) -> Path:
    edition = hashlib.sha256(repr((recipe.checksum, recipe.build)).encode()).hexdigest()
    return cache_folder() / "models" / f"{recipe.name}-{edition[:12]}.tflite"


def how_to_get(recipe: Recipe) -> str:
    if not recipe.download:
        return f"Get the .tflite file from {recipe.source} and give its path as the model file."
    return (
        f"Run `wildsift model fetch {recipe.name}` on a 64-bit machine with internet, "
        "copy the file here and give its path as the model file."
    )


def _fetch(recipe: Recipe, path: Path) -> None:
    if not recipe.download:
        raise WildsiftError(f"{recipe.title} cannot be fetched for you. {how_to_get(recipe)}")
    if recipe.build and not find_spec("ai_edge_litert"):
        problem = f"{recipe.title} cannot be built without ai-edge-litert, which 32-bit ARM lacks."
        raise WildsiftError(f"{problem} {how_to_get(recipe)}")
    notice = f"Fetching {recipe.title} from {recipe.source}. Licence: {recipe.licence}."
    print(notice, recipe.notice, file=sys.stderr, flush=True)
    partial = path.with_suffix(".part")
    # A process of its own, so that a daemon does not keep the memory that building takes.
    command = [sys.executable, "-m", "wildsift.modelkit.fetch", recipe.name, str(partial)]
    try:
        child = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if child.returncode:
            cause = child.stdout.strip() or f"it stopped with status {child.returncode}"
            raise WildsiftError(f"Cannot fetch {recipe.title}: {cause}. {how_to_get(recipe)}")
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
