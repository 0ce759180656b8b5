"""A recording, cut into segments and embedded as it streams by."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.errors import UnreadableError
from wildsift.media.sound.decode import Samples, read_blocks
from wildsift.media.sound.embedder import SEGMENT_S, SoundEmbedder

MIN_TAIL_S = 1  # A shorter end of a recording joins the segment before it.


class Segment(NamedTuple):
    start_s: float
    end_s: float
    vector: Samples


def listen(path: Path, embedder: SoundEmbedder) -> Iterator[Segment]:
    """A broken or cut-off file raises UnreadableError after the segments that could be read."""
    start_s = 0.0
    for samples in _cut(read_blocks(path, embedder.rate), embedder.rate):
        end_s = round(start_s + len(samples) / embedder.rate, 3)
        yield Segment(start_s, end_s, embedder.embed(samples))
        start_s = end_s


def segment_starts(seconds: float) -> range:
    """Where `listen` cuts a recording of this length."""
    return range(0, int(max(seconds - MIN_TAIL_S, 0)) + 1, SEGMENT_S)


def _cut(blocks: Iterator[Samples], rate: int) -> Iterator[Samples]:
    length, waiting, damage = SEGMENT_S * rate, np.zeros(0, np.float32), None
    try:
        for block in blocks:
            waiting = np.concatenate([waiting, block])
            while len(waiting) >= length + MIN_TAIL_S * rate:
                yield waiting[:length]
                waiting = waiting[length:]
    except UnreadableError as error:
        damage = error
    if len(waiting):
        yield waiting
    if damage:
        raise damage
