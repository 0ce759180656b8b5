"""Living as a systemd service: readiness, the watchdog and a clean stop."""

import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator

_ALIVE_EVERY_S = 10.0
_ALIVE = "WATCHDOG=1\nEXTEND_TIMEOUT_USEC=300000000"


def notify(state: str) -> None:
    """Tell systemd, if it started this process."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line, contextlib.suppress(OSError):
            line.setblocking(False)
            line.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


class Watchdog:
    """Call `feed` often, and only while every worker is alive."""

    def __init__(self) -> None:
        self._every = int(os.environ.get("WATCHDOG_USEC", "0")) / 1e6 / 4
        self._due = 0.0

    def feed(self) -> None:
        if self._every and time.monotonic() >= self._due:
            notify("WATCHDOG=1")
            self._due = time.monotonic() + self._every


@contextlib.contextmanager
def keeping_alive() -> Iterator[None]:
    """Have systemd wait for one long job, as long as it uses the CPU. A stuck drive uses none."""
    done = threading.Event()

    def vouch() -> None:
        used = time.process_time()
        while not done.wait(_ALIVE_EVERY_S):
            before, used = used, time.process_time()
            if used - before > _ALIVE_EVERY_S / 50:
                notify(_ALIVE)

    threading.Thread(target=vouch, name="keeping alive", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def stop_on_signals() -> threading.Event:
    """An event that SIGTERM or Ctrl-C sets. A second Ctrl-C ends the process at once."""
    stop = threading.Event()

    def handle(number: int, _frame: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        notify("STOPPING=1")
        # The interrupted thread may be holding the event's lock.
        threading.Thread(target=stop.set).start()

    signal.signal(signal.SIGTERM, handle)
    signal.signal(signal.SIGINT, handle)
    return stop
