import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from wildsift.core.records import Deployment
from wildsift.core.sightings import UNNAMED, Sighting
from wildsift.results.caveats import caveats
from wildsift.results.season import Occasions, Source, season_of

MARCH = datetime(2026, 3, 1)


def seen(day, species="fox", camera="a", **facts):
    observation = facts.pop("observation", "animal" if species else "empty")
    return Sighting(camera, MARCH + timedelta(day), observation, species, "model", **facts)


def deployed(*cameras, end="2026-03-28"):
    return {camera: [Deployment(start=MARCH, end=end)] for camera in cameras}


@pytest.mark.parametrize("seed", range(24))
def test_events_and_effort_equal_a_plain_count(seed):
    """Minute by minute, over the night in which the clocks go forward, with two deployments."""
    rng = random.Random(seed)
    zone, day = rng.choice([("Europe/Berlin", (3, 28)), ("Australia/Lord_Howe", (10, 2))])
    zone, origin = ZoneInfo(zone), datetime(2026, *day, tzinfo=UTC)
    follows, gap = bool(seed % 2), rng.choice([0, 1, 30, 60])
    edges = sorted(rng.sample(range(3 * 1440), 4))
    spans, deployments, sightings = [edges[:2], edges[2:]], [], []
    minutes = {name: set(rng.sample(range(3 * 1440), 150)) for name in ("fox", "elk")}

    def instant(minute):
        return (origin + timedelta(minutes=minute)).astimezone(zone)

    for first, last in spans:
        start, end = instant(first).isoformat(), instant(last).isoformat()
        facts = {"time_zone": zone, "clock_follows_daylight_saving": follows}
        deployments.append(Deployment(start=start, end=end, clock_correction_s=-420, **facts))
        for name, minute in ((n, m) for n in minutes for m in minutes[n] if first <= m <= last):
            kept = instant(first).utcoffset()
            shown = (
                instant(minute + 7) if follows else origin + timedelta(minutes=minute + 7) + kept
            )
            sightings.append(Sighting("a", shown.replace(tzinfo=None), "animal", name, "model"))
    rng.shuffle(sightings)

    expected = Counter(
        name
        for name, own in minutes.items()
        for first, last in spans
        for minute in range(first, last + 1)
        if minute in own and own.isdisjoint(range(max(minute - gap, first), minute))
    )
    season = season_of(Source(sightings, {"a": deployments}), gap)
    nights = sum(last - first for first, last in spans) / 1440
    assert season.events == expected
    assert season.cameras[0].nights == pytest.approx(nights)
    assert sum(event.records for event in season.cameras[0].events) == len(sightings)
    occasions = Occasions(season, 1)
    assert sum(occasions.nights["a"]) == pytest.approx(nights)
    for name, count in expected.items():
        assert sum(occasions.events(name)) == sum(season.activity(name)) == count


def test_a_zero_stands_only_where_a_camera_watched_and_all_is_accounted_for():
    sightings = [seen(1), seen(8, UNNAMED), seen(15, None, observation="unclassified")]
    sightings += [seen(2, "wren", "pond", medium="sound"), seen(2, None, "late")]
    cameras = deployed("a", "late", "pond") | deployed("quiet", end="2026-03-10")
    season = season_of(Source(sightings, cameras, incomplete={"late": "More is to come."}))
    a, late, pond, quiet = season.cameras
    assert {c.name: Occasions(season).detections(c, "fox") for c in season.able("fox")} == {
        "a": [1, None, None, 0],
        "late": [None] * 4,
        "quiet": [0, 0, None, None],
    }
    assert season.rate(late, "fox").events is None
    assert season.rate(quiet, "fox") == (0, pytest.approx(10))
    assert season.could_detect(pond, "wren") and not season.could_detect(a, "wren")
    assert season.pooled_rate("fox").per_100_nights == pytest.approx(100 / (28 + 28 + 10))


def test_an_unnamed_frame_of_a_named_burst_is_no_second_animal():
    sightings = [seen(1, UNNAMED, burst="1"), seen(1.00001, burst="1"), seen(5, UNNAMED, burst="2")]
    assert season_of(Source(sightings)).events == {"fox": 1, UNNAMED: 1}


def test_guessed_and_unset_times_shape_neither_activity_nor_effort():
    sightings = [seen(1.25), seen(3, None), seen(200.5, time_guessed=True), seen(-20510)]
    season = season_of(Source(sightings))
    assert season.activity("fox") == [hour == 6 for hour in range(24)]
    assert season.cameras[0].nights == 1.75
    notes = " ".join(caveats(season))
    assert "leave out 1 event" in notes and "Left out: 1 record" in notes
    assert "from the first to the last record of a" in notes


def test_an_outage_is_pointed_out_and_effort_ends_with_the_last_contact():
    sightings = [seen(day / 4) for day in range(40)]
    heard = {"a": datetime(2026, 3, 25, tzinfo=UTC).timestamp()}
    season = season_of(Source(sightings, deployed("a"), heard_until_s=heard))
    assert season.cameras[0].nights == 24
    assert "usual: a (10 Mar 2026 to 25 Mar 2026)" in " ".join(caveats(season))
    assert Occasions(season).detections(season.cameras[0], "fox") == [1, 1, None, None]
