"""Labels that someone keeps in a file, which may change while the station runs."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.core.records import segment_id
from wildsift.core.terms import DAY, Label
from wildsift.formats.read.labels import iter_labels
from wildsift.media.base import Embedders
from wildsift.media.registry import MEDIA
from wildsift.mqtt.messages import Answer
from wildsift.station.db import frames, labels
from wildsift.station.db.bursts import pin_burst
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store
from wildsift.station.ingest.intake import stamp
from wildsift.station.quarantine.moves import content_id
from wildsift.system.folders import readable, stored_path, walk
from wildsift.system.systemd import keeping_alive

QUIET_S = 2.5  # A file may be half saved, and FAT tells its times only to 2 s.
WALK_S = 20.0  # How often a folder of labels is searched for changes.
RETRY_S = 300.0  # A row may name a picture that has yet to arrive.
_INCOMPLETE = "labels_file lists absent pictures"


class LabelsFile:
    """Reads the file whenever it changes: for the cameras, or else for the recorders."""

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
        medium = next(name for name in MEDIA if name in embedders)
        self._answers = {"picture": self._picture_labels, "sound": self._sound_labels}[medium]
        self._spell = embedders[medium].spell
        self._folders = [folder for folder in folders.values() if folder.medium == medium]
        self._root = self._folders[0].path if len(self._folders) == 1 else None
        self._tops = [(os.path.join(folder.path, ""), folder) for folder in self._folders]
        self._apply = apply
        self._listing, self._listed_at = "", float("-inf")
        self._real_folder = functools.lru_cache(64)(os.path.realpath)
        self._remarked: set[str] = set()
        self._absent_pause, self._absent_due = RETRY_S, float("inf")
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
        elif now >= self._absent_due:
            self._read(again=True)
        else:
            return False
        return True

    def _stamp_now(self) -> tuple[object, ...] | None:
        try:
            status = self._file.stat()
            if self._file.is_dir() and self._store.clock() >= self._listed_at + WALK_S:
                self._listing, self._listed_at = _listing(self._file), self._store.clock()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, self._listing

    def _read(self, again: bool = False) -> str | None:
        """Apply all of the file or none of it. Returns what is wrong with it."""
        store, problem = self._store, None
        self._real_folder.cache_clear()
        try:
            with keeping_alive(), store.transaction():
                digest = _listing(self._file) if self._file.is_dir() else content_id(self._file)
                if again or digest != store.recall("labels_file"):
                    store.forget(_INCOMPLETE)
                    # An old row must neither undo a correction nor answer a recheck.
                    self._apply(one for one in self._answers() if labels.note_file_row(store, one))
                    store.remember("labels_file", digest)
        except OSError as error:
            problem = f"Cannot read {error.filename or self._file}: {error.strerror}. Check labels."
        except WildsiftError as error:
            problem = str(error)
        except ValueError:
            problem = f"{self._file} has a species name that is too long or not text. Correct it."
        if again or self._absent_due == float("inf"):
            self._plan_another_look()
        store.hold("labels", problem and f"{problem[:600]} Nothing is deleted until then.")
        return problem

    def _plan_another_look(self) -> None:
        """Pictures that are listed but not there may yet be copied in. Most never are."""
        self._absent_due = float("inf")
        if self._store.recall(_INCOMPLETE):
            self._absent_due = self._store.clock() + self._absent_pause
            self._absent_pause = min(4 * self._absent_pause, DAY)

    def _remark(self, text: str) -> None:
        if text not in self._remarked:
            self._remarked.add(text)
            self._store.record_problem(text)

    def _picture_labels(self) -> Iterator[Answer]:
        store = self._store
        away = _Away(store, self._folders)
        on_absent = functools.partial(store.remember, _INCOMPLETE, True)
        for row in iter_labels(
            self._file, self._root, away, self._remark, by_content=True, on_absent=on_absent
        ):
            if row.frame:
                frame = self._frame_in(row.frame)
                yield Answer(frame=frame, label=row.label, species=list(row.species))
                continue
            frame, *namesakes = self._identify(row.file)
            answer = Answer(frame=frame, label=row.label, species=list(row.species))
            first = labels.first_named(store, readable(row.file), frame)
            # Cameras reuse names: an old row's "empty" must not fall on a newer picture,
            # and a row that may mean any of several pictures keeps them all.
            if row.label != "empty":
                for namesake in filter(None, (frames.find(store, one) for one in namesakes)):
                    pin_burst(store, namesake.burst)
            if row.label != "empty" or first == frame:
                yield answer

    def _sound_labels(self) -> Iterator[Answer]:
        from wildsift.formats.read.annotations import iter_notes, label_segments
        from wildsift.media.sound.decode import duration
        from wildsift.media.sound.embedder import segment_starts

        for path, notes in iter_notes(self._file, self._root):
            recording, end_s = self._identify(path)[0], duration(path)
            segments = label_segments(notes, segment_starts(end_s), end_s, self._spell)
            for index, species in segments.items():
                label: Label = "animal" if species else "empty"
                yield Answer(
                    frame=segment_id(recording, index), label=label, species=sorted(species)
                )

    def _identify(self, path: Path) -> list[str]:
        """The id of the file's content or, if it is away, those of all that had its name."""
        # Text, since Path objects would take most of the time that a large file needs.
        store, (parent, name) = self._store, os.path.split(path)
        real = os.path.join(self._real_folder(parent), name)
        if os.path.islink(real):
            real = os.path.realpath(real)
        top, folder = next((t for t in self._tops if real.startswith(t[0])), ("", None))
        if not folder:
            raise WildsiftError(
                f"{self._file} names {path}, which is in no watched folder. Watch its folder too,"
                " and put both cameras in one region if they should share a model."
            )
        key = folder.id, stored_path(real.removeprefix(top))
        if not os.path.exists(real):
            if earlier := labels.frames_named(store, *key):
                return earlier
            if first := labels.first_named(store, readable(path)):
                return [first]
        # Hashing a season's pictures at each change would take minutes.
        known = labels.frame_in_file(store, *key, *stamp(os.stat(real)))
        return [known or self._frame_in(content_id(path))]

    def _frame_in(self, content: str) -> str:
        frame = frames.in_file(self._store, content)
        return frame.id if frame else content


def _listing(folder: Path) -> str:
    """Changes with any file in the folder."""
    digest = 0
    for entry in walk(folder):
        facts = ascii((entry.path, stamp(entry.stat()))).encode()
        digest ^= int.from_bytes(hashlib.sha256(facts).digest())
    return f"{digest:064x}"


class _Away(Iterable[Path]):
    """Files that a row may name although they are not there now. Too many for a list."""

    def __init__(self, store: Store, folders: list[Folder]) -> None:
        self._store = store
        self._folders = folders

    def __iter__(self) -> Iterator[Path]:
        for folder in self._folders:
            for path in labels.paths_away(self._store, folder.id):
                yield folder.path / os.fsdecode(path)
        yield from map(Path, labels.named_paths(self._store))
