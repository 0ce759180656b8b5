import os
import pwd
import subprocess
import tomllib
from pathlib import Path

import pytest

from testkit.support import ROOT, program
from wildsift.core.errors import WildsiftError
from wildsift.deploy import layout
from wildsift.deploy.config import station_config
from wildsift.deploy.needs import Need
from wildsift.deploy.unit import render_unit
from wildsift.hub.access.enrolment import enroll
from wildsift.hub.settings import HubSettings
from wildsift.station.settings import StationSettings
from wildsift.system.settings import load_settings

pytestmark = pytest.mark.usefixtures("model_file")


def as_service(folder, script):
    user = pwd.getpwnam(layout.USER)
    become = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    return subprocess.run(["sh", "-c", script], cwd=folder, **become).returncode == 0


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def check_unit(unit):
    analyze = program("systemd-analyze")
    verify = subprocess.run([analyze, "verify", "--recursive-errors=no", unit], capture_output=True)
    assert (verify.returncode, verify.stderr) == (0, b"")
    exposure = [analyze, "security", "--offline=true", "--threshold=20", unit]
    assert subprocess.run(exposure, capture_output=True).returncode == 0


@pytest.mark.parametrize("role", ["station", "hub"])
def test_shipped_units_verify_and_are_hardened(role):
    check_unit(ROOT / f"systemd/wildsift-{role}.service")


def test_a_folder_of_recordings_is_a_recorder_as_it_is_to_the_station_command(machine, tmp_path):
    (pond := tmp_path / "pond").mkdir()
    (pond / "20260501_060000.wav").touch()
    (empty := tmp_path / "ridge").mkdir()
    settings = station_config([pond, empty]).settings
    assert (settings.cameras, settings.recorders) == ([empty], [pond])


def test_station(machine, camera, model_file):
    result = machine.wildsift("install", "station", camera)
    assert "The station runs" in result.output
    assert [line.split()[:2] for line in machine.commands()] == [
        ["useradd", "--system"],
        ["systemctl", "daemon-reload"],
        ["systemctl", "enable"],
        ["systemctl", "restart"],
    ]
    settings = load_settings(StationSettings, layout.config_file("station"), {})
    assert (settings.cameras, settings.state) == ([camera], layout.STATE)
    assert "# grace_days = 14" in layout.config_file("station").read_text()
    assert layout.model_file("inception-v3").read_bytes() == model_file.read_bytes()
    assert layout.model_file("dinov2-small").is_file()
    assert as_service(layout.STATE, "touch station.db && cat cache/models/*.tflite >/dev/null")
    assert layout.COMMAND.exists()
    check_unit(layout.unit_file("station"))


def test_the_service_may_move_old_and_future_pictures_that_stay_their_owners(machine, camera):
    machine.wildsift("install", "station", camera)
    owner = {"user": 4242, "group": 4242, "extra_groups": [], "cwd": camera, "check": True}
    subprocess.run(["sh", "-c", "umask 077; mkdir day; echo > day/new.jpg"], **owner)
    assert as_service(camera, "mkdir .q && cat */*.jpg >/dev/null && mv */*.jpg .q")
    assert {file.stat().st_uid for file in (camera / ".q").iterdir()} == {4242}
    subprocess.run(["mv", ".q/new.jpg", "day"], **owner)


def test_a_second_run_changes_nothing_and_a_new_folder_is_added(machine, camera, tmp_path):
    machine.wildsift("install", "station", camera)
    config = layout.config_file("station")
    config.write_text(config.read_text().replace("# per_day = 20", "per_day = 5  # Mine."))
    before = snapshot(machine.root / "etc")
    machine.wildsift("install", "station", camera)
    assert snapshot(machine.root / "etc") == before
    assert sum(line.startswith("useradd") for line in machine.commands()) == 1

    (second := tmp_path / "ford").mkdir()
    (tmp_path / "link").symlink_to(second)
    machine.wildsift("install", "station", tmp_path / "link")
    assert tomllib.loads(config.read_text())["cameras"] == [str(camera), str(second)]
    assert "per_day = 5  # Mine." in config.read_text()


