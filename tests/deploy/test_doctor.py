import re
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest

from testkit.support import free_port, program, wait_for, wildsift
from wildsift.deploy import layout

pytestmark = pytest.mark.usefixtures("model_file")


def results(output):
    """The worst line for each subject."""
    lines = sorted(output.splitlines(), key=lambda line: ["ok", "wa", "FA"].index(line[:2]))
    return {line.split()[1]: line for line in lines}


def failures(output):
    return {subject: line for subject, line in results(output).items() if line[:4] == "FAIL"}


@pytest.fixture
def fleet(tmp_path, launch):
    """A running hub with its own Mosquitto, and a station that it has enrolled."""
    program("mosquitto")
    port = free_port()
    (hub := tmp_path / "hub.toml").write_text('state = "hub"\nport = 0\n')
    enroll = ["hub", "enroll", "ridge", "--config", hub, "--host", "127.0.0.1", "--port", port]
    assert wildsift(*enroll, "--out", tmp_path / "ridge").returncode == 0
    process = launch("hub", "--config", hub)
    wait_for(lambda: "Connected" in process.log.read_text())
    (tmp_path / "ridge/camera").mkdir()
    config = tmp_path / "ridge/station.toml"
    config.write_text(f'cameras = ["camera"]\nstate = "state"\n{config.read_text()}')
    yield SimpleNamespace(hub=hub, station=config, log=process.log)
    process.terminate()
    process.wait()


@pytest.fixture
def plain(tmp_path, mosquitto, monkeypatch):
    """Writes a station's config for an open broker that no hub listens to."""
    monkeypatch.setattr("wildsift.deploy.probe.PATIENCE_S", 2)
    (tmp_path / "camera").mkdir()

    def write(more="", url=mosquitto.url):
        config = tmp_path / "station.toml"
        config.write_text(f'cameras = ["camera"]\nstate = "state"\n{more}\n[broker]\nurl = "{url}"')
        return config

    return write


def test_a_sound_fleet_and_each_way_to_break_its_link(machine, fleet, data):
    shutil.copy(data / "rainforest/EK000004.JPG", fleet.station.parent / "camera")
    result = machine.wildsift("doctor", "--config", fleet.station)
    found = results(result.output)
    assert (
        " ".join(sorted(found)) == "ACL TLS broker clock config disk hub login model rights speed"
    )
    assert all(line.startswith("ok") for subject, line in found.items() if subject != "disk")
    assert re.search(r"\d+ ms for EK000004.JPG", found["speed"])
    found = results(machine.wildsift("doctor", "--hub", "--config", fleet.hub).output)
    assert "may write to the stations" in found["ACL"]
    assert "Error" not in fleet.log.read_text()

    good = fleet.station.read_text()
    (fleet.station.parent / "wrong").write_text("wrong-secret")
    for old, new, subject, cure in [
        ('\nname = "ridge"', '\nname = "ford"', "ACL", "same as broker.username"),
        ('file = "password"', 'file = "wrong"', "login", "password"),
        ('ca_file = "ca.crt"', "", "TLS", "broker.ca_file"),
    ]:
        fleet.station.write_text(good.replace(old, new))
        result = machine.wildsift("doctor", "--config", fleet.station)
        assert result.exit_code == 1
        assert cure in failures(result.output)[subject]
        assert "wrong-secret" not in result.output


def test_warns_of_an_open_broker_a_silent_hub_and_a_loose_clock(machine, plain):
    machine.stand_in("timedatectl", "echo no")
    found = results(machine.wildsift("doctor", "--config", plain()).output)
    assert [found[subject][:4] for subject in ("ACL", "hub", "clock")] == ["warn"] * 3
    assert "a simulated frame" in found["speed"]


def test_reports_every_failure_in_one_run(machine, plain, tmp_path, monkeypatch):
    (tmp_path / "junk.tflite").write_text("junk")
    more = 'model = "junk.tflite"\nlabels = "absent.csv"'
    config = plain(more, url=f"mqtt://127.0.0.1:{free_port()}")
    monkeypatch.setattr(time, "time", lambda: 60.0)
    usage = SimpleNamespace(total=32e9, free=1e9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    found = failures(machine.wildsift("doctor", "--config", config).output)
    assert sorted(found) == ["broker", "clock", "disk", "model", "rights"]


def test_without_a_config_it_takes_the_stations_own_options(machine, tmp_path):
    options = ["--state", tmp_path / "state", "--broker", f"mqtt://127.0.0.1:{free_port()}"]
    found = results(machine.wildsift("doctor", *options).output)
    assert "no folder to watch" in found["config"]
    assert found["speed"].startswith("ok")
    (model := tmp_path / "own.tflite").write_text("not a model")
    options += ["--name", "north", "--model", model]
    found = failures(machine.wildsift("doctor", tmp_path / "absent", *options).output)
    assert "mount its drive" in found["rights"]
    assert "own.tflite" in found["model"]


def test_a_stations_options_are_refused_for_a_hub(tmp_path):
    assert "this checks a hub" in wildsift("doctor", "--hub", tmp_path, "--state", tmp_path).stderr


def test_a_misspelt_setting(machine, plain):
    result = machine.wildsift("doctor", "--config", plain("camras = []"))
    assert "Did you mean cameras?" in failures(result.output)["config"]


def test_tls_to_a_plain_port(machine, plain, mosquitto):
    result = machine.wildsift(
        "doctor", "--config", plain(url=f"mqtts://127.0.0.1:{mosquitto.port}")
    )
    assert "this port has TLS" in failures(result.output)["TLS"]


def test_an_installed_station_is_checked_with_its_users_rights(machine, camera, plain, tmp_path):
    machine.wildsift("install", "station", camera, "--enrollment", plain())
    found = results(machine.wildsift("doctor").output)
    assert [found[subject][:2] for subject in ("service", "rights", "model")] == ["ok"] * 3

    subprocess.run(["chmod", "600", camera / "DCIM/old.jpg"], check=True)  # As rsync -a does.
    (tmp_path / "later").mkdir()
    config = layout.config_file("station")
    config.write_text(
        config.read_text().replace("# recorders = [", f'recorders = ["{tmp_path}/later"] #')
    )
    output = machine.wildsift("doctor").output
    assert f"cannot read and change {camera}/DCIM/old.jpg" in output
    assert "does not know" in failures(output)["service"]
