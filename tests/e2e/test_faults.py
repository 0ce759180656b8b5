import json
import subprocess
from contextlib import closing

import pytest

from testkit.faults import Storm
from testkit.frames import burst
from testkit.labeller import Labeller
from testkit.support import Mosquitto, program, wait_for, wildsift
from wildsift.station.db.status import read_status

pytestmark = pytest.mark.usefixtures("remembering")


@pytest.fixture
def camera(tmp_path, model_file):
    (tmp_path / "camera").mkdir()
    return tmp_path / "camera"


@pytest.fixture
def start(launch, camera, tmp_path):
    def start(broker, **env):
        flags = "--broker", broker.url, "--name", "oak", "--state", tmp_path / "state"
        process = launch("station", camera, *flags, env={"WILDSIFT_BURST_SECONDS": "1"} | env)
        wait_for(lambda: "watches" in process.log.read_text())
        return process

    return start


def shoot(camera, number, animal=True):
    for index, frame in enumerate(burst(number, animal)):
        (camera / f"{number}-{index}.jpg").write_bytes(frame.data)
    return len(burst(number, animal))


def test_kills_and_broker_restarts_lose_no_file_and_no_answer(tmp_path, model_file):
    with closing(Storm(tmp_path, seed=1)) as storm:
        outcome = storm.run(kills=8)
    assert outcome["deleted"] and outcome["answers"] > 50


def test_questions_wait_for_a_broker_that_is_down_at_boot(start, camera, tmp_path):
    broker = Mosquitto(tmp_path)
    shoot(camera, 1)
    station = start(broker)
    wait_for(lambda: read_status(tmp_path / "state")["open_questions"])
    assert station.log.read_text().count("Cannot reach the broker") == 1
    assert "Traceback" not in station.log.read_text()
    broker.start()
    try:
        with closing(Labeller(broker, "oak")) as hub:
            hub.next("health", lambda health: health["online"])
            hub.send("hello", {})
            assert hub.next("query")["file"].startswith("1-")
            station.kill()
            hub.next("health", lambda health: not health["online"])
    finally:
        broker.stop()


def test_malformed_messages_are_recorded_and_the_station_goes_on(
    start, camera, mosquitto, tmp_path
):
    with closing(Labeller(mosquitto, "oak")) as hub:
        station = start(mosquitto)
        shoot(camera, 1)
        frame = hub.next("query")["frame"]
        bad = [b"", b"\xff{", b"[" * 5000, b" " * 40_000, {"frame": "../x", "label": "empty"}]
        for message in bad:
            hub.send("label", message)
        hub.send("reboot", {})
        hub.send("label", {"id": "typo", "frame": frame, "label": "emty"})
        assert "'empty'" in hub.next("ack")["refused"]["typo"]
        hub.send("label", {"id": "good", "frame": frame, "label": "animal"})
        assert hub.next("ack")["ids"] == ["good"]
        status = json.loads(wildsift("status", "--json", "--state", tmp_path / "state").stdout)
        assert (status["labels"], len(status["problems"]), status["running"]) == (1, 7, True)
        station.terminate()
        hub.next("health", lambda health: not health["online"])
        assert station.wait() == 0


def test_a_flood_is_refused_and_named(start, mosquitto):
    with closing(Labeller(mosquitto, "oak")) as hub:
        station = start(mosquitto)
        hub.next("health", lambda health: health["online"])
        flood = [program("mosquitto_pub"), "-p", str(mosquitto.port), "-h", "127.0.0.1", "-l"]
        flood += ["-t", "wildsift/oak/down/ack"]

        def complains():
            subprocess.run(flood, input="{}\n" * 900, text=True, check=True)
            return "messages a second" in station.log.read_text()

        def answers():
            hub.send("controls", {"id": "c"})
            return any(subject == "ack" for subject, _ in hub.read(0.3))

        wait_for(complains)
        wait_for(answers)
        assert "messages a second" in station.log.read_text()


def test_the_byte_budget_holds_across_a_restart(start, camera, mosquitto, tmp_path):
    for number in range(12):
        shoot(camera, number)
    received = 0
    with closing(Labeller(mosquitto, "oak")) as hub:
        for _ in range(2):
            station = start(mosquitto, WILDSIFT_MEGABYTES_PER_DAY="0.15")
            wait_for(lambda: read_status(tmp_path / "state")["open_questions"] > 3)
            wait_for(lambda: read_status(tmp_path / "state")["bytes_today"] > 90_000)
            hub.send("hello", {})
            while messages := hub.catch_up():
                received += sum(len(m) for _, m in messages if isinstance(m, bytes))
            station.terminate()
            station.wait()
    assert 50_000 < received < 150_000
    assert hub.largest <= 32_000


def test_a_remounted_drive_is_watched_again(start, camera, mosquitto, tmp_path, drive):
    start(mosquitto)
    drive(camera, "-t", "tmpfs", "tmpfs")
    for number in (1, 2):
        frames = number * shoot(camera, number)
        wait_for(lambda frames=frames: read_status(tmp_path / "state")["frames"] == frames)


def test_a_full_disk_is_reported_and_outlived(start, camera, mosquitto, tmp_path, drive):
    state = drive(tmp_path / "state", "-t", "tmpfs", "-o", "size=40m", "tmpfs")
    with closing(Labeller(mosquitto, "oak")) as hub:
        station = start(mosquitto)
        frames = shoot(camera, 1)
        frame = hub.next("query")["frame"]
        (state / "reserve").rename(state / "taken")  # Not even the reserve gives room.
        with pytest.raises(OSError, match="No space"), (state / "filler").open("wb", 0) as filler:
            while True:
                filler.write(bytes(4096))
        frames += shoot(camera, 2)
        hub.send("label", {"frame": frame, "label": "animal"})
        hub.next("health", lambda health: any("Free s" in alert for alert in health["alerts"]))
        (state / "filler").unlink()
        wait_for(lambda: [read_status(state)[key] for key in ("frames", "labels")] == [frames, 1])
        assert station.poll() is None


def test_a_second_station_on_one_state_is_refused(start, camera, mosquitto, tmp_path):
    start(mosquitto)
    second = wildsift("station", camera, "--broker", mosquitto.url, "--state", tmp_path / "state")
    assert "already running" in second.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["nowhere"], "does not exist"),
        (["camera", "--broker", "http://x"], "mqtts://HOST:PORT"),
        (["camera", "--model", "junk.tflite"], "junk.tflite"),
        (["camera", "--config", "none.toml"], "none.toml"),
        ([], "no folder to watch"),
    ],
)
def test_a_bad_start_gives_one_line(camera, tmp_path, mosquitto, flags, cause):
    (tmp_path / "junk.tflite").write_bytes(b"junk" * 100)
    result = wildsift(
        "station", "--state", "state", "--broker", mosquitto.url, *flags, cwd=tmp_path
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and cause in line
