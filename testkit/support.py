"""Real parts: data, programs, a broker and the command line."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
WILDSIFT = [sys.executable, "-m", "wildsift"]


def missing(reason):
    """Skip for want of something, except in CI, which is meant to have everything."""
    if os.environ.get("CI") and SHARED.is_dir():
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=search) or missing(f"{name} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout=60):
    """The first true result of `condition`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.05)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wildsift(*arguments, **options):
    """Run a command to its end."""
    command = [*WILDSIFT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


class Mosquitto:
    """A broker on loopback. It keeps nothing across a restart."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / f"mosquitto-{self.port}.conf"
        user = "user root\n" if os.geteuid() == 0 else ""
        self.config.write_text(f"{user}listener {self.port} 127.0.0.1\n{settings}\n")

    def start(self):
        command = [program("mosquitto"), "-c", self.config]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port))
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()
