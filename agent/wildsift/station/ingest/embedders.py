"""The networks that a station runs. Each is loaded only if it has a folder for it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from wildsift.media.picture.embedder import Embedder
from wildsift.media.picture.features import FrameFeatures, look
from wildsift.models.cache import ensure_model
from wildsift.station.settings import StationSettings

if TYPE_CHECKING:
    from wildsift.media.sound.embedder import SoundEmbedder


class Eye(NamedTuple):
    id: str  # Changes when its sights would.
    look: Callable[[bytes], FrameFeatures]


class Embedders(NamedTuple):
    eye: Eye | None
    ear: "SoundEmbedder | None" = None


def load_embedders(settings: StationSettings) -> Embedders:
    eye = ear = None
    if settings.cameras:
        embedder = Embedder(ensure_model("inception-v3", settings.model))
        eye = Eye(embedder.id, partial(look, embedder=embedder))
    if settings.recorders:
        from wildsift.media.sound.embedder import SoundEmbedder

        ear = SoundEmbedder(settings.sound_recipe, settings.sound_model)
    return Embedders(eye, ear)
