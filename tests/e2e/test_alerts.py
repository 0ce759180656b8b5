"""An alert, from a camera's folder to a receiver, through the real station, broker and hub."""

import base64
import io

from PIL import Image

from testkit.frames import burst
from testkit.receiver import Receiver
from testkit.support import wait_for
from wildsift.hub.db import stations
from wildsift.hub.db.store import reading


def test_an_animal_is_told_once_with_its_picture(hub, mosquitto, launch, remembering, tmp_path):
    (camera := tmp_path / "camera").mkdir()
    state, client = tmp_path / "state", hub.client()
    where = "--name", "north", "--state", state, "--broker", mosquitto.url
    metered = {"WILDSIFT_MEGABYTES_PER_DAY": "5", "WILDSIFT_QUESTIONS_PER_DAY": "0"}

    def start():
        return launch("station", camera, *where, env=metered | {"WILDSIFT_BURST_SECONDS": "2"})

    def hub_knows(read):
        with reading(hub.state) as db:
            return read(db)

    def shoot(number):
        for index, frame in enumerate(burst(number, animal=True)):
            (camera / f"{number}-{index}.jpg").write_bytes(frame.data)

    with Receiver() as receiver:
        client.submit("/alerts/addresses", url=f"json://{receiver.address}/")
        client.submit("/alerts/rules", any_animal="true", per_hour=6)
        station = start()
        wait_for(lambda: hub_knows(lambda db: any(row.contact for row in stations.listed(db))))
        shoot(0)
        (alert,) = wait_for(lambda: receiver.posts[:], timeout=120)
        assert alert["title"] == "Unknown animal at north/camera"
        picture = base64.b64decode(alert["attachments"][0]["base64"])
        assert Image.open(io.BytesIO(picture)).format == "JPEG"
        unasked = hub_knows(lambda db: not db.execute("SELECT 1 FROM requests").fetchone())
        assert unasked

        station.kill()
        station.wait()
        hub.stop()
        hub.start()
        shoot(100)
        start()
        wait_for(lambda: len(receiver.posts) > 1, timeout=120)
        assert [post["message"] for post in receiver.posts].count(alert["message"]) == 1
