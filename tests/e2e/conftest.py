import pytest


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    monkeypatch.setenv("WILDSIFT_SEED", "0")
