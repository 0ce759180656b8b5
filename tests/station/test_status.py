"""What `wildsift status` tells a person."""

import pytest

from testkit.support import wildsift
from wildsift.mqtt.messages import Interval, ModelReport
from wildsift.station.db.store import Store
from wildsift.station.uplink.budget import Budget
from wildsift.station.uplink.reports import Reports


@pytest.mark.parametrize(
    ("estimate", "high", "said"),
    [
        (0.0, 0.12, "0% (95% interval 0% to 12%)"),
        (0.0, 0.84, "too early to say (95% interval 0% to 84%)"),
        (None, 1.0, "unknown (95% interval 0% to 100%)"),
    ],
)
def test_a_miss_rate_is_given_only_once_audits_bear_it_out(tmp_path, estimate, high, said):
    missed = Interval(estimate=estimate, low=0, high=high)
    store = Store(tmp_path, "north")
    with store.transaction():
        report = ModelReport(camera="ridge", light="color", animals_missed=missed)
        Reports(store, Budget(store)).post_model(report)
    store.close()
    assert f"Animal bursts missed: {said}" in wildsift("status", "--state", tmp_path).stdout


def test_on_a_hub_it_points_to_the_dashboard(tmp_path):
    (tmp_path / "hub.db").touch()
    done = wildsift("status", "--state", tmp_path)
    assert done.returncode == 1
    assert "Its dashboard shows the fleet" in done.stderr
