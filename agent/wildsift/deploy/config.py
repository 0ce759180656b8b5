"""The installed config file, with what the command line adds. Its comments are kept."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import tomlkit

from wildsift import SHIPPED
from wildsift.core.errors import WildsiftError
from wildsift.deploy import layout, needs
from wildsift.models.runtime import open_interpreter
from wildsift.station.settings import StationSettings
from wildsift.system.folders import medium_of
from wildsift.system.settings import load_settings


class Config(NamedTuple):
    role: layout.Role
    text: str
    settings: needs.Settings
    copies: Mapping[Path, Path]  # Each file that moves in with it, and where that comes from.


def hub_config() -> Config:
    return _amend("hub", {}, {})


def station_config(
    cameras: Sequence[Path] = (),
    recorders: Sequence[Path] = (),
    enrollment: Path | None = None,
    model: Path | None = None,
    sound_model: Path | None = None,
) -> Config:
    """Folders are added to those it has, so that a second run never drops a camera."""
    before = load_settings(StationSettings, _existing("station"), {})
    heard = [folder for folder in cameras if _is_recorder(folder, before)]
    cameras, recorders = [one for one in cameras if one not in heard], [*recorders, *heard]
    changes: dict[str, object] = {"name": before.name}  # It must outlive the host's name.
    files = {"model": model, "sound_model": sound_model}
    if enrollment:
        given = load_settings(StationSettings, _enrollment_file(enrollment), {})
        cameras, recorders = [*given.cameras, *cameras], [*given.recorders, *recorders]
        broker = given.broker
        changes |= {
            "name": given.name,
            "broker.url": broker.url,
            "broker.username": broker.username,
            "broker.allow_plain": broker.allow_plain or None,
        }
        for name in ("password_file", "ca_file", "cert_file", "key_file"):
            changes[f"broker.{name}"], files[f"broker.{name}"] = None, getattr(broker, name)
    if not (before.cameras or before.recorders or cameras or recorders):
        raise WildsiftError("Name the camera's folder: sudo wildsift install station FOLDER")
    for key, folders in {
        "cameras": [*before.cameras, *cameras],
        "recorders": [*before.recorders, *recorders],
    }.items():
        # A symlink in a home is invisible to the service.
        changes[key] = list(dict.fromkeys(map(os.path.realpath, folders))) or None
    copies: dict[Path, Path] = {}
    for key, source in files.items():
        if not source:
            continue
        if not source.is_file():
            raise WildsiftError(f"There is no file {source}. Check the path.")
        if key.endswith("model"):
            open_interpreter(source)  # A damaged copy must not replace a good one.
        folder = layout.CONFIG if key.startswith("broker") else layout.STATE / key
        beside = needs.species_lists(source, before.sound_recipe) if key == "sound_model" else []
        beside += needs.companions(source) if key == "model" else []
        copies |= {folder / file.relative_to(source.parent): file for file in (source, *beside)}
        changes[key] = str(folder / source.name)
    return _amend("station", changes, copies)


def _is_recorder(folder: Path, before: StationSettings) -> bool:
    """As for `wildsift station`, but a folder that is installed keeps its kind."""
    real = folder.resolve()
    if real in before.recorders:
        return True
    return real not in before.cameras and folder.is_dir() and medium_of(folder) == "sound"


def _existing(role: layout.Role) -> Path | None:
    file = layout.config_file(role)
    return file if file.exists() else None


def _enrollment_file(enrollment: Path) -> Path:
    file = enrollment / "station.toml" if enrollment.is_dir() else enrollment
    if not file.is_file():
        raise WildsiftError(f"There is no {file}. Give the folder from `wildsift hub enroll`.")
    return file


def _amend(role: layout.Role, changes: dict[str, object], copies: Mapping[Path, Path]) -> Config:
    """A change to None takes the setting out."""
    existing = _existing(role)
    if "state" not in load_settings(needs.KINDS[role], existing, {}).model_fields_set:
        changes["state"] = str(layout.STATE)
    template = existing or SHIPPED / "config" / f"{role}.toml"
    document = tomlkit.parse(template.read_text(encoding="utf-8-sig"))
    for key, value in changes.items():
        section, _, name = key.rpartition(".")
        table = document.setdefault(section, {}) if section else document
        if value is None:
            table.pop(name, None)
        elif table.get(name) != value:
            table[name] = value
    settings = load_settings(needs.KINDS[role], existing, changes)
    return Config(role, tomlkit.dumps(document), settings, copies)
