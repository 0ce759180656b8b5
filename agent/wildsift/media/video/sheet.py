"""Several frames of a clip in one picture."""

import io
from collections.abc import Mapping

from PIL import Image, ImageDraw

from wildsift.media.picture.decode import decode

FRAMES = 4
_WIDTH = 800


def contact_sheet(pictures: Mapping[float, bytes]) -> bytes:
    """Up to FRAMES pictures of a clip in time order, each marked with its seconds."""
    columns = 2 if len(pictures) > 1 else 1
    tiles = {at_s: decode(pictures[at_s], _WIDTH // 2).image for at_s in sorted(pictures)}
    first = next(iter(tiles.values()))
    scale = _WIDTH / columns / max(first.size)
    width, height = (max(round(side * scale), 1) for side in first.size)
    sheet = Image.new("RGB", (columns * width, columns * height))  # Of the clip's own shape.
    draw = ImageDraw.Draw(sheet)
    for place, (at_s, tile) in enumerate(tiles.items()):
        left, top = place % columns * width, place // columns * height
        sheet.paste(tile.resize((width, height)), (left, top))
        draw.text((left + 6, top + 4), f"{at_s:.1f} s", font_size=20, stroke_width=2, stroke_fill=0)
    sheet.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()
