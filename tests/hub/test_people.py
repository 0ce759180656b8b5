"""What the hub and its open pages do about people."""

import pytest
from playwright.sync_api import expect

from tests.hub.rig import on_disk, preview, record, records
from tests.hub.test_answering import SOUND, ana, hub, pages, scene  # noqa: F401

# ruff: noqa: F811

PICTURE = "#stage img"


def test_a_withheld_frame_is_a_record_without_a_picture(scene, ana):
    scene.station.send(records(record(70)), preview(70))
    scene.station.send(records(record(70, detected="person", withheld=True)))
    assert not on_disk(scene.hub.state, preview(70).payload)
    scene.label(ana, 70, "empty")
    scene.open(70)
    expect(scene.page.locator("#absent")).to_contain_text("keeps no picture")

    scene.station.send(records(record(70)), preview(70))  # It was a stump.
    assert ana.get(f"/media/{scene.key(70)}/preview").status == 200


def test_a_person_label_clears_the_queue_of_another_page(scene, ana):
    scene.ask(3)
    scene.label(ana, 0, "person")
    scene.label(ana, 1, "person")
    scene.shows(2)
    scene.has(("person",), ("person",))


@pytest.mark.parametrize("facts", [{}, SOUND], ids=["picture", "sound"])
def test_it_clears_a_frames_page_where_a_late_answer_must_be_meant(scene, ana, facts):
    scene.station.send(records(record(0, **facts)), preview(0), preview(0, "clip"))
    scene.open(0)
    expect(scene.page.locator(PICTURE)).to_be_visible()
    scene.label(ana, 0, "person")
    expect(scene.page.locator("#absent")).to_contain_text("The hub keeps no")
    expect(scene.page.locator('img[src^="/media/"]')).to_have_count(0)
    expect(scene.page.locator("#play")).to_be_disabled()

    scene.keys.press("e")
    scene.page.get_by_role("button", name="Keep that").click()
    scene.has(("person",))


def test_it_clears_a_list(scene, ana):
    scene.station.send(records(record(0)), preview(0))
    scene.label(ana, 0, "animal")
    scene.page.goto("/labels")
    expect(thumbnail := scene.page.locator(f'img[src*="{scene.key(0)}"]')).to_have_count(1)
    scene.label(ana, 0, "person")
    expect(thumbnail).to_have_count(0)


def test_a_person_that_was_sent_is_covered_until_uncovered_or_corrected(scene, ana):
    url, shown = f"/media/{scene.key(0)}/preview", scene.page.locator(PICTURE)
    scene.ask(1, detected="person")
    expect(shown).to_have_js_property("naturalWidth", 800)
    assert ana.get(url).status == 307
    scene.page.get_by_role("button", name="Uncover").click()
    expect(shown).to_have_js_property("naturalWidth", 64)
    scene.label(ana, 0, "animal")
    assert ana.get(url).status == 200
