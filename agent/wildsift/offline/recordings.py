"""From recordings to their segments' vectors and labels, as a station would."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.errors import UnreadableError
from wildsift.core.records import segment_id
from wildsift.formats.read.annotations import Note, label_segments
from wildsift.learning.kernel import Floats
from wildsift.media.sound.embedder import SoundEmbedder
from wildsift.models.cache import sha256
from wildsift.offline.runner import Content, Runner, cache_key
from wildsift.system.progress import track

_MAX_WORKERS = 4  # Each holds a copy of the network.


class Recording(NamedTuple):
    path: Path
    segments: list[Content]
    damage: Content | None  # The rest of a file that could not be read to its end.

    @property
    def vectors(self) -> Floats:
        return np.array([segment.vectors["default"] for segment in self.segments])

    @property
    def seconds(self) -> float:
        return self.segments[-1].end_s or 0 if self.segments else 0

    def labels(self, notes: Sequence[Note], embedder: SoundEmbedder) -> dict[int, set[str]]:
        """The species in each labelled segment, spelled as the model spells them."""
        starts = [segment.start_s or 0 for segment in self.segments]
        audible = [note for note in notes if not self.damage or note.start_s < self.seconds]
        return label_segments(audible, starts, self.seconds, embedder.spell) if starts else {}


def sound_runner(recipe: str, model: Path | None) -> Runner[SoundEmbedder]:
    return Runner(partial(SoundEmbedder, recipe, model), _MAX_WORKERS)


def embed_recordings(runner: Runner[SoundEmbedder], paths: Sequence[Path]) -> Iterator[Recording]:
    keys = {path: cache_key(runner.embedder.id, [path]) for path in paths}
    jobs = ((path, runner.cache.get(keys[path])) for path in paths)
    results = runner.map(lambda job: (*job, job[1] or list(_segments(runner, job[0]))), jobs)
    for path, cached, segments in track(results, "Embedding recordings", len(paths)):
        damage = segments.pop() if segments and segments[-1].flaw else None
        if not cached and not damage:
            runner.cache.put(keys[path], segments)
        yield Recording(path, segments, damage)


def _segments(runner: Runner[SoundEmbedder], path: Path) -> Iterator[Content]:
    following = Content({}, b"", "", start_s=0.0)
    try:
        file_id = sha256(path)
        following = following._replace(id=file_id, size=path.stat().st_size)
        for count, (start_s, end_s, vector) in enumerate(runner.own_embedder().embed(path), 1):
            runner.stop_if_closed()
            vectors = {"default": vector.astype(np.float16)}
            yield following._replace(vectors=vectors, start_s=start_s, end_s=end_s)
            following = Content({}, b"", segment_id(file_id, count), start_s=end_s)
    except UnreadableError as error:
        yield following._replace(flaw=str(error))
    except OSError as error:
        yield following._replace(flaw=f"{error.strerror}.")
