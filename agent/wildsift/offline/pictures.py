"""From a camera's files to its vectors, burst by burst in time order, as a station would."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.bursts import GAP_S, group_bursts, seconds
from wildsift.core.clips import parse_clip
from wildsift.core.errors import UnreadableError, WildsiftError
from wildsift.core.terms import Light, Method, TimeSource
from wildsift.media.base import Original
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.cues import (
    HISTORY,
    Description,
    PastFrame,
    describe_burst,
    recipe_id,
)
from wildsift.media.picture.decode import read_picture
from wildsift.media.picture.embedder import PictureEmbedder
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.medium import PictureMedium
from wildsift.media.picture.odds import SecondLook, look_with
from wildsift.media.video.embedding import ClipFeatures, checksum, describe_clip, embed_clip
from wildsift.offline.runner import Content, Runner, cache_key, time_of
from wildsift.system.folders import camera_of, is_clip, media_files
from wildsift.system.progress import progress_bar

_MAX_WORKERS = 8  # Beyond this, the one thread that describes bursts is the limit.
_AHEAD = 4  # Bursts, so that no thread waits while a burst's cues are computed.


class Shot(NamedTuple):
    path: Path
    taken: datetime
    time_source: TimeSource


class Frame(NamedTuple):
    path: Path
    taken: datetime
    time_source: TimeSource
    camera: str
    burst: int  # Unique across cameras.
    content: Content


Bursts = Sequence[Sequence[Shot]]  # Of one camera, in time order.
_Embedded = tuple[Content, FrameFeatures | ClipFeatures | None]


def embed_folder(
    folder: Path,
    method: Method,
    per_subfolder: bool = False,
    gap: float = GAP_S,
    model: Path | None = None,
    hidden: Iterable[Path] = (),
) -> Iterator[Frame]:
    """Every picture in the folder, and those `hidden` in it, by camera and time."""
    files = defaultdict(list)
    for path in [*media_files(folder), *hidden]:
        files[camera_of(folder, path.relative_to(folder), per_subfolder)].append(path)
    return embed_cameras({name: bursts_of(files[name], gap) for name in files}, method, model)


def original_of(frame: Frame) -> Original:
    return Original(frame.path, frame.content.id, clip=parse_clip(frame.content.clip))


def bursts_of(files: Sequence[Path], gap: float = GAP_S) -> list[list[Shot]]:
    shots = [Shot(path, *time_of(path, "picture")) for path in files]
    times = [seconds(shot.taken) for shot in shots]
    file_times = {at for at, shot in enumerate(shots) if shot.time_source == "file"}
    return [[shots[index] for index in burst] for burst in group_bursts(times, gap, file_times)]


def embed_cameras(
    cameras: Mapping[str, Bursts], method: Method, model: Path | None = None
) -> Iterator[Frame]:
    """The frames in the order given."""
    total, number = sum(len(burst) for bursts in cameras.values() for burst in bursts), 0
    load = partial(PictureMedium().load_embedder, file=model, method=method)
    with Runner(load, _MAX_WORKERS) as runner, progress_bar("Embedding frames", total) as advance:
        for camera, bursts in cameras.items():
            for burst, contents in zip(bursts, _contents(runner, bursts, method), strict=True):
                for shot, content in zip(burst, contents, strict=True):
                    yield Frame(*shot, camera, number, content)
                number += 1
                advance(len(burst))


def _contents(
    runner: Runner[PictureEmbedder], bursts: Bursts, method: Method
) -> Iterator[list[Content]]:
    # A burst's vectors depend on all bursts before it, so each key goes into the next.
    key, keys = f"{runner.embedder.id} {recipe_id(method, runner.embedder.crops)}".encode(), []
    for burst in bursts:
        keys.append(key := cache_key(key, (shot.path for shot in burst)))
    history: dict[Light, deque[tuple[list[Path], Content]]] = defaultdict(
        lambda: deque(maxlen=HISTORY)
    )
    done = 0
    while done < len(bursts) and (cached := runner.cache.get(keys[done])):
        for at, content in enumerate(cached):
            if content.light and content.state:
                paths = [bursts[done][one].path for one in (content.twin, at) if one is not None]
                history[content.light].append((paths, content))
        yield cached
        done += 1
    if done == len(bursts):
        return

    # Features are too large to cache for a whole card, so the history's are computed again.
    past: dict[Light, deque[PastFrame]] = defaultdict(lambda: deque(maxlen=HISTORY))
    for light, frames in history.items():
        again = _embed(runner, (paths for paths, _ in frames))
        for ((*_, path), known), (*_, (content, features)) in zip(frames, again, strict=True):
            if isinstance(features, ClipFeatures):
                features = features.samples.get(known.background_s or 0)
            if not features:
                raise WildsiftError(f"Cannot read {path} again: {content.flaw}. Check its drive.")
            past[light].append(PastFrame(features, known.state))

    embedded = _embed(runner, ([shot.path for shot in burst] for burst in bursts[done:]))
    for key, burst in zip(keys[done:], bursts[done:], strict=True):
        paths = [shot.path for shot in burst]
        contents = _describe(next(embedded), paths, past, method, runner)
        runner.cache.put(key, contents)
        yield contents


def _embed(
    runner: Runner[PictureEmbedder], bursts: Iterable[list[Path]]
) -> Iterator[list[_Embedded]]:
    def embed_burst(paths: list[Path]) -> list[_Embedded]:
        burst: list[_Embedded] = []
        for path in paths:
            runner.stop_if_closed()
            earlier = {
                at: one for at, (_, one) in enumerate(burst) if isinstance(one, FrameFeatures)
            }
            content, features = embed(path, list(earlier.values()))
            pooled = features.pooled if isinstance(features, FrameFeatures) else None
            twin = next((at for at, one in earlier.items() if one.pooled is pooled), None)
            burst.append((content._replace(twin=twin), features))
        return burst

    def embed(path: Path, earlier: list[FrameFeatures]) -> _Embedded:
        content, embedder = Content({}, b"", ""), runner.own_embedder()
        features: FrameFeatures | ClipFeatures
        try:
            if is_clip(path.name):
                content = Content({}, b"", runner.finish(checksum(path)), path.stat().st_size)
                features = runner.finish(embed_clip(path, embedder.embed))
            else:
                data = read_picture(path)
                content = Content({}, b"", hashlib.sha256(data).hexdigest(), len(data))
                features = embedder.embed(data, earlier)
        except (OSError, UnreadableError) as error:
            return content._replace(flaw=getattr(error, "strerror", None) or str(error)), None
        facts = {name: getattr(features, name) for name in ("flaw", "light", "width", "height")}
        return content._replace(**facts), features

    return runner.map(embed_burst, bursts, _AHEAD)


def _look_again(crops: CropEmbedder | None, sources: list[tuple[Path, float | None]]) -> SecondLook:
    """At pictures, or at the samples of clips at these seconds."""

    def read(index: int) -> bytes:
        path, at_s = sources[index]
        try:
            if at_s is None:
                return read_picture(path)
            from wildsift.media.video.decode import pictures_at

            return pictures_at(path, [at_s])[0]
        except OSError as error:  # Going on would cache a result without the look.
            problem = f"Cannot read {path} again: {error.strerror}. Check its drive."
            raise WildsiftError(problem) from error

    return look_with(crops, read)


def _describe(
    burst: list[_Embedded],
    paths: list[Path],
    past: dict[Light, deque[PastFrame]],
    method: Method,
    runner: Runner[PictureEmbedder],
) -> list[Content]:
    """Give a burst's frames their vectors, and add to `past` those that join the history."""
    contents, crops = [content for content, _ in burst], runner.embedder.crops

    def keep(at: int, description: Description, features: FrameFeatures) -> None:
        contents[at].vectors[method] = description.vector.astype(np.float16)
        if description.boxes:
            contents[at] = contents[at]._replace(boxes=description.boxes)
        if description.state:
            contents[at] = contents[at]._replace(state=description.state)
            past[light].append(PastFrame(features, description.state))

    for light in {content.light for content in contents if content.light}:
        members = {at: one for at, (_, one) in enumerate(burst) if one and one.light == light}
        pictures = {at: one for at, one in members.items() if isinstance(one, FrameFeatures)}
        clips = {at: one for at, one in members.items() if isinstance(one, ClipFeatures)}
        before = list(past[light])
        if pictures:
            look = _look_again(crops, [(paths[at], None) for at in pictures])
            descriptions = describe_burst(list(pictures.values()), before, method, look)
            for at, description in zip(pictures, descriptions, strict=True):
                keep(at, description, pictures[at])
        for at, (clip, samples, *_) in clips.items():
            look = _look_again(crops, [(paths[at], at_s) for at_s in samples])
            descriptions = describe_burst(list(samples.values()), before, method, look)
            clip, description, at_s = describe_clip(clip, list(samples), descriptions, method)
            keep(at, description, samples[at_s])
            contents[at] = contents[at]._replace(clip=clip.model_dump_json(), background_s=at_s)
    return contents
