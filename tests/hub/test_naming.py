"""The naming page, the grid of one species and the species list, on one shared hub."""

import itertools

import pytest
from playwright.sync_api import expect

from testkit.support import wait_for
from tests.hub.rig import ScriptedStation, frame_id, preview, question, record, records
from tests.hub.test_answering import SOUND, hub  # noqa: F401
from wildsift.core.records import Naming
from wildsift.hub.db.records import read_records
from wildsift.mqtt.messages import VisitQuestion

_names = (f"n{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def page(hub, browser):  # noqa: F811
    page = hub.open(browser, "/species")
    page.set_default_timeout(10_000)
    yield page
    assert page.errors == []
    page.context.close()


@pytest.fixture
def station(hub):  # noqa: F811
    station = ScriptedStation(hub.settings.broker.url, next(_names)).greet()
    station.state = hub.state
    yield station
    station.link.stop()


def visit(station, number, guess=None, **facts):
    naming = Naming(species=guess or {})
    station.send(records(record(number, p_animal=0.9, naming=naming, **facts)))


def ask(station, number, suggestions=(), **facts):
    asked = dict(question(number, **facts))
    asked |= {"suggestions": {name: name for name in suggestions}, "check": facts.get("check")}
    station.send(VisitQuestion(**asked), preview(number))


def named(station):
    found = read_records(station.state, station.name)
    return {
        int(one.file[4:8]): (list(one.naming.species), one.naming.count)
        for one in found
        if one.naming and one.naming.named_by == "person"
    }


def shows(page, station, number):
    key = f"{station.name}/{frame_id(number)}"
    expect(page.locator("#visit")).to_have_attribute("data-key", key)


def test_one_key_names_a_visit_and_a_near_miss_is_queried(page, station):
    for number in (1, 2, 3):
        visit(station, number, {"coyote": 0.8})
        ask(station, number, ["coyote", "bobcat"], value=1 / number, check="coyote")
    page.goto(f"/name?station={station.name}")
    shows(page, station, 1)
    page.keyboard.press("ArrowUp")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("1")
    page.keyboard.press("1")  # Too soon to have seen the next.
    shows(page, station, 2)
    assert named(station) == {1: (["bobcat"], 2)}

    page.keyboard.type("bobact\n")
    page.get_by_role("button", name="Yes, bobcat").click()
    shows(page, station, 3)
    for key in ("+", "1", "2", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#done")).to_be_visible()
    assert named(station)[2] == (["bobcat"], None)
    assert named(station)[3] == (["bobcat", "coyote"], None)

    page.goto("/species")
    expect(page.get_by_role("row", name="coyote")).to_contain_text("1 of 3 random checks")
    assert not any(one.label for one in read_records(station.state, station.name))


def test_the_unknown_come_before_the_least_sure_and_undo_takes_a_name_back(page, station):
    for number, species in enumerate(({"hare": 0.99}, {"hare": 0.6}, {}), 1):
        visit(station, number, species)
    page.goto(f"/name?station={station.name}")
    page.locator("#go-on").click()
    wait_for(lambda: len(station.heard("fetch")) == 3)
    page.keyboard.press("1")  # There is nothing to see yet.
    station.send(*map(preview, (1, 2, 3)))
    shows(page, station, 3)
    assert named(station) == {}
    page.keyboard.press("u")
    shows(page, station, 2)
    assert named(station) == {3: ([], None)}
    page.keyboard.press("z")
    shows(page, station, 3)
    assert named(station) == {}
    wait_for(lambda: station.heard("naming")[-1].species is None)


def test_a_page_is_confirmed_but_for_what_is_left_out_or_not_shown(page, station):
    for number in (1, 2, 3, 4):
        visit(station, number, {"agouti": 1 - number / 10})
    station.send(*map(preview, (1, 2, 3)))
    page.goto("/confirm?species=agouti")
    page.locator("#grid button").nth(1).click()
    expect(page.locator("#confirm")).to_contain_text("Confirm 2")
    expect(page.locator("#grid")).to_have_attribute("data-key", "agouti")
    page.keyboard.press("Enter")
    expect(page.locator("#last")).to_have_text("Confirmed 2.")
    assert named(station) == {1: (["agouti"], None), 3: (["agouti"], None)}
    expect(page.locator("#left-out")).to_have_attribute(
        "href", f"/name?first={station.name}%2F{frame_id(2)}"
    )
    expect(page.locator("#done")).to_contain_text("not confirmed: 2.")
    page.keyboard.press("z")
    expect(page.locator("#last")).to_have_text("Undone.")
    assert named(station) == {}


def test_a_page_to_confirm_comes_once_the_hub_answers_again(page, station):
    visit(station, 1, {"paca": 0.9})
    page.route("**/api/visits/page", lambda route: route.abort(), times=1)
    page.goto("/confirm?species=paca")
    expect(page.locator("#grid li")).to_have_count(1)
    expect(page.locator("#last")).to_be_empty()


def test_a_page_that_answers_a_form_is_kept_up_to_date(page):
    page.goto("/alerts")
    with page.expect_navigation(url="**/alerts/rules"):
        page.get_by_role("button", name="Save").click()
    with page.expect_response(lambda reply: reply.request.resource_type == "fetch") as refreshed:
        page.evaluate("dispatchEvent(new Event('online'))")
    assert refreshed.value.ok


def test_a_question_that_cannot_be_shown_is_not_denied(page, station):
    visit(station, 1)
    station.send(VisitQuestion(**dict(question(1))))
    page.goto("/name")
    expect(page.locator("#done h2")).to_contain_text("wait for a picture")


def test_a_table_and_a_merge_make_one_species_of_three_names(page, station):
    for number, name in enumerate(("red fox", "Vulpes vulpes", "<b>fxo"), 1):
        visit(station, number, label="animal", species=[name])
    page.goto("/species")
    table = "My list\n\nCommon Name;Latin name\nRed Fox;Vulpes vulpes\nBadger;Meles meles\n"
    file = {"name": "list.csv", "mimeType": "text/csv", "buffer": table.encode()}
    page.locator("[name=table]").set_input_files(file)
    page.get_by_role("button", name="Load").click()
    expect(page.get_by_role("status")).to_have_text("Read 2 species from list.csv.")

    row = page.get_by_role("row", name="<b>fxo")
    row.locator("summary").click()
    row.get_by_label("Scientific name").fill("red fox")
    row.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Merge them").click()
    expect(page.get_by_role("row", name="Red Fox")).to_contain_text("3")
    found = read_records(station.state, station.name)
    assert [one.species for one in found] == [["Vulpes vulpes"]] * 3


def test_the_name_that_a_station_resolved_is_the_one_that_was_typed(hub, station):  # noqa: F811
    station.ask(1, **SOUND)
    client, typed = hub.client(), {"label": "animal", "species": ["spotty flycatcher"]}
    client.post(f"/api/frames/{station.name}/{frame_id(1)}/label", **typed)
    (answer,) = wait_for(lambda: station.heard("label"))
    resolved = {"label": "animal", "species": ["Muscicapa striata"], "revision": answer.revision}
    station.send(records(record(1, **SOUND | resolved)))
    names = dict(client.get("/api/species/picture").json)
    assert "Muscicapa striata" in names
    assert "spotty flycatcher" not in names
