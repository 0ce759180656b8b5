"""All that differs between pictures and sound, as the rest of the station sees it."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from wildsift.core.terms import Medium
from wildsift.media.base import Embedder, Embedders
from wildsift.media.picture.cues import recipe_id
from wildsift.media.picture.embedder import PictureEmbedder
from wildsift.media.registry import MEDIA
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store
from wildsift.station.ingest.intake import Intake
from wildsift.station.ingest.pictures import Pictures
from wildsift.station.scoring.learner import Learner, PictureLearner, Scope
from wildsift.station.settings import StationSettings

if TYPE_CHECKING:
    from wildsift.media.sound.embedder import SoundEmbedder


class Source(Protocol):
    def take(self) -> list[int] | None:
        """Do one frame's work. The frames that got a vector by it, or None when idle."""


class Pipeline(NamedTuple):
    source: Source
    fit: Callable[[Scope], Learner]
    spell: Callable[[str], str]  # A species as a person typed it, to the name that is stored.


def load_embedders(settings: StationSettings) -> Embedders:
    """Only for the media that the station has a folder of."""
    embedders: dict[Medium, Embedder[Any, Any]] = {}
    if settings.cameras:
        embedders["picture"] = MEDIA["picture"].load_embedder(None, settings.model)
    if settings.recorders:
        embedders["sound"] = MEDIA["sound"].load_embedder(
            settings.sound_recipe, settings.sound_model
        )
    return embedders


def pipelines(
    store: Store,
    settings: StationSettings,
    folders: Mapping[int, Folder],
    intake: Intake,
    embedders: Embedders,
) -> dict[Medium, Pipeline]:
    def for_pictures(eye: PictureEmbedder) -> Pipeline:
        embedder = f"{eye.id}/{recipe_id(settings.method)}"
        _use_embedder(store, "picture", embedder)
        return Pipeline(
            Pictures(store, settings, folders, intake, eye),
            lambda scope: PictureLearner(store, scope, embedder, settings.method),
            str.strip,
        )

    def for_sound(ear: "SoundEmbedder") -> Pipeline:
        from wildsift.station.ingest.recordings import Recordings
        from wildsift.station.scoring.sound_learner import SoundLearner

        _use_embedder(store, "sound", ear.id)
        return Pipeline(
            Recordings(store, folders, intake, ear),
            lambda scope: SoundLearner(store, scope, ear, settings.method),
            ear.spell,
        )

    built: dict[Medium, Pipeline] = {}
    if "picture" in embedders:
        built["picture"] = for_pictures(embedders["picture"])
    if "sound" in embedders:
        built["sound"] = for_sound(cast("SoundEmbedder", embedders["sound"]))
    return built


def _use_embedder(store: Store, medium: Medium, embedder: str) -> None:
    """Vectors of another embedder mean nothing to this one: embed again, and keep the labels."""
    if store.recall(f"{medium} embedder", embedder) != embedder:
        of_medium = "n IN (SELECT n FROM frames WHERE medium = ?)"
        store.write(
            f"UPDATE frames SET embed = 1 WHERE {of_medium} AND verdict != 'unreadable'"
            " AND (n IN (SELECT n FROM vectors) OR n IN (SELECT n FROM scenes))",
            medium,
        )
        store.write(f"DELETE FROM vectors WHERE {of_medium}", medium)
        store.write(f"DELETE FROM scenes WHERE {of_medium}", medium)
    store.remember(f"{medium} embedder", embedder)
