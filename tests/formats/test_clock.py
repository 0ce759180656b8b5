from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wildsift.core.camera_clock import Clock
from wildsift.core.records import Deployment

BERLIN = {"time_zone": "Europe/Berlin"}
PI = BERLIN | {"clock_follows_daylight_saving": True}


@pytest.mark.parametrize(
    ("facts", "taken", "true"),
    [
        ({}, "2026-07-01T12:00", "2026-07-01T12:00"),
        ({"clock_correction_s": -90}, "2026-07-01T12:00", "2026-07-01T11:58:30"),
        (BERLIN | {"start": "2026-02-01"}, "2026-07-01T12:00", "2026-07-01T12:00+01:00"),
        (BERLIN | {"start": "2026-07-01"}, "2026-12-01T12:00", "2026-12-01T12:00+02:00"),
        # An hour that the town clock skips is an ordinary one to a trail camera.
        (BERLIN | {"start": "2026-02-01"}, "2026-03-29T02:30", "2026-03-29T02:30+01:00"),
        (BERLIN | {"start": "2026-07-01T09:00Z"}, "2026-12-01T12:00", "2026-12-01T12:00+02:00"),
        ({"start": "2026-02-01T09:00+05:45"}, "2026-07-01T12:00", "2026-07-01T12:00+05:45"),
        # Without a start, nobody knows whether it was set in summer or winter.
        (BERLIN, "2026-07-01T12:00", "2026-07-01T12:00"),
        ({"time_zone": "Africa/Nairobi"}, "2026-07-01T12:00", "2026-07-01T12:00+03:00"),
        (PI | {"start": "2026-02-01"}, "2026-07-01T12:00", "2026-07-01T12:00+02:00"),
        (PI | {"clock_correction_s": 3600}, "2026-03-29T01:30", "2026-03-29T03:30+02:00"),
        # A file's time, or EXIF with an offset, is an instant already.
        (BERLIN, "2026-07-01T12:00Z", "2026-07-01T14:00+02:00"),
        (BERLIN | {"start": "2026-02-01"}, "2026-07-01T12:00Z", "2026-07-01T13:00+01:00"),
        ({}, "2026-07-01T12:00-07:00", "2026-07-01T12:00-07:00"),
        (PI | {"clock_correction_s": -60}, "0001-01-01T00:00", "0001-01-01T00:00+00:53:28"),
    ],
)
def test_true_time(facts, taken, true):
    moment = Clock(Deployment(**facts)).true_time(datetime.fromisoformat(taken))
    assert moment.isoformat() == datetime.fromisoformat(true).isoformat()


@settings(derandomize=True, deadline=None)
@given(
    zone=st.sampled_from(["Europe/Berlin", "America/Denver", "Australia/Lord_Howe", "Asia/Tokyo"]),
    start=st.datetimes(datetime(2024, 1, 1), datetime(2026, 1, 1)),
    elapsed=st.timedeltas(timedelta(), timedelta(days=400)),
    slow_s=st.integers(-(10**8), 10**8),
)
def test_a_camera_set_at_the_start_gives_back_the_true_instant(zone, start, elapsed, slow_s):
    deployment = Deployment(time_zone=zone, start=start, clock_correction_s=slow_s)
    instant = start.replace(tzinfo=deployment.time_zone).astimezone(UTC) + elapsed
    shown = start + elapsed - timedelta(seconds=slow_s)
    assert Clock(deployment).true_time(shown) == instant


def test_a_deployment_covers_the_whole_of_its_last_day():
    clock = Clock(Deployment(start="2026-06-01", end="2026-06-30", **BERLIN))
    days = ["2026-05-31T23:59", "2026-06-01T00:00", "2026-06-30T23:59", "2026-07-01T00:00"]
    covered = [clock.covers(clock.true_time(datetime.fromisoformat(day))) for day in days]
    assert covered == [False, True, True, False]
