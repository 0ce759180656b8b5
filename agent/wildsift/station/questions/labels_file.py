"""Labels that someone keeps in a file, which may change while the station runs."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, cast

from wildsift.core.errors import WildsiftError
from wildsift.core.records import segment_id
from wildsift.formats.read.labels import iter_labels
from wildsift.media.base import Embedders
from wildsift.mqtt.messages import Answer
from wildsift.station.db.bursts import pin_burst
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store
from wildsift.station.ingest.intake import stamp
from wildsift.station.quarantine.moves import content_id
from wildsift.system.folders import readable

if TYPE_CHECKING:
    from wildsift.media.sound.embedder import SoundEmbedder

QUIET_S = 2.5  # A file may be half saved, and FAT tells its times only to 2 s.
RETRY_S = 300.0  # A row may name a picture that has yet to arrive.


class LabelsFile:
    """Of pictures, or of sound if there is no camera."""

    def __init__(
        self,
        store: Store,
        file: Path,
        folders: Mapping[int, Folder],
        embedders: Embedders,
        apply: Callable[[Iterable[Answer]], None],
    ) -> None:
        self._store = store
        self._file = file
        self._ear = None if "picture" in embedders else cast("SoundEmbedder", embedders["sound"])
        medium = "picture" if "picture" in embedders else "sound"
        self._folders = [folder for folder in folders.values() if folder.medium == medium]
        self._apply = apply
        self._stamp = self._stamp_now()
        self._due = store.clock() + QUIET_S
        self.settled = False  # Until then, the file may say more than the station has heard.
        # A bad file stops a first start, while someone is there to see it, and no later one.
        if (problem := self._read()) and not store.recall("labels_file"):
            raise WildsiftError(problem)

    def refresh(self) -> bool:
        """Read the file when it changes, and once more when it has stopped. True if it looked."""
        now = self._store.clock()
        if (current := self._stamp_now()) != self._stamp:
            self._stamp, self._due, self.settled = current, now + QUIET_S, False
            self._read()
        elif now >= self._due:
            self._due, self.settled = now + RETRY_S if self._read() else float("inf"), True
        else:
            return False
        return True

    def _stamp_now(self) -> tuple[int, ...] | None:
        try:
            status = self._file.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino

    def _read(self) -> str | None:
        """Apply all of the file or none of it. Returns what is wrong with it."""
        store, problem = self._store, None
        try:
            with store.transaction():
                if (digest := content_id(self._file)) != store.recall("labels_file"):
                    self._apply(filter(self._is_news, self._answers()))
                    store.remember("labels_file", digest)
        except OSError as error:
            problem = f"Cannot read {error.filename or self._file}: {error.strerror}. Check labels."
        except WildsiftError as error:
            problem = str(error)
        except ValueError:
            problem = f"{self._file} has a species name that is too long or not text. Correct it."
        store.hold("labels", problem and f"{problem[:600]} Nothing is deleted until then.")
        return problem

    def _is_news(self, answer: Answer) -> bool:
        """An old row must neither undo a correction made on the hub, nor answer a recheck."""
        store, said = self._store, (answer.frame, answer.label, json.dumps(answer.species))
        same = "WHERE frame = ? AND label = ? AND species = ?"
        if store.row(f"SELECT 1 FROM file_labels {same}", *said):
            return False
        store.write("REPLACE INTO file_labels VALUES (?, ?, ?)", *said)
        return not store.row(f"SELECT 1 FROM labels {same}", *said)

    def _answers(self) -> Iterator[Answer]:
        store = self._store
        root = self._folders[0].path if len(self._folders) == 1 else None
        if self._ear:
            for path, segments in _sound_labels(self._file, root, self._ear):
                recording = self._identify(path)[0]
                for index, species in segments.items():
                    frame, names = segment_id(recording, index), sorted(species)
                    yield Answer(frame=frame, label="animal" if names else "empty", species=names)
            return
        for row in iter_labels(self._file, root, _Away(store, self._folders)):
            frame, *namesakes = self._identify(row.file)
            answer = Answer(frame=frame, label=row.label, species=list(row.species))
            name = readable(row.file)
            first = store.value("SELECT frame FROM first_named WHERE path = ?", name)
            if not first:
                store.write("INSERT INTO first_named VALUES (?, ?)", name, frame)
            # Cameras reuse names: an old row's "empty" must not fall on a newer picture,
            # and a row that may mean any of several pictures keeps them all.
            if row.label != "empty":
                for namesake in namesakes:
                    pin_burst(store, store.value("SELECT burst FROM frames WHERE id = ?", namesake))
            if row.label != "empty" or first in (None, frame):
                yield answer

    def _identify(self, path: Path) -> list[str]:
        """The id of the file's content or, if it is away, those of all that had its name."""
        store, real = self._store, path.resolve()
        folder = next((f for f in self._folders if real.is_relative_to(f.path)), None)
        if not folder:
            raise WildsiftError(
                f"{self._file} names {path}, which is in no watched folder. Watch its folder too,"
                " and put both cameras in one region if they should share a model."
            )
        key = folder.id, bytes(real.relative_to(folder.path))
        if not real.exists():
            frames = store.rows(
                "SELECT id FROM frames INDEXED BY frames_path WHERE folder = ? AND path = ?"
                " AND medium = 'picture' ORDER BY n DESC",
                *key,
            ) or store.rows("SELECT frame FROM first_named WHERE path = ?", readable(path))
            if frames:
                return [frame for (frame,) in frames]
        known = store.value(  # Hashing a season's pictures at each change would take minutes.
            "SELECT frames.id FROM files JOIN frames ON frame = n WHERE medium = 'picture'"
            " AND (files.folder, files.path, files.size, mtime) = (?, ?, ?, ?)",
            *key,
            *stamp(real.stat()),
        )
        return [known or content_id(real)]


class _Away(Iterable[Path]):
    """Files that a row may name although they are not there now. Too many for a list."""

    def __init__(self, store: Store, folders: list[Folder]) -> None:
        self._db = store.db
        self._folders = folders

    def __iter__(self) -> Iterator[Path]:
        query = "SELECT path FROM frames WHERE place != 'folder' AND folder = ? AND medium = ?"
        for folder in self._folders:
            for (path,) in self._db.execute(query, (folder.id, "picture")):
                yield folder.path / os.fsdecode(path)
        yield from (Path(path) for (path,) in self._db.execute("SELECT path FROM first_named"))


def _sound_labels(
    file: Path, root: Path | None, ear: "SoundEmbedder"
) -> Iterator[tuple[Path, dict[int, set[str]]]]:
    from wildsift.formats.read.annotations import iter_notes, label_segments
    from wildsift.media.sound.decode import duration
    from wildsift.media.sound.embedder import segment_starts

    for path, notes in iter_notes(file, root):
        end_s = duration(path)
        yield path, label_segments(notes, segment_starts(end_s), end_s, ear.spell)
