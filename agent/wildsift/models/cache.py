"""The cache of ready .tflite files."""

import hashlib
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.models.recipe import Recipe, load_recipe
from wildsift.models.seal import sealed_edition
from wildsift.system.host import locked
from wildsift.system.paths import cache_folder

# All that pictures need. A station cannot do without the first, and works on without the others.
PICTURE_MODELS = ("inception-v3", "dinov2-small", "detr-resnet-50")


def ensure_model(name: str, file: Path | None = None) -> Path:
    """The user's file if one is given, else the cached one, fetched if absent or damaged."""
    recipe = load_recipe(name)
    if file is not None:
        if not file.is_file():
            raise WildsiftError(f"There is no model file at {file}. {how_to_get(recipe)}")
        return file
    path = cached_path(recipe)
    if is_intact(recipe, path):
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.parent / f".{name}.lock", wait=True):  # The second to come finds the file.
            if not is_intact(recipe, path):
                _fetch(recipe, path)
    except OSError as error:
        raise WildsiftError(
            f"Cannot write to {path.parent}: {error.strerror}. "
            "Set WILDSIFT_CACHE to a writable folder."
        ) from error
    return path


def companion_model(name: str, first: Path | None) -> Path:
    """Another of PICTURE_MODELS. If the user gave the first one's file, nothing is downloaded."""
    if first is None:
        return ensure_model(name)
    recipe = load_recipe(name)
    for path in beside(first, name), cached_path(recipe):
        if is_intact(recipe, path):
            return path
    raise WildsiftError(
        f"{recipe.title} is not beside {first}. Run `wildsift model fetch --out FOLDER` on a"
        " 64-bit machine with internet, and copy all its files there."
    )


def beside(first: Path, name: str) -> Path:
    """Where `wildsift model fetch --out` puts a further model."""
    return first.with_name(cached_path(load_recipe(name)).name)


def cached_path(recipe: Recipe) -> Path:
    return cache_folder() / "models" / f"{recipe.name}-{recipe.edition}.tflite"


def is_intact(recipe: Recipe, path: Path) -> bool:
    """Whether `path` is exactly what fetching the recipe gives."""
    if not path.is_file():
        return False
    if recipe.build:
        return sealed_edition(path) == recipe.edition
    has_species = not recipe.species_member or path.with_suffix(".txt").is_file()
    return has_species and sha256(path) == recipe.checksum


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def how_to_get(recipe: Recipe) -> str:
    if not recipe.download:
        return f"Get the .tflite file from {recipe.source} and give its path as the model file."
    machine = "a 64-bit machine" if recipe.build else "a machine"
    files = "the file and the .txt beside it" if recipe.species_member else "the file"
    return (
        f"Run `wildsift model fetch {recipe.name}` on {machine} with internet, "
        f"copy {files} here and give its path as the model file."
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
    command = [sys.executable, "-P", "-m", "wildsift.models.fetch", str(partial)]
    try:
        child = subprocess.run(command, input=recipe.to_json(), stdout=subprocess.PIPE, text=True)
        if child.returncode:
            cause = child.stdout.strip() or f"it stopped with status {child.returncode}"
            raise WildsiftError(f"Cannot fetch {recipe.title}: {cause}. {how_to_get(recipe)}")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
