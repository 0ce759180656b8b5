"""Measure each layer's range on WILDSIFT_DATA/cameras and write it to the Inception-v3 recipe."""

import os
import textwrap
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from wildsift.media.picture.decode import decode
from wildsift.models.fetch import build_model, hub_weights
from wildsift.models.layout import SIDE
from wildsift.models.recipe import load_recipe
from wildsift.system.folders import media_files

RECIPE = Path(__file__).parent.parent / "models" / "inception-v3.toml"
TABLE = "[build.ranges]\n"
# The first layers' channels differ widely, and a few frames show the whole range of each.
# Later channels fire too seldom for that.
BY_CHANNEL = "Conv2d_"
CHANNEL_FLOOR = 0.1  # As a share of the layer's range.
HEADROOM = 1.25  # For those later layers: other scenes reach higher, and clipping costs most.


def entry(name: str, reach: NDArray[np.float32]) -> str:
    if not name.startswith(BY_CHANNEL):
        return f'"{name}" = {HEADROOM * reach.max():.1f}\n'
    values = ", ".join(f"{value:.1f}" for value in np.maximum(reach, CHANNEL_FLOOR * reach.max()))
    lines = textwrap.indent(textwrap.fill(values, 96), "    ")
    return f'"{name}" = [\n{lines}\n]\n'


def main() -> None:
    recipe = load_recipe("inception-v3")
    assert recipe.build
    model = build_model(hub_weights(recipe, recipe.build), ranges=None)
    network = Interpreter(model_content=model, experimental_preserve_all_tensors=True)
    network.allocate_tensors()
    picture, *tensors = network.get_tensor_details()
    layers = {
        tensor["name"]: tensor["index"]
        for tensor in tensors
        if tensor["name"] and "/" not in tensor["name"] and not tensor["name"].startswith("tensor")
    }
    ranges = {name: np.zeros(1, np.float32) for name in layers}
    for path in media_files(Path(os.environ["WILDSIFT_DATA"], "cameras"), "picture"):
        pixels = decode(path.read_bytes(), SIDE).square(SIDE)
        network.set_tensor(picture["index"], pixels[None].astype(np.float32) / 255)
        network.invoke()
        for name, index in layers.items():
            reach = np.abs(network.get_tensor(index)).max(axis=(0, 1, 2))
            ranges[name] = np.maximum(ranges[name], reach)
    table = "".join(entry(name, reach) for name, reach in ranges.items())
    RECIPE.write_text(RECIPE.read_text().partition(TABLE)[0] + TABLE + table)
    print(f"Wrote the ranges of {len(ranges)} layers to {RECIPE}")


if __name__ == "__main__":
    main()
