import pytest

from tests.hub.rig import ScriptedStation


@pytest.fixture
def station(hub, mosquitto):
    station = ScriptedStation(mosquitto.url).greet()
    yield station
    station.link.stop()


@pytest.fixture
def client(hub):
    return hub.client()
