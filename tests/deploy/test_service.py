"""What systemd hears from station and hub, on a real notify socket."""

import socket

import pytest


@pytest.fixture
def systemd(tmp_path_factory):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.bind(str(tmp_path_factory.mktemp("run") / "notify"))
        line.settimeout(60)
        yield line


@pytest.mark.parametrize("role", ["station", "hub"])
def test_ready_without_a_broker_then_watchdog_then_a_clean_stop(
    role, systemd, mosquitto, launch, tmp_path, model_file
):
    mosquitto.stop()
    (camera := tmp_path / "camera").mkdir()
    arguments = [camera] if role == "station" else ["--port", "0"]
    variables = {
        "NOTIFY_SOCKET": systemd.getsockname(),
        "WATCHDOG_USEC": "2000000",
        "JOURNAL_STREAM": "8:1",
    }
    common = ["--state", tmp_path / "state", "--broker", mosquitto.url]
    process = launch(role, *arguments, *common, env=variables)
    assert [systemd.recv(100) for _ in range(4)] == [b"READY=1", *[b"WATCHDOG=1"] * 3]
    process.terminate()
    assert process.wait(30) == 0
    assert next(word for word in iter(lambda: systemd.recv(100), None) if b"WATCH" not in word) == (
        b"STOPPING=1"
    )
    # journald adds the time, so each line starts with its level.
    assert {line.split()[0] for line in process.log.read_text().splitlines()} <= {"INFO", "WARNING"}
