"""A cloned card beside its original, as real daemons on Mosquitto."""

import shutil

from testkit.frames import burst
from testkit.support import wait_for
from wildsift.hub.db.records import read_records
from wildsift.station.db.status import read_status


def test_a_cloned_card_stays_connected_and_both_stations_are_told(
    tmp_path, model_file, mosquitto, hub, launch
):
    camera = tmp_path / "camera"
    camera.mkdir()
    (camera / "0.jpg").write_bytes(burst(0, animal=False)[0].data)
    original, clone = tmp_path / "original", tmp_path / "clone"

    def start(state):
        where = ["--name", "raspberrypi", "--state", state, "--broker", mosquitto.url]
        return launch("station", camera, *where, env={"WILDSIFT_BURST_SECONDS": "0"})

    first = start(original)
    wait_for(lambda: list(read_records(hub.state)))
    first.terminate()
    first.wait()
    shutil.copytree(original, clone)
    both = start(original), start(clone)
    for state in (original, clone):
        wait_for(
            lambda state=state: "uses the name raspberrypi" in str(read_status(state)["alerts"])
        )
    assert [process.log.read_text().count("Connected to the broker") for process in both] == [1, 1]
