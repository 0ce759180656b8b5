import socket

from wildsift.hub.access import broker


def test_a_stopped_mosquitto_is_blamed_on_its_port_only_if_that_is_taken(tmp_path, monkeypatch):
    monkeypatch.setattr(broker, "APPARMOR_PROFILE", tmp_path / "mosquitto")
    with socket.create_server(("127.0.0.1", 0)) as other:
        (tmp_path / "mosquitto.conf").write_text(f"listener {other.getsockname()[1]}\n")
        assert "is in use" in broker._cure(tmp_path)
    assert broker._cure(tmp_path) == f"Check the files in {tmp_path}."
    broker.APPARMOR_PROFILE.touch()
    assert f'"{tmp_path}/**" r,' in broker._cure(tmp_path)
