import time

from wildsift.system import systemd


def test_systemd_is_asked_to_wait_for_work_but_not_for_a_hang(monkeypatch):
    said = []
    monkeypatch.setattr(systemd, "notify", said.append)
    monkeypatch.setattr(systemd, "_ALIVE_EVERY_S", 0.2)
    with systemd.keeping_alive():
        with monkeypatch.context() as stuck:
            stuck.setattr(time, "process_time", lambda: 0.0)
            time.sleep(0.5)
            assert not said
        deadline = time.monotonic() + 20
        while not said and time.monotonic() < deadline:
            pass
    assert said[0].splitlines() == ["WATCHDOG=1", "EXTEND_TIMEOUT_USEC=300000000"]
