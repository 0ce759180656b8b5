"""The station's table of media: each one's settings, source of frames and learners."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from wildsift.core.terms import Medium, Task
from wildsift.media.base import Embedders
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.cues import recipe_id
from wildsift.media.picture.embedder import PictureEmbedder
from wildsift.media.registry import MEDIA
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import Scope, embed_all_again
from wildsift.station.ingest.intake import Intake
from wildsift.station.ingest.pictures import Pictures
from wildsift.station.scoring.learner import Learner, PictureLearner
from wildsift.station.settings import StationSettings

_ONE_LOOK = (
    "Nothing is deleted, since the model for the second look (DINOv2-small) is missing."
    " `wildsift doctor` says how to get it."
)


class Source(Protocol):
    def take(self) -> list[int] | None:
        """Do one frame's work. The frames that got a vector by it, or None when idle."""


class Pipeline(NamedTuple):
    """How the station takes in one medium, and learns each of its tasks."""

    source: Source
    embedder_id: str  # Changes when the vectors would.
    learners: Mapping[Task, Callable[[Scope], Learner]]


def load_embedders(settings: StationSettings) -> Embedders:
    """Only for the media that the station has a folder of."""
    chosen: dict[Medium, tuple[list[Path], str | None, Path | None]] = {
        "picture": (settings.cameras, None, settings.model),
        "sound": (settings.recorders, settings.sound_recipe, settings.sound_model),
    }
    return {
        medium: MEDIA[medium].load_embedder(recipe, file, settings.method)
        for medium, (folders, recipe, file) in chosen.items()
        if folders
    }


def crop_embedder(embedders: Embedders) -> CropEmbedder | None:
    pictures = embedders.get("picture")
    return pictures.crops if isinstance(pictures, PictureEmbedder) else None


def pipelines(
    store: Store,
    settings: StationSettings,
    folders: Mapping[int, Folder],
    intake: Intake,
    embedders: Embedders,
) -> dict[Medium, Pipeline]:
    method = settings.method

    def picture(embedder: PictureEmbedder) -> Pipeline:
        source = Pictures(store, settings, folders, intake, embedder)
        name = f"{embedder.id}/{recipe_id(method, embedder.crops)}"
        store.hold("second look", None if embedder.crops or method == "paper" else _ONE_LOOK)
        fit = partial(PictureLearner, store, name, method)
        return Pipeline(source, name, {"empties": fit})

    def sound(embedder: Any) -> Pipeline:
        from wildsift.station.ingest.recordings import Recordings
        from wildsift.station.scoring.sound_learner import SoundLearner, absent_by_recorder

        source = Recordings(store, folders, intake, embedder)
        absent = absent_by_recorder(store, embedder, settings.deployments)
        fit = partial(SoundLearner, store, embedder, method, absent)
        return Pipeline(source, embedder.id, {"species": fit})

    builders: dict[Medium, Callable[[Any], Pipeline]] = {"picture": picture, "sound": sound}
    built = {medium: builders[medium](embedder) for medium, embedder in embedders.items()}
    for medium, pipeline in built.items():
        # Vectors of another embedder mean nothing to this one: embed again, and keep the labels.
        if store.recall(f"{medium} embedder", pipeline.embedder_id) != pipeline.embedder_id:
            embed_all_again(store, medium)
        store.remember(f"{medium} embedder", pipeline.embedder_id)
    return built
