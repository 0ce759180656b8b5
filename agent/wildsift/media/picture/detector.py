"""People and vehicles in a picture, by DETR."""

from pathlib import Path

import numpy as np
from PIL import Image

from wildsift.core.boxes import Box, Category
from wildsift.core.errors import WildsiftError
from wildsift.core.people import FAINT
from wildsift.media.base import Original
from wildsift.media.detector import Detections, Detector, DetectorError
from wildsift.media.picture.crops import crop_window
from wildsift.media.picture.decode import decode
from wildsift.media.picture.layers import Floats
from wildsift.media.picture.medium import read_pictures
from wildsift.media.picture.resize import Pixels
from wildsift.models.cache import companion_model
from wildsift.models.layout import DETECTOR_SIZE
from wildsift.models.recipe import load_recipe
from wildsift.models.runtime import Model

RECIPE = "detr-resnet-50"

_REVISION = 1  # Counts the changes outside the model file that alter detections.
_DETAIL = 256  # Pixels each way that a scaled decode must leave.
# COCO's classes. Its vehicles are bicycle, car, motorcycle, bus and truck.
_CLASSES: dict[Category, list[int]] = {"person": [1], "vehicle": [2, 3, 4, 6, 8]}
_DOUBT = 0.2, 0.9  # A person with a confidence between these gets a closer look.
_MARGIN, _CLOSEST = 2.5, 0.4  # Of that look: in lengths of the box, and as a share of the frame.
_PLAIN = 0.97  # A closer look that is so sure stands alone. Otherwise the two are averaged.
_MAX_LOOKS = 3  # Several, since scenery may take some.
_SAME_PLACE = 0.1  # The overlap at which two looks mean one person.
_HUGE = 18_000_000  # Pixels. The network makes room for decoding such a picture, or the next one.
_MAX_BOXES = 30  # Of each category.


class PersonDetector(Detector):
    """`model` is the user's Inception file, if any, beside which the detector's file lies."""

    def __init__(self, model: Path | None = None) -> None:
        self.id = f"{RECIPE}-{load_recipe(RECIPE).edition}-{_REVISION}"
        self._model = model
        self._network: Model | None = None

    def prepare(self) -> None:
        try:
            self._network = Model(companion_model(RECIPE, self._model), large=True)
        except (WildsiftError, OSError) as error:
            raise DetectorError(f"The person detector is missing. {error}") from error

    def detect(self, source: Original | bytes) -> Detections:
        pictures = [source] if isinstance(source, bytes) else read_pictures(source)
        return list(map(self._find, pictures))

    def unload(self) -> None:
        if self._network:
            self._network.unload()

    def run(self, pixels: Pixels) -> tuple[Floats, Floats]:
        """For each query, the probability of each class, and its box's centre and size."""
        if not self._network:
            self.prepare()
        assert self._network
        try:
            network = self._network.interpreter
            network.set_tensor(network.get_input_details()[0]["index"], np.float32(pixels[None]))
            network.invoke()
            logits, boxes = (network.get_tensor(o["index"]) for o in network.get_output_details())
            odds = np.exp(np.asarray_chkfinite(logits) - logits.max(axis=1, keepdims=True))
        except (WildsiftError, ValueError, RuntimeError, MemoryError) as error:
            raise DetectorError(f"The person detector has failed. {error}") from error
        return odds / odds.sum(axis=1, keepdims=True), 1 / (1 + np.exp(-boxes))

    def _find(self, data: bytes) -> list[Box]:
        """Enlarged and mirrored, a distant person gains confidence, and most animals lose it."""
        boxes = self._look(data, _DETAIL, Box(0, 0, 1, 1))
        people = (box for box in boxes if box.category == "person")
        doubtful = [box for box in people if _DOUBT[0] <= box.confidence < _DOUBT[1]]
        revised = {}
        for _ in range(_MAX_LOOKS):
            if not doubtful:
                break
            window = crop_window(doubtful[0], _MARGIN, _CLOSEST)
            closer = self._look_closer(data, window)
            for box in [doubtful[0], *(one for one in doubtful[1:] if _holds(window, one))]:
                alike = (one.confidence for one in closer if one.overlap(box) > _SAME_PLACE)
                second = max(alike, default=0)
                revised[box] = (
                    second if second >= _PLAIN else round((box.confidence + second) / 2, 3)
                )
            doubtful = [box for box in doubtful if box not in revised]
        return [box._replace(confidence=revised.get(box, box.confidence)) for box in boxes]

    def _look_closer(self, data: bytes, window: Box) -> list[Box]:
        """The people in a window, placed in the whole frame."""
        left, top, side, *_ = window
        boxes = self._look(data, 2 * _DETAIL, window, mirrored=True)
        return [
            Box(left + side * (1 - x - width), top + side * y, side * width, side * height, what, p)
            for x, y, width, height, what, p in boxes
            if what == "person"
        ]

    def _look(self, data: bytes, detail: int, window: Box, mirrored: bool = False) -> list[Box]:
        picture, (left, top, width, height, *_) = decode(data, detail), window
        image = picture.image
        corners = np.clip([left, top, left + width, top + height], 0, 1) * (image.size * 2)
        pixels = np.asarray(image.resize(DETECTOR_SIZE, Image.Resampling.BICUBIC, tuple(corners)))
        boxes = boxes_in(*self.run(pixels[:, ::-1] if mirrored else pixels))
        if picture.width * picture.height > _HUGE:
            self.unload()
        return boxes


def _holds(window: Box, box: Box) -> bool:
    x, y, width, height, *_ = box
    room = window.width - width, window.height - height
    return 0 <= x - window.x <= room[0] and 0 <= y - window.y <= room[1]


def boxes_in(probabilities: Floats, places: Floats) -> list[Box]:
    """Faint ones too, since they tell what is always there. The likeliest of a category first."""
    centres, sizes = places[:, :2].astype(float), places[:, 2:]
    starts, ends = (centres - sizes / 2).clip(0, 1), (centres + sizes / 2).clip(0, 1)
    boxes = []
    for category, classes in _CLASSES.items():
        scores = probabilities[:, classes].sum(axis=1, dtype=float).round(3).clip(0, 1)
        for query in np.argsort(-scores)[: min((scores >= FAINT).sum(), _MAX_BOXES)]:
            x, y, width, height = np.r_[starts[query], (ends - starts)[query]].round(4).tolist()
            boxes.append(Box(x, y, width, height, category, float(scores[query])))
    return boxes