def test_enrollment_and_model_are_copied_and_the_password_is_private(
    machine, camera, tmp_path, model_file
):
    enroll(HubSettings(state=tmp_path / "hub"), "ridge", tmp_path / "ridge", "127.0.0.1", None)
    options = ["--enrollment", tmp_path / "ridge", "--model", model_file]
    result = machine.wildsift("install", "station", camera, *options)
    settings = load_settings(StationSettings, layout.config_file("station"), {})
    password = (tmp_path / "ridge/password").read_text().strip()
    assert (settings.name, settings.broker.read_password()) == ("ridge", password)
    assert settings.broker.ca_file.parent == layout.CONFIG
    assert settings.broker.password_file.stat().st_mode & 0o777 == 0o640
    assert as_service(layout.CONFIG, "test -r password -a ! -w password -a ! -w station.toml")
    assert settings.model.is_relative_to(layout.STATE)
    assert len(list(settings.model.parent.glob("dinov2-small-*.tflite"))) == 1
    assert "Fetch" not in result.output
    assert password not in result.output + layout.unit_file("station").read_text()


def test_a_dry_run_changes_nothing(machine, camera):
    before = snapshot(machine.root)
    result = machine.wildsift("install", "station", camera, "--dry-run")
    assert "Run systemctl restart wildsift-station.service" in result.output
    assert snapshot(machine.root) == before
    assert camera.stat().st_mode & 0o777 == 0o700


def test_removal_keeps_all_data(machine, camera):
    machine.wildsift("install", "station", camera)
    machine.wildsift("install", "hub")
    check_unit(layout.unit_file("hub"))
    before = [snapshot(folder) for folder in (camera, layout.STATE, layout.CONFIG)]
    for _ in range(2):
        assert machine.wildsift("install", "station", "--remove").exit_code == 0
    assert "systemctl disable --now wildsift-station.service" in machine.commands()
    assert os.listdir(layout.UNITS) == ["wildsift-hub.service"]
    assert [snapshot(folder) for folder in (camera, layout.STATE, layout.CONFIG)] == before


def test_a_drive_without_access_lists_stops_it_before_the_service_starts(machine, camera):
    machine.stand_in("setfacl", "echo Operation not supported >&2; exit 1")
    with pytest.raises(WildsiftError, match=r"cannot read and change .* --user"):
        machine.wildsift("install", "station", camera)
    assert not layout.unit_file("station").exists()

    subprocess.run(["chown", "-R", "daemon", camera], check=True)
    machine.wildsift("install", "station", camera, "--user", "daemon")
    machine.wildsift("install", "station")
    assert "\nUser=daemon\n" in layout.unit_file("station").read_text()


def test_a_service_that_fails_to_start_points_to_its_log(machine, camera):
    machine.stand_in("systemctl", 'test "$1" != restart || { echo Job failed. >&2; exit 1; }')
    with pytest.raises(WildsiftError, match=r"Job failed\. See journalctl"):
        machine.wildsift("install", "station", camera)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name the camera's folder"),
        (["absent"], "mount its drive"),
        (["home"], "its own folder"),
        (["/etc"], "its own folder"),
        (["/"], "its own folder"),
        (["line\nbreak"], "Rename it"),
        (["plain", "plain/inner"], "already watched"),
        (["plain", "--user", "no-such-user"], "no user"),
        (["plain", "--user", "root"], "not run as root"),
        (["plain", "--enrollment", "plain"], "hub enroll"),
        (["plain", "--model", "absent"], "no file"),
        (["plain", "--model", "junk.tflite"], "not a .tflite model"),
    ],
)
def test_refusals_come_while_planning(machine, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    for folder in ("home/.ssh", "line\nbreak", "plain/inner"):
        Path(folder).mkdir(parents=True)
    Path("junk.tflite").write_text("junk")
    with pytest.raises(WildsiftError, match=message):
        machine.wildsift("install", "station", *arguments, "--dry-run")


def test_unit_opens_homes_by_mounts_and_waits_for_drives(machine, monkeypatch):
    drives = {"/", "/mnt/usb-1", "/home/pi/card"}
    monkeypatch.setattr("os.path.ismount", lambda path: str(path) in drives)
    needs = [
        Need(Path("/mnt/usb-1/50% off"), write=True),
        Need(Path("/home/pi/card/DCIM"), write=True),
        Need(Path("/home/pi/wildsift/.venv")),
        Need(Path("/srv/recorder")),
    ]
    lines = render_unit("station", "wildsift", needs).splitlines()
    assert [line for line in lines if line.startswith(("After", "Bind", "ReadWrite"))] == [
        r"After=network.target home-pi-card.mount mnt-usb\x2d1.mount",
        'ReadWritePaths="-/mnt/usb-1/50%% off"',
        'BindPaths="-/home/pi/card"',
        'BindReadOnlyPaths="-/home/pi/wildsift/.venv"',
    ]
