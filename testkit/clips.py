"""Clips made of pictures."""

import io

import av
import numpy as np
from PIL import Image


def write_clip(path, pictures, codec="libx264", rate=10, taken=None, **options):
    """`pictures` are RGB arrays or the bytes of files, one a frame."""
    if codec.startswith("libx26"):
        options = {"preset": "veryfast", "crf": "20"} | options
    if codec == "libx265":
        options["x265-params"] = "log-level=none:pools=none"
    with av.open(str(path), "w") as container:
        if taken:
            container.metadata["creation_time"] = f"{taken.isoformat()}Z"
        stream = container.add_stream(codec, rate, options=options)
        encoder = stream.codec_context
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.thread_count = 1
        if not codec.startswith("libx26"):
            encoder.qmin = encoder.qmax = 2
        for number, picture in enumerate(pictures):
            pixels = pixels_of(picture) if isinstance(picture, bytes) else picture
            if not number:
                encoder.height, encoder.width = (side // 2 * 2 for side in pixels.shape[:2])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return path


def pixels_of(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def held(pictures, frames=5):
    """Each picture for so many frames."""
    return [pixels for picture in pictures for pixels in [pixels_of(picture)] * frames]


def finish(steps):
    """The result of a job that pauses between its steps."""
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        return stop.value
