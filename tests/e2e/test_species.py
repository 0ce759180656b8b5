"""Two real stations, a broker, a hub and a browser."""

import pytest

from testkit.frames import burst, bursts_of
from testkit.support import wait_for
from wildsift.core.finding import find
from wildsift.hub.db import records as hub_records
from wildsift.station.db import records as station_records

QUICK = {"WILDSIFT_BURST_SECONDS": "2", "WILDSIFT_NAME_SPECIES": "true"}


def species(records):
    found = [find(record, []) for record in records]
    return {(name, one.named_by) for one in found for name in one.species}


@pytest.mark.usefixtures("remembering", "model_file")
def test_a_name_given_at_one_station_and_its_undoing_reach_the_other(
    tmp_path, hub, mosquitto, browser, launch
):
    for name, number, per_day in zip(
        ("north", "south"), bursts_of("deer", 2), (20, 0), strict=True
    ):
        (camera := tmp_path / name).mkdir()
        for index, frame in enumerate(burst(number, True)):
            (camera / f"{index}.jpg").write_bytes(frame.data)
        where = "--name", name, "--state", tmp_path / f"{name}-state", "--broker", mosquitto.url
        launch("station", camera, *where, env=QUICK | {"WILDSIFT_QUESTIONS_PER_DAY": str(per_day)})

    def at(name):
        """By the station's own database, and by the hub's."""
        own = species(station_records.read_records(tmp_path / f"{name}-state"))
        return own, species(hub_records.read_records(hub.state, name))

    page, client = hub.open(browser, "/name"), hub.client()

    def shows_the_visit():
        """A station's first question is an audit, which must be answered blind."""
        for card in client.post("/api/next").json["cards"]:
            client.post(f"/api/frames/{card['key']}/label", label="animal")
        return page.locator("#visit[data-key]").count()

    wait_for(shows_the_visit)
    wait_for(lambda: list(hub_records.read_records(hub.state, "south")))
    assert at("south") == (set(), set())

    page.keyboard.type("red deer\n")
    wait_for(lambda: at("north") == ({("red deer", "person")},) * 2)
    wait_for(lambda: at("south") == ({("red deer", "model")},) * 2)
    assert client.post("/api/visits/next", station="south").json["cards"] == []

    page.keyboard.press("z")
    wait_for(lambda: at("north") == at("south") == (set(), set()))
    assert page.errors == []
