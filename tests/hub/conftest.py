import pytest

from tests.hub.rig import RunningHub, ScriptedStation


@pytest.fixture
def hub(tmp_path, mosquitto):
    hub = RunningHub(tmp_path / "hub", mosquitto.url).start()
    yield hub
    hub.stop()


@pytest.fixture
def station(hub, mosquitto):
    station = ScriptedStation(mosquitto.url).greet()
    yield station
    station.link.stop()


@pytest.fixture
def client(hub):
    return hub.client()
