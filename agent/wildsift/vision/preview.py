"""Small pictures for a person to label, sized for a metered link."""

import io

from PIL import Image

from wildsift.vision.decode import decode

Box = tuple[float, float, float, float]  # x, y, width and height, in shares of the frame.


def preview(data: bytes) -> bytes:
    return _fit(decode(data, 480).image, 640, 31_000)


def question_pictures(data: bytes, focus: Box | None, comparison: bytes | None) -> dict[str, bytes]:
    return {"preview": preview(data)}


def _fit(image: Image.Image, side: int, limit: int) -> bytes:
    while True:
        image.thumbnail((side, side))
        out = io.BytesIO()
        image.save(out, "JPEG", quality=50, optimize=True)
        if out.tell() <= limit:
            return out.getvalue()
        side = side * 4 // 5
