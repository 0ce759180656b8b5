"""A clip's samples are embedded and described as a burst, and the likeliest stands for the clip."""

import hashlib
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.clips import Clip
from wildsift.core.terms import Light, Method
from wildsift.learning.empties import layout
from wildsift.media.picture.cues import Description
from wildsift.media.picture.features import FrameFeatures
from wildsift.models.runtime import release_memory

_BLOCK_BYTES = 1 << 20


class ClipFeatures(NamedTuple):
    clip: Clip
    samples: dict[float, FrameFeatures]  # By their seconds, in time order.
    light: Light  # Of most samples: a camera may switch to infrared as the clip begins.
    width: int
    height: int
    flaw: str | None


class ClipDescription(NamedTuple):
    clip: Clip  # With its likeliest sample first.
    description: Description  # That sample's, with the state of the one at `background_s`.
    background_s: float  # The sample that joins the background history.


def checksum(path: Path) -> Generator[None, None, str]:
    """The file's SHA-256, with pauses for other work."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
            yield
    return digest.hexdigest()


def embed_clip(
    path: Path, embed: Callable[[bytes, Sequence[FrameFeatures]], FrameFeatures]
) -> Generator[None, None, ClipFeatures]:
    """With pauses for other work. Raises UnreadableError or OSError."""
    from wildsift.media.video.decode import sample_clip

    clip, pictures, width, height, flaw = yield from sample_clip(path)
    release_memory()  # The decoder's, which is over 100 MB at 4K.
    samples: dict[float, FrameFeatures] = {}
    for at_s, picture in zip(clip.samples_s, pictures, strict=True):
        samples[at_s] = embed(picture, list(samples.values()))
        yield
    ((light, _),) = Counter(sample.light for sample in samples.values()).most_common(1)
    return ClipFeatures(clip, samples, light, width, height, flaw)


def describe_clip(
    clip: Clip, times: Sequence[float], samples: Sequence[Description], method: Method
) -> ClipDescription:
    """From the descriptions of its samples at these times."""
    vectors = np.array([sample.vector for sample in samples])
    if method == "paper":  # Its vectors hold no odds, so the most unusual sample counts.
        odds = np.linalg.norm(vectors - np.median(vectors, axis=0), axis=1)
    else:
        odds = vectors[:, layout.ODDS]
    order = np.argsort(odds)[::-1]  # A sample that cannot be described comes first.
    vector = vectors[order[0]]
    if method != "paper":  # As in a burst of pictures, one doubtful sample forbids deleting all.
        vector[layout.STILL_ODDS] = vectors[:, layout.STILL_ODDS].max()
        vector[layout.LOOKED] = vectors[:, layout.LOOKED].min()
    ranked = dict.fromkeys([*(times[at] for at in order), *clip.samples_s])
    background = next((at for at, sample in enumerate(samples) if sample.state), order[-1])
    return ClipDescription(
        clip.model_copy(update={"samples_s": tuple(ranked)}),
        samples[order[0]]._replace(vector=vector, state=samples[background].state),
        times[background],
    )
