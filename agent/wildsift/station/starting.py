"""Starting from the labels that someone already has."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from wildsift.errors import WildsiftError
from wildsift.labels import read_labels
from wildsift.link.messages import Answer
from wildsift.records import segment_id
from wildsift.station.cameras import Folder
from wildsift.station.moves import content_id
from wildsift.station.senses import Senses
from wildsift.station.settings import StationSettings
from wildsift.station.store import Store

if TYPE_CHECKING:
    from wildsift.sound.embedder import SoundEmbedder


def starting_answers(
    store: Store, settings: StationSettings, folders: Mapping[int, Folder], senses: Senses
) -> Iterator[Answer]:
    """The labels of a file not read before: of pictures, or of sound if there is no camera."""
    if not (file := settings.labels):
        return
    try:
        digest = content_id(file)
    except OSError as error:
        problem = f"Cannot read {file}: {error.strerror}. Check labels."
        if not store.recall("labels_file"):
            raise WildsiftError(problem) from error
        store.alert("labels", problem)  # It has been read, and a station must not stay down for it.
        return
    if digest == store.recall("labels_file"):
        return
    store.remember("labels_file", digest)
    medium = "picture" if senses.eye else "sound"
    roots = [folder.path for folder in folders.values() if folder.medium == medium]
    root = roots[0] if len(roots) == 1 else None

    away = {
        folders[folder].path / os.fsdecode(path): frame
        for frame, folder, path in store.db.execute(
            "SELECT id, folder, path FROM frames WHERE place != 'folder' AND medium = 'picture'"
        )
        if folder in folders
    }

    def identify(path: Path) -> str:
        if not any(path.resolve().is_relative_to(folder) for folder in roots):
            raise WildsiftError(
                f"{file} names {path}, which is in no watched folder. Watch its folder too,"
                " and put both cameras in one region if they should share a model."
            )
        return str(away[path]) if path in away and not path.exists() else content_id(path)

    if senses.eye:
        first_named = store.recall("first_named", {})
        for row in read_labels(file, root, away):
            frame = identify(row.file)
            # Cameras reuse names: an old row's "empty" must not fall on a newer picture.
            if first_named.setdefault(str(row.file), frame) == frame or row.label != "empty":
                yield Answer(frame=frame, label=row.label, species=list(row.species))
        store.remember("first_named", first_named)
    elif senses.ear:
        for path, segments in _sound_labels(file, root, senses.ear):
            recording = identify(path)
            for index, species in segments.items():
                frame, names = segment_id(recording, index), sorted(species)
                yield Answer(frame=frame, label="animal" if names else "empty", species=names)


def _sound_labels(
    file: Path, root: Path | None, ear: "SoundEmbedder"
) -> Iterator[tuple[Path, dict[int, set[str]]]]:
    from wildsift.sound.annotations import label_segments, read_notes
    from wildsift.sound.decode import duration
    from wildsift.sound.segments import segment_starts

    for path, notes in read_notes(file, root).items():
        end_s = duration(path)
        yield path, label_segments(notes, segment_starts(end_s), end_s, ear.spell)
