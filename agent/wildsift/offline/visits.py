"""A vector for each visit on a card, as a station would compute it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from wildsift.core.boxes import Box
from wildsift.core.errors import UnreadableError, WildsiftError
from wildsift.learning.species.visits import pack
from wildsift.media.base import Original
from wildsift.media.picture.medium import PictureMedium, read_original
from wildsift.models.layout import CLOSE
from wildsift.offline.runner import Content, Runner, cache_key
from wildsift.system.progress import progress_bar

NO_SECOND_LOOK = "No species are named without DINOv2. Run `wildsift model fetch dinov2-small`."
_MAX_WORKERS = 4

Crops = Sequence[tuple[Original, Box]]  # A visit's best frames, each with its likeliest box.


def embed_visits(visits: Sequence[Crops], model: Path | None) -> list[str] | None:
    """Packed vectors, or None if the second look's model is not to be had."""
    with Runner(partial(PictureMedium().load_embedder, file=model), _MAX_WORKERS) as runner:
        if not (crops := runner.embedder.crops):
            return None
        keys = [
            cache_key(repr([crops.id, *visit]), [original.path for original, _ in visit])
            for visit in visits
        ]
        contents = [runner.cache.get(key) for key in keys]

        def look(at: int) -> list[Content]:
            vectors = [crops.embed(_read(frame), box, CLOSE).vector for frame, box in visits[at]]
            return [Content({}, pack(np.array(vectors)).encode(), "visit")]

        missing = [at for at, cached in enumerate(contents) if not cached]
        with progress_bar("Looking at visits", len(missing)) as advance:
            for at, found in zip(missing, runner.map(look, missing), strict=True):
                runner.cache.put(keys[at], found)
                contents[at] = found
                advance(1)
    return [found[0].state.decode() for found in contents if found]


def _read(original: Original) -> bytes:
    try:
        return read_original(original)
    except (OSError, UnreadableError) as error:
        cause = getattr(error, "strerror", None) or error
        raise WildsiftError(f"Cannot read {original.path} again: {cause}.") from error
