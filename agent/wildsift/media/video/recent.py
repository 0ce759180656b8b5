"""The newest samples stay in memory, since a second look, the detector and a question follow."""

import threading
from pathlib import Path

MAX_BYTES = 8_000_000  # Ten samples of 1080p take about half.

_lock = threading.Lock()
_samples: dict[tuple[object, float], bytes] = {}


class RecentSamples:
    """Those of one file, as it is now."""

    def __init__(self, path: Path) -> None:
        status = path.stat()
        self._file = path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def get(self, at_s: float) -> bytes | None:
        return _samples.get((self._file, at_s))

    def put(self, at_s: float, jpeg: bytes) -> bytes:
        with _lock:
            _samples[self._file, at_s] = jpeg
            while sum(map(len, _samples.values())) > MAX_BYTES:
                del _samples[next(iter(_samples))]
        return jpeg
