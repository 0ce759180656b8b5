"""The paths that a service reads and writes."""

import sys
from pathlib import Path
from typing import NamedTuple

from wildsift import SHIPPED
from wildsift.deploy.layout import Role
from wildsift.hub.settings import HubSettings
from wildsift.media.sound.recipe import sound_recipe
from wildsift.models.cache import PICTURE_MODELS, beside
from wildsift.models.recipe import load_recipe
from wildsift.station.settings import StationSettings

Settings = StationSettings | HubSettings
KINDS: dict[Role, type[Settings]] = {"station": StationSettings, "hub": HubSettings}


class Need(NamedTuple):
    path: Path
    write: bool = False


def watched(settings: Settings) -> list[Need]:
    """Folders that hold the user's own files."""
    if isinstance(settings, HubSettings):
        return []
    quarantine = settings.discard.quarantine
    return [
        *(Need(folder, write=True) for folder in settings.cameras),
        *(Need(folder) for folder in settings.recorders),
        *([Need(quarantine, write=True)] if quarantine else []),
    ]


def named_files(settings: Settings) -> list[Need]:
    broker = settings.broker
    files = [broker.password_file, broker.ca_file, broker.cert_file, broker.key_file]
    if isinstance(settings, HubSettings):
        files += [settings.tls_certificate, settings.tls_key]
    else:
        files += [settings.model, settings.labels, settings.sound_model]
        if settings.model:
            files += companions(settings.model)
        if settings.sound_model:
            files += species_lists(settings.sound_model, settings.sound_recipe)
    return [Need(file) for file in files if file]


def models(settings: StationSettings) -> dict[str, Path | None]:
    """Each recipe in use, with the user's own file for it."""
    first, *others = PICTURE_MODELS
    pictures = {first: settings.model}
    pictures |= {name: settings.model and beside(settings.model, name) for name in others}
    if not settings.recorders:
        return pictures
    return (pictures if settings.cameras else {}) | {settings.sound_recipe: settings.sound_model}


def companions(model: Path) -> list[Path]:
    """The further picture models that lie beside the user's file of the first."""
    return [file for name in PICTURE_MODELS[1:] if (file := beside(model, name)).is_file()]


def species_lists(sound_model: Path, recipe: str) -> list[Path]:
    """A sound model finds its species' names in a text file beside it."""
    scores = sound_recipe(load_recipe(recipe)).scores
    names = [sound_model.with_suffix(".txt").name, *(scores.names if scores else [])]
    return [file for name in names if (file := sound_model.parent / name).is_file()]


def program() -> list[Need]:
    """This Python, unless it is the system's, and this wildsift, be it a checkout."""
    folders = {
        Path(sys.prefix),
        Path(sys.base_prefix),
        Path(sys.executable).resolve().parent.parent,
        SHIPPED.parent,
        *(folder.resolve() for folder in SHIPPED.iterdir()),
    }
    outermost = (f for f in sorted(folders) if not folders & set(f.parents))
    return [Need(folder) for folder in outermost if not folder.is_relative_to("/usr")]
