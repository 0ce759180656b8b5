import random
import time

import pytest

from wildsift.core.terms import DAY
from wildsift.station.clock import SteadyClock
from wildsift.station.db.store import Rank, Store
from wildsift.station.uplink.budget import Budget


@pytest.fixture
def machine(monkeypatch):
    clocks = {"time": 1.8e9, "monotonic": 50.0}
    for name in clocks:
        monkeypatch.setattr(time, name, lambda name=name: clocks[name])
    return clocks


@pytest.mark.parametrize("seed", range(10))
def test_no_jump_of_the_calendar_turns_time_back_or_gains_over_a_day(machine, seed):
    rng = random.Random(seed)
    machine["time"] = rng.choice([0.0, 1.8e9, 4e9])
    clock = SteadyClock(1000.0, 1.8e9)
    before, passed = 1000.0, 0.0
    for _ in range(200):
        step = rng.uniform(0, 600)
        passed += step
        machine["monotonic"] += step
        machine["time"] += step + rng.choice([0, 0, rng.uniform(-2e9, 2e9)])
        assert before <= (before := clock()) <= 1000 + passed + DAY + 1e-3


def test_a_night_without_power_counts_once_the_calendar_is_set(machine):
    machine["time"] = 0.0
    clock = SteadyClock(1000.0, 1.8e9)
    assert clock() == 1000
    machine["time"] = 1.8e9 + 40_000
    assert clock() == pytest.approx(41_000)


def test_the_budget_survives_a_restart_and_saves_its_last_bytes_for_reports(tmp_path):
    now = [0.0]
    store = Store(tmp_path, "s", lambda: now[0])

    def restarted():
        budget = Budget(store)
        budget.limit = 1e6
        return budget

    budget = restarted()
    while budget.spend(30_000, Rank.ORIGINAL):
        pass
    with store.transaction():
        budget.save()
    budget = restarted()
    assert not budget.spend(30_000, Rank.PREVIEW)
    for rank in (Rank.QUESTION, Rank.REPORT):
        assert budget.spend(30_000, rank)
        while budget.spend(30_000, rank):
            pass
    assert 0.9e6 < budget.spent <= 1e6
    now[0] += DAY
    assert budget.spend(30_000, Rank.ORIGINAL)
