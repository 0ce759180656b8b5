"""Results, Visits and Deployments, between a scripted station and a browser."""

import html
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from testkit.support import wait_for, wildsift
from tests.formats.validators import read_csv
from tests.hub.rig import START, frame_id, preview, question, record, records
from wildsift.mqtt.messages import VisitQuestion

FOX = {"label": "animal", "species": ["red fox"], "labelled_by": "ranger"}
WREN = {"camera": "pond", "medium": "sound", "light": None, "detections": {"wren": 0.9}}


@pytest.fixture
def season(station):
    """Two visits of a fox, one of an unnamed animal, and a wren on two days a month apart."""

    def at(number, hours, **facts):
        return record(number, taken=START + timedelta(hours=hours), **facts)

    station.send(
        records(
            *(at(1, 0, **FOX), at(2, 0, burst=1, p_animal=0.9), at(3, 0.4, **FOX)),
            *(at(4, 50, **FOX), at(5, 60, p_animal=0.8), at(6, 96, verdict="empty")),
            *(at(7, 0, start_s=0, **WREN), at(8, 24 * 30, start_s=0, **WREN)),
        ),
        preview(3),
    )


def total(client, path):
    found = re.search(r"<b>(\d+) visits?</b>", client.get(path).text)
    return int(found[1]) if found else 0


def test_every_cell_and_bar_leads_to_as_many_visits_as_it_shows(season, client):
    page = client.get("/results").text
    bars = re.findall(r'href="([^"]+)"><rect[^>]*><title>[^<]*: (\d+) event', page)
    cells = re.findall(r'class="shade\d"><a href="([^"]+)">(\d+)', page)
    assert (len(bars), len(cells)) == (9, 3)
    for url, count in bars + cells:
        assert total(client, html.unescape(url)) == int(count), url
    filters = {"": 5, "by=person": 2, "camera=north/pond&start=": 2, "start=2026-05-04": 1}
    assert {query: total(client, f"/visits?{query}") for query in filters} == filters
    assert total(client, "/visits?species=red+fox&gap=10") == 3


def test_an_answer_shows_at_once_and_the_command_agrees(season, hub, client, tmp_path):
    assert total(client, "/visits?species=unknown+animal") == 1
    with_name = {"label": "animal", "species": ["red fox"]}
    assert client.post(f"/api/frames/north/{frame_id(5)}/label", **with_name).status == 200
    assert total(client, "/visits?species=red+fox") == 3
    assert wildsift("report", "--state", hub.state, "--out", tmp_path / "out").returncode == 0
    assert (tmp_path / "out/rates.csv").read_bytes() == client.get("/results/rates.csv").body
    assert [list(row.values()) for row in read_csv(tmp_path / "out/rates.csv")] == [
        ["north/pond", "wren", "2", "30.0", "6.667"],
        ["north/ridge", "red fox", "3", "4.0", "75.0"],
    ]


def test_a_tile_shows_its_picture_but_not_one_that_is_asked_about(season, station, client):
    assert f"/media/north/{frame_id(3)}/preview" in client.get("/visits").text
    station.ask(5)
    assert frame_id(5) not in client.get("/visits").text
    named = {"p_animal": 0.9, "naming": {"species": {"elk": 0.95}}}
    station.send(records(record(20, **named)), preview(20))
    link = re.search(r'href="(/visit\?[^"]+)"', client.get("/visits?species=elk").text)[1]
    assert f"/name?first=north/{frame_id(20)}" in client.get(html.unescape(link)).text
    station.send(VisitQuestion(**question(20).model_dump(), check="elk"))
    assert frame_id(20) not in client.get("/visits").text + client.get(html.unescape(link)).text
    client.submit("/visits?species=red+fox")
    assert wait_for(lambda: station.heard("fetch"))[0].frames == [frame_id(4)]


def test_deployments_are_loaded_edited_and_kept(season, hub, browser, tmp_path):
    page = hub.open(browser, "/results")
    page.get_by_role("link", name="Deployments").click()
    table = tmp_path / "cameras.csv"
    table.write_text("camera,start,end,tz,bait\nridge,30/04/26,09/05/26,UTC+5:30,fish")
    page.get_by_label("Table").set_input_files(table)
    page.get_by_role("button", name="Load").click()
    expect(page.locator("main")).to_contain_text("not used: bait")
    page.get_by_label("Edit north/ridge").click()
    page.get_by_label("Start").last.fill("2026-05-05")
    page.get_by_label("End").last.fill("2026-06-10")
    page.get_by_label("Time zone").last.fill("utc+1")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("overlap on 2026-05-05")
    page.get_by_label("Start").nth(1).fill("2026-06-01")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("main")).to_contain_text("2026-06-01 to 2026-06-10 · UTC+1")
    page.get_by_role("link", name="Visits").click()
    page.locator(".tile").last.click()
    expect(page.locator("main")).to_contain_text("1 May 2026, 06:00:00 UTC+05:30")
    page.context.close()
    assert page.errors == []

    hub.stop()
    client = hub.start().client()
    assert "north/ridge,red fox,2,20.0,10.0" in client.get("/results/rates.csv").text
    assert "2026-05-01T06:00:00+05:30" in client.post("/api/export", format="csv").text
    assert client.submit("/deployments/camera?name=north/ridge", stamp="old").status == 422


def test_history_has_filters_and_the_bird_table_the_whole_season(season, station, client):
    for number, label, names in [(5, "animal", ["elk"]), (6, "empty", []), (7, "animal", ["wren"])]:
        client.post(f"/api/frames/north/{frame_id(number)}/label", label=label, species=names)
    filters = {"by=tester": 3, "by=ana": 0, "species=elk": 1, "camera=north/ridge&end=": 2}
    filters |= {"start=2026-05-02&end=2026-05-04": 1}
    for query, count in filters.items():
        page = client.get(f"/labels?{query}").text
        assert page.count('<li><a href="/frames/') == count
        assert (f"<b>{count} label" if count else "No label fits") in page

    station.send(records(record(9, taken=START + timedelta(days=45), start_s=0, **WREN)))
    latest = client.get("/stations/north?camera=pond").text
    earlier = client.get("/stations/north" + re.search(r'href="([^"]+)">Earlier', latest)[1]).text
    cells = re.findall(r'href="(/visits[^"]+on=([^"]+))"', latest + earlier)
    assert [day for _, day in cells] == ["2026-06-15", "2026-05-31", "2026-05-01"]
    assert "<b>3</b>" in latest and {total(client, html.unescape(url)) for url, _ in cells} == {1}
