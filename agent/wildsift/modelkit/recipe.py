"""The recipes in models/: where a model comes from, and how it is checked and built."""

import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from wildsift.errors import WildsiftError

_FOLDER = files("wildsift") / "shipped" / "models"


@dataclass(frozen=True)
class Build:
    """Weights on the Hugging Face hub, and the range of each layer for making them int8."""

    revision: str
    weights: str
    ranges: dict[str, float]


@dataclass(frozen=True)
class Recipe:
    name: str
    title: str
    licence: str
    source: str  # With `build` a hub repository, else the address of a .tflite or of a zip.
    checksum: str = ""  # SHA-256 of the weights, or of the ready .tflite.
    notice: str = ""  # Shown before the download.
    member: str = ""  # The .tflite's name inside a zip.
    download: bool = True  # If false, `source` is a page from which the user gets the file.
    build: Build | None = None
    sound: dict[str, Any] = field(default_factory=dict)


def recipe_names() -> list[str]:
    names = [entry.name for entry in _FOLDER.iterdir()]
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def load_recipe(name: str) -> Recipe:
    if name not in (names := recipe_names()):
        raise WildsiftError(f"There is no model called {name!r}. Choose {' or '.join(names)}.")
    values = tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    if "build" in values:
        values["build"] = Build(**values["build"])
    return Recipe(**values)
