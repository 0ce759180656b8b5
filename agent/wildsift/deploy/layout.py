"""Where an installed service keeps its files."""

from pathlib import Path
from typing import Literal

from wildsift.models.cache import cached_path
from wildsift.models.recipe import load_recipe
from wildsift.system.paths import INSTALLED_STATE, cache_folder

Role = Literal["station", "hub"]

USER = "wildsift"
CONFIG = Path("/etc/wildsift")
STATE = INSTALLED_STATE
UNITS = Path("/etc/systemd/system")
COMMAND = Path("/usr/local/bin/wildsift")

# The service sees these empty, so whatever it needs in them is mounted into its view.
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


def config_file(role: Role) -> Path:
    return CONFIG / f"{role}.toml"


def unit_file(role: Role) -> Path:
    return UNITS / f"wildsift-{role}.service"


def cache() -> Path:
    return STATE / "cache"


def model_file(recipe: str) -> Path:
    return cache() / cached_path(load_recipe(recipe)).relative_to(cache_folder())


def is_hidden(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in HIDDEN)
