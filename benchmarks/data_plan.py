"""The bytes that a real station and hub exchange over TLS, counted by a relay between them.

Needs Mosquitto and WILDSIFT_DATA. TCP and IP headers are not counted.
"""

import os
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from testkit.support import WILDSIFT, free_port, listening, wait_for
from wildsift.core.errors import WildsiftError
from wildsift.hub.db.records import read_records
from wildsift.station.db.status import read_status
from wildsift.system.folders import media_files

QUIET_S = 5.0


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, broker_port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.broker_port = broker_port
        self.sizes: list[int] = []
        self.last_traffic = time.monotonic()

    def finish_request(self, station: socket.socket, _address: object) -> None:
        with socket.create_connection(("127.0.0.1", self.broker_port)) as broker:
            threading.Thread(target=self._copy, args=(broker, station), daemon=True).start()
            self._copy(station, broker)

    def _copy(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                self.sizes.append(len(data))
                self.last_traffic = time.monotonic()
                target.sendall(data)

    def bytes_until(self, done: Callable[[], object]) -> int:
        """All that has passed since the last call, once the line has fallen quiet."""
        wait_for(done, 300)
        wait_for(lambda: time.monotonic() - self.last_traffic > QUIET_S, 300)
        sizes, self.sizes = self.sizes, []
        return sum(sizes)


@contextmanager
def running(*arguments: str | Path, **settings: str) -> Iterator[None]:
    variables = {f"WILDSIFT_{key.upper()}": value for key, value in settings.items()}
    command = [*WILDSIFT, *arguments]
    with subprocess.Popen(
        command, env=os.environ | variables, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.terminate()


def measure(work: Path, pictures: list[Path], relay: Relay) -> None:
    (camera := work / "camera").mkdir()
    station = [
        "station",
        camera,
        "--config",
        work / "ridge/station.toml",
        "--state",
        work / "state",
    ]
    station += ["--broker", f"mqtts://127.0.0.1:{relay.server_address[1]}"]

    def status(key: str) -> int:
        with suppress(WildsiftError):
            return int(read_status(work / "state")[key])
        return 0

    metered = {"megabytes_per_day": "5"}  # The default in the field, though not on loopback.
    with running(*station, **metered, questions_per_day="0"):
        connecting = relay.bytes_until(lambda: relay.sizes and not status("unacknowledged"))
        for picture in pictures:
            shutil.copy(picture, camera)
        total = relay.bytes_until(lambda: len(list(read_records(work / "hub"))) == len(pictures))
    print(f"{'connecting':12}{connecting:8,} bytes")
    print(f"{'a frame':12}{total // len(pictures):8,} bytes (mean of {len(pictures)})")
    relay.bytes_until(lambda: True)
    with running(*station, **metered):
        wait_for(lambda: status("open_questions"), 300)
        total = relay.bytes_until(lambda: not status("unacknowledged")) - connecting
        questions = status("open_questions")
    print(f"{'a question':12}{total // questions:8,} bytes (mean of {questions})")
    originals = sum(picture.stat().st_size for picture in pictures) // len(pictures)
    print(f"{'an original':12}{originals:8,} bytes (its file; sent only on request)")


def main() -> None:
    if not os.environ.get("WILDSIFT_DATA"):
        sys.exit("Set WILDSIFT_DATA to the folder of real frames.")
    pictures = media_files(Path(os.environ["WILDSIFT_DATA"], "rainforest"))
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, Relay(port) as relay:
        work = Path(folder)
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        enroll = ["hub", "enroll", "ridge", "--host", "127.0.0.1", "--port", str(port)]
        places = ["--state", work / "hub", "--out", work / "ridge"]
        subprocess.run([*WILDSIFT, *enroll, *places], check=True, stdout=subprocess.DEVNULL)
        with running("hub", "--state", work / "hub", "--port", "0"):
            wait_for(lambda: listening(port))
            measure(work, pictures, relay)
        relay.shutdown()


if __name__ == "__main__":
    main()
