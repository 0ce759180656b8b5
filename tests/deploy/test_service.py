"""What systemd hears from station and hub, on a real notify socket."""

import os
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from testkit.support import free_port

# wildsift with an MQTT thread that ends on SIGUSR1.
FRAIL = """
import signal, threading
from paho.mqtt.client import Client
from wildsift.cli import main

ended = threading.Event()
signal.signal(signal.SIGUSR1, lambda *_: ended.set())
Client.loop_forever = lambda self, **_: ended.wait()
main()
"""


@pytest.fixture(params=["station", "hub"])
def service(request, tmp_path, tmp_path_factory, model_file):
    """Its arguments, with a broker that is down, and systemd's side of it."""
    (camera := tmp_path / "camera").mkdir()
    own = [camera] if request.param == "station" else ["--port", "0"]
    common = ["--state", tmp_path / "state", "--broker", f"mqtt://127.0.0.1:{free_port()}"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.bind(str(tmp_path_factory.mktemp("run") / "notify"))
        line.settimeout(60)
        yield SimpleNamespace(
            arguments=[request.param, *own, *common],
            variables={
                "NOTIFY_SOCKET": line.getsockname(),
                "WATCHDOG_USEC": "1000000",
                "JOURNAL_STREAM": "8:1",
            },
            line=line,
            words=iter(lambda: line.recv(100).decode(), None),
        )


def test_ready_without_a_broker_then_watchdog_then_a_clean_stop(service, launch):
    process = launch(*service.arguments, env=service.variables)
    assert [next(service.words) for _ in range(4)] == ["READY=1", *["WATCHDOG=1"] * 3]
    process.terminate()
    assert process.wait(30) == 0
    assert next(word for word in service.words if word != "WATCHDOG=1") == "STOPPING=1"
    # journald adds the time, so each line starts with its level.
    assert {line.split()[0] for line in process.log.read_text().splitlines()} <= {"INFO", "WARNING"}


def test_the_watchdog_starves_once_a_worker_has_died(service):
    command = [sys.executable, "-c", FRAIL, *service.arguments]
    with subprocess.Popen(command, env=os.environ | service.variables) as process:
        try:
            assert [next(service.words) for _ in range(2)] == ["READY=1", "WATCHDOG=1"]
            process.send_signal(signal.SIGUSR1)
            service.line.settimeout(3)
            with pytest.raises(TimeoutError):
                for _ in range(20):
                    next(service.words)
        finally:
            process.kill()
