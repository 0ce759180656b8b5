"""Which of a model's species do not occur at a place, by the range model that comes with it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment
from wildsift.media.sound.recipe import Ranges
from wildsift.models.runtime import open_interpreter

# Of birders' checklists there. The makers' 0.03 would also drop scarce local species.
RAREST = 0.01
_ALL_YEAR = -1  # In place of the week, since a recorder's date may be wrong.


class NoRangesError(WildsiftError):
    """The range model is missing or is another model. Species can be named without it."""


def absent_species(
    model: Path, ranges: Ranges, classes: Sequence[str], place: Deployment
) -> set[str]:
    """`classes` are in the order of the model's outputs."""
    files = [model.with_suffix(".range"), *(model.parent / name for name in ranges.files)]
    cure = (
        "Birds of other continents may be reported."
        f" Copy {ranges.files[0]} from the makers' zip to {files[0]}."
    )
    if not (path := next(filter(Path.is_file, files), None)):
        raise NoRangesError(f"The range model is missing. {cure}")
    try:
        interpreter = open_interpreter(path)
        first, last = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
        where = np.array([[place.latitude, place.longitude, _ALL_YEAR]], np.float32)
        interpreter.set_tensor(first["index"], where)
        interpreter.invoke()
        shares = dict(zip(classes, interpreter.get_tensor(last["index"])[0], strict=True))
    except (WildsiftError, ValueError) as error:
        raise NoRangesError(f"{path} is damaged or is not the range model. {cure}") from error
    mapped = (name for name in classes if name.partition(" ")[0] not in ranges.unmapped_genera)
    return {name for name in mapped if shares[name] < RAREST}
