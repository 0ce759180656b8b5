"""The recipes in models/: where a model comes from, and how it is checked and built."""

import hashlib
import json
import tomllib
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from typing import Any

from wildsift.core.errors import WildsiftError

_FOLDER = files("wildsift") / "shipped" / "models"

# The magnitude that each layer's int8 output spans: one for all its channels, or one for each.
Ranges = dict[str, float | list[float]]


SIDE_FILES = (".txt", ".range")  # The suffixes of what may lie beside a model file.


@dataclass(frozen=True)
class Build:
    """Weights on the Hugging Face hub, and what it takes to make them int8."""

    revision: str
    weights: str
    layout: int  # Counts the changes to the graph, so that each gives a new edition.
    ranges: Ranges = field(default_factory=dict)  # Only for int8 activations.


@dataclass(frozen=True)
class Recipe:
    name: str
    title: str
    licence: str
    source: str  # With `build` a hub repository, else the address of a .tflite or of a zip.
    checksum: str = ""  # SHA-256 of the weights, or of the ready .tflite.
    notice: str = ""  # Shown before the download.
    member: str = ""  # The .tflite's name inside a zip.
    species_member: str = ""  # A list of names in that zip, kept as a .txt beside the model.
    range_member: str = ""  # A model of where they occur, likewise kept as a .range.
    download: bool = True  # If false, `source` is a page from which the user gets the file.
    build: Build | None = None
    sound: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> "Recipe":
        if build := values.get("build"):
            values = values | {"build": Build(**build)}
        return cls(**values)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @property
    def edition(self) -> str:
        """Changes when the model's outputs would."""
        facts = json.dumps([self.checksum, self.build and asdict(self.build)])
        return hashlib.sha256(facts.encode()).hexdigest()[:12]


def recipe_names() -> list[str]:
    names = [entry.name for entry in _FOLDER.iterdir()]
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def load_recipe(name: str) -> Recipe:
    if name not in (names := recipe_names()):
        raise WildsiftError(f"There is no model called {name!r}. Choose {' or '.join(names)}.")
    return Recipe.from_values(tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8")))
