from datetime import datetime

import pytest

from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment
from wildsift.formats.read.deployments import read_deployments


@pytest.fixture
def read(tmp_path):
    def read(text, known=None):
        path = tmp_path / "deployments.csv"
        path.write_text(text, encoding="utf-8")
        found, read.notes = read_deployments(path, known or {})
        return found

    return read


@pytest.mark.parametrize(
    "text",
    [
        "camera,latitude,longitude,start,end,time_zone\n"
        "a,-33.9,18.5,2026-03-04 14:30,2026-05-21,America/New_York",
        "Survey 2026\n\nCamera;Lat;Lon;Start date;End date;Timezone;Notes\n"
        "a;\N{MINUS SIGN}33,9;18,5;04.03.2026 14:30;21.05.2026;america/new york;wet\n;;;;;;",
        "camera,lat,long,start,end,tz,place\n"
        "a,33.9° S,18.5 E,3/4/2026 2:30 PM,5/21/2026,America/New_York,NA",
        "camera,lat,lng,start,end,tz\n"
        'a,-33.9,18.5,4 Mar 2026 14:30:00,"May 21, 2026",America/New_York',
        "Station,GPS lat,GPS long,Setup date,Setup time,Retrieval_date,Time zone\n"
        "a,-33.9,18.5,4.3.26,2:30 pm,21.5.26,America/New_York\nTotal,,,,,,",
        "deploymentID,latitude,longitude,deploymentStart,deploymentEnd,time_zone\n"
        "a,-33.9,18.5,2026/03/04 14:30,21/05/2026,America/New_York",
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read(text)["a"][0] == Deployment(
        latitude=-33.9,
        longitude=18.5,
        start=datetime(2026, 3, 4, 14, 30),
        end=datetime(2026, 5, 21),
        time_zone="America/New_York",
    )


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("UTC+1", 1), ("-05:00", -5), ("gmt+10", 10), ("UTC+5:30", 5.5), ("-0330", -3.5)],
)
def test_an_offset_counts_east_of_greenwich(read, zone, hours):
    offset = read(f"camera,time_zone\na,{zone}")["a"][0].time_zone.utcoffset(datetime(2026, 1, 1))
    assert offset.total_seconds() == hours * 3600


def test_the_table_adds_to_what_the_station_knows(read):
    known = {"a": [Deployment(place="Ridge", latitude=1)], "b": [Deployment(place="Ford")]}
    assert read("camera,latitude,place,clock_correction_s\na,2,,-3 600", known) == {
        "a": [Deployment(place="Ridge", latitude=2, clock_correction_s=-3600)],
        "b": known["b"],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("camera,start\na,03/04/2026", "row 2: '03/04/2026' could be 4 March 2026 or 3 April 2026"),
        ("camera,start\na,13/04/2026\nb,04/14/2026", "row 3: '04/14/2026' has another order"),
        ("camera,start\na,46085", "'46085' is not a date"),
        ("camera,latitude\na,123", "row 2: latitude '123': .*less than or equal to 90"),
        ("camera,latitude\na,4° 30", "decimal degrees"),
        ("camera,time_zone\na,Mars", "not a time zone"),
        ("camera;clock_correction_s\na;3.600", "thousands or a fraction"),
        ("camera,clock_corection_s\na,60", "If it is clock_correction_s"),
        ("camera,Clock offset (h)\na,1", "If it is clock_correction_s, the seconds to add"),
        ("camera,start\na,13/11/15", "could be 15 November 2013 or 13 November 2015"),
        ("camera,place\na,x\na,y", "row 3: a has several deployments, so each needs a start"),
        ("camera,start,end\na,2026-01-01,2026-03-01\na,2026-02-01,", "overlap on 2026-02-01"),
        ("camera,place\n,x", "no name"),
        ("camera,place\n", "no rows"),
    ],
)
def test_refusals_name_the_row_and_the_cause(read, text, message):
    with pytest.raises(WildsiftError, match=message):
        read(text)


def test_nothing_is_left_out_or_interpreted_without_a_word(read):
    text = "camera,start,end,Clock offset (s),Bait\na,30/11/15,31/05/16,90,fish\nTotal,,183,,"
    assert read(text) == {
        "a": [Deployment(start="2015-11-30", end="2016-05-31", clock_correction_s=90)]
    }
    for words in ("not used: bait", "are added to the camera", "Total, is taken", "day first"):
        assert any(words in note for note in read.notes)


def test_several_deployments_keep_the_stations_zone_but_not_its_end(read):
    known = {"vm/hillside": [Deployment(time_zone="UTC", end="2026-12-31")], "vm/ford": []}
    found = read("camera,start,end\nHillside,2026-05-01,\nhillside,2026-01-01,2026-02-01", known)
    assert found.keys() == known.keys()
    assert found["vm/hillside"] == [
        Deployment(start="2026-01-01", end="2026-02-01", time_zone="UTC"),
        Deployment(start="2026-05-01", time_zone="UTC"),
    ]


def test_a_name_fits_whatever_its_spaces_and_a_footnote_is_no_camera(read):
    found = read("camera,place\nNorth\N{NO-BREAK SPACE}ridge,x\nChecked", {"north ridge": []})
    assert found == {"north ridge": [Deployment(place="x")]} and "gives no fact" in read.notes[0]


def test_a_name_that_fits_two_stations_is_refused(read):
    with pytest.raises(WildsiftError, match="could be that of east/cam or west/cam"):
        read("camera,place\ncam,x", {"east/cam": [], "west/cam": []})
