"""Measure each layer's range on WILDSIFT_DATA/cameras and write it to the Inception-v3 recipe."""

import os
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from wildsift.modelkit.fetch import build_model, hub_weights
from wildsift.modelkit.recipe import load_recipe
from wildsift.vision.decode import decode
from wildsift.vision.embedder import SIDE

RECIPE = Path(__file__).parent.parent / "models" / "inception-v3.toml"
TABLE = "[build.ranges]\n"


def main() -> None:
    recipe = load_recipe("inception-v3")
    assert recipe.build
    model = build_model(hub_weights(recipe, recipe.build), ranges=None)
    network = Interpreter(model_content=model, experimental_preserve_all_tensors=True)
    network.allocate_tensors()
    layers = {
        tensor["name"]: tensor["index"]
        for tensor in network.get_tensor_details()[1:]
        if tensor["name"] and "/" not in tensor["name"] and not tensor["name"].startswith("tensor")
    }
    ranges = dict.fromkeys(layers, 0.0)
    for path in sorted(Path(os.environ["WILDSIFT_DATA"], "cameras").glob("*.[jJ][pP][gG]")):
        pixels = np.asarray(
            decode(path.read_bytes(), SIDE).image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        )
        network.set_tensor(0, pixels[None].astype(np.float32) / 255)
        network.invoke()
        for name, index in layers.items():
            ranges[name] = max(ranges[name], float(np.abs(network.get_tensor(index)).max()))
    table = "".join(f'"{name}" = {reach:#.3g}\n' for name, reach in ranges.items())
    RECIPE.write_text(RECIPE.read_text().partition(TABLE)[0] + TABLE + table)
    print(f"Wrote the ranges of {len(ranges)} layers to {RECIPE}")


if __name__ == "__main__":
    main()
