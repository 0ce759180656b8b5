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
        return read_deployments(path, known or {})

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
        "deploymentID,latitude,longitude,deploymentStart,deploymentEnd,time_zone\n"
        "a,-33.9,18.5,2026/03/04 14:30,21/05/2026,America/New_York",
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read(text)["a"] == Deployment(
        latitude=-33.9,
        longitude=18.5,
        start=datetime(2026, 3, 4, 14, 30),
        end=datetime(2026, 5, 21),
        time_zone="America/New_York",
    )


@pytest.mark.parametrize(("zone", "hours"), [("UTC+1", 1), ("-05:00", -5), ("gmt+10", 10)])
def test_an_offset_counts_east_of_greenwich(read, zone, hours):
    offset = read(f"camera,time_zone\na,{zone}")["a"].time_zone.utcoffset(datetime(2026, 1, 1))
    assert offset.total_seconds() == hours * 3600


def test_the_table_adds_to_what_the_station_knows(read):
    known = {"a": Deployment(place="Ridge", latitude=1), "b": Deployment(place="Ford")}
    assert read("camera,latitude,place,clock_correction_s\na,2,,-3 600", known) == {
        "a": Deployment(place="Ridge", latitude=2, clock_correction_s=-3600),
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
        ("camera,start,start_time\na,2026-03-04,14:30", "start_time"),
        ("camera,place\na,x\na,y", "row 3: a is in row 2 too"),
        ("camera,place\n,x", "no name"),
        ("camera,place\n", "no rows"),
    ],
)
def test_refusals_name_the_row_and_the_cause(read, text, message):
    with pytest.raises(WildsiftError, match=message):
        read(text)
