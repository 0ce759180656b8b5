"""Only what a person meant is saved. The tests share one hub, and each has a station of its own."""

import hashlib
import itertools
import re
import threading

import pytest
from playwright.sync_api import expect

from testkit.support import Mosquitto, wait_for
from tests.hub.rig import (
    PASSWORD,
    RunningHub,
    ScriptedStation,
    frame_id,
    jpeg,
    preview,
    question,
    record,
    records,
)
from tests.station.rig import Rig
from wildsift.hub.access.accounts import set_user
from wildsift.hub.db.records import read_records
from wildsift.mqtt.messages import Chunk, Media
from wildsift.station.uplink.connection import Uplink

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
SOUND = {"medium": "sound", "light": None, "start_s": 0}
_names = (f"s{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    broker = Mosquitto(folder := tmp_path_factory.mktemp("shared")).start()
    hub = RunningHub(folder / "hub", broker.url).start()
    set_user(hub.state, "ana", PASSWORD)
    yield hub
    hub.stop()
    broker.stop()


@pytest.fixture(scope="module")
def ana(hub):
    return hub.client("ana")


@pytest.fixture(scope="module")
def pages(hub, browser):
    """A desktop and a phone, each with its own login."""
    pages = [hub.open(browser, "/labels", **options) for options in ({}, PHONE)]
    yield pages
    for page in pages:
        page.context.close()


class Scene:
    """A station, and a page on its questions."""

    def __init__(self, hub, page):
        self.hub, self.page, self.keys = hub, page, page.keyboard
        self.station = ScriptedStation(hub.settings.broker.url, next(_names)).greet()
        self.queue = f"/?station={self.station.name}"

    def key(self, number):
        return f"{self.station.name}/{frame_id(number)}"

    def ask(self, count, *more, **facts):
        asked = [question(n, value=1 - n / 99, **facts) for n in range(count)]
        self.station.send(*asked, *map(preview, range(count)), *more)
        self.page.goto(self.queue)
        self.shows(0)

    def open(self, number):
        self.page.goto(f"/frames/{self.key(number)}")
        self.shows(number)

    def shows(self, number):
        expect(self.page.locator("#viewer")).to_have_attribute("data-key", self.key(number))

    def label(self, client, number, label, *species):
        return client.post(f"/api/frames/{self.key(number)}/label", label=label, species=species)

    def has(self, *labels):
        """Waits until these are the labels of the first frames, and no other has one."""

        def held():
            rows = read_records(self.hub.state, self.station.name)
            return [(row.label, *row.species) for row in rows if row.label]

        wait_for(lambda: held() == list(labels), 10)


@pytest.fixture
def scene(hub, pages):
    scene = Scene(hub, pages[0])
    yield scene
    pages[0].context.set_offline(False)
    scene.station.link.stop()
    assert [page.errors for page in pages] == [[], []]


def test_a_clip_is_asked_with_more_of_its_frames(scene):
    facts = {"file": "a.MP4", "comparison": frame_id(0), "parts": ["preview", "comparison"]}
    scene.ask(1, preview(0, "comparison"), **facts)
    page = scene.page
    expect(page.get_by_role("heading", name="What is in this")).to_have_text(
        "What is in this clip?"
    )
    page.get_by_alt_text("More frames of the clip").click()
    expect(page.locator("#badge")).to_have_text("More of this clip")


def test_a_double_tap_answers_once(scene, pages):
    scene.page = pages[1]
    scene.ask(3)
    box = scene.page.get_by_role("button", name="Empty").bounding_box()
    for _ in range(2):
        scene.page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
    expect(scene.page.get_by_text("Too quick")).to_be_visible()
    scene.shows(1)
    scene.has(("empty",))

    scene.page.get_by_role("button", name="Animal").tap()
    scene.has(("empty",), ("animal",))
    box = scene.page.get_by_role("button", name="Undo").bounding_box()
    for _ in range(2):
        scene.page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
    scene.shows(1)
    scene.has(("empty",))
    scene.open(0)
    expect(scene.page.locator("#stage img")).to_be_in_viewport(ratio=0.9)
    assert scene.page.locator("#stage img").bounding_box()["width"] > 300


def test_a_typed_word_goes_to_the_species_field_and_never_answers(scene):
    scene.ask(5)
    names = ["puma", "zebra", "eel", "lynx", "deer"]
    for number, name in enumerate(names):
        scene.shows(number)
        scene.keys.type(name, delay=40)
        expect(scene.page.locator("#species")).to_have_value(name)
        scene.shows(number)
        expect(scene.page.locator(".tools [aria-pressed=true]")).to_have_count(0)
        scene.keys.press("Enter")
    scene.has(*(("animal", name) for name in names))
    wait_for(lambda: len(scene.station.heard("label")) >= len(names))
    assert {answer.label for answer in scene.station.heard("label")} == {"animal"}
    assert scene.station.heard("fetch") == []


def test_a_second_bird_is_named_for_the_same_clip_and_exactly_as_typed(scene):
    clips = [Media(frame_id(n), "clip", b"OggS") for n in range(2)]
    scene.ask(2, *clips, **SOUND, suggestions={"Troglodytes pacificus": "Pacific Wren"})
    scene.keys.type("swren\nhen harrier\n\n")
    scene.shows(1)
    scene.has(("animal", "wren", "hen harrier"))


def test_names_are_taken_as_typed_split_when_pasted_and_offered_at_once(scene, ana):
    scene.station.send(records(record(9)))
    scene.ask(4)
    scene.label(ana, 9, "animal", "fox squirrel", "skunk", "swallow")
    scene.keys.type("fox")
    expect(scene.page.get_by_role("option", name="fox squirrel")).to_be_visible()
    scene.keys.press("Enter")
    scene.shows(1)
    scene.keys.press("s")
    scene.page.context.grant_permissions(["clipboard-write"])
    scene.page.evaluate("text => navigator.clipboard.writeText(text)", "elk, bobcat\nmink\n")
    scene.keys.press("Control+v")
    scene.keys.press("Enter")
    scene.shows(2)
    scene.keys.type("skunk\n")
    scene.shows(3)
    scene.keys.press("s")
    scene.keys.type("wallaby\n")
    named = ["fox", "elk,bobcat,mink", "skunk", "wallaby", "fox squirrel,skunk,swallow"]
    scene.has(*(("animal", *names.split(",")) for names in named))


def test_a_name_typed_after_an_undo_takes_the_place_of_the_mistake(scene):
    scene.ask(2)
    scene.keys.type("martn\n")
    scene.shows(1)
    scene.keys.press("z")
    scene.shows(0)
    expect(scene.page.get_by_role("button", name="martn", pressed=False)).to_be_visible()
    scene.keys.type("marten\n")
    scene.has(("animal", "marten"))


def test_two_tabs_get_other_frames_and_a_changed_label_is_queried(scene, ana):
    scene.ask(6)
    second = scene.page.context.new_page()
    second.goto(scene.queue)
    expect(second.locator("#viewer")).to_have_attribute("data-key", scene.key(4))
    second.close()

    for number, choice in enumerate(["Keep that", "Replace it"]):
        scene.shows(number)
        scene.label(ana, number, "vehicle")
        scene.keys.press("e")
        expect(scene.page.get_by_role("dialog")).to_contain_text("was labelled Vehicle by ana")
        scene.page.get_by_role("button", name=choice).click()
        expect(scene.page.locator("dialog")).to_have_count(0)  # Closing it starts the wait anew.
    scene.has(("vehicle",), ("empty",))


def test_an_undo_that_failed_is_tried_again_and_takes_no_other_label(scene):
    scene.ask(3)
    scene.keys.press("a")
    scene.shows(1)
    scene.keys.press("v")
    scene.has(("animal",), ("vehicle",))
    scene.page.context.set_offline(True)
    scene.keys.press("z")
    expect(scene.page.locator("#last")).to_contain_text("Not undone")
    expect(scene.page.get_by_text("The hub is not answering")).to_be_visible()
    scene.page.context.set_offline(False)
    expect(scene.page.get_by_text("The hub is not answering")).to_be_hidden()

    # This time the hub does it, and only its reply is lost.
    scene.page.route("**/undo", lambda route: (route.fetch(), route.abort()), times=1)
    with scene.page.expect_event("requestfailed", lambda request: request.url.endswith("undo")):
        scene.keys.press("z")
    scene.has(("animal",))
    scene.keys.press("z")
    scene.shows(1)
    scene.has(("animal",))


def test_a_page_left_open_changes_only_the_controls_that_were_touched(scene, ana):
    page, path = scene.page, f"/stations/{scene.station.name}"
    page.goto(f"{path}?camera=ridge")
    ana.submit(f"{path}/controls", paused="on", megabytes_per_day=2)
    page.get_by_label("Questions a day").fill("7")
    page.get_by_role("button", name="Send to the station").click()
    sent = wait_for(lambda: [c for c in scene.station.heard("controls") if c.questions_per_day])
    assert (sent[0].discarding_paused, sent[0].megabytes_per_day) == (True, 2)
    expect(page).to_have_url(re.compile("camera=ridge#controls"))

    page.get_by_label("Pause discarding").uncheck()
    page.get_by_role("button", name="Send to the station").click()
    wait_for(lambda: not scene.station.heard("controls")[-1].discarding_paused)


def test_a_metered_stations_pages_say_what_its_budget_holds_back(hub, pages, tmp_path, embedder):
    rig, phone = Rig(tmp_path, embedder, megabytes_per_day=5), pages[1]
    uplink = Uplink(hub.settings.broker, rig.store, threading.Event())
    uplink.link.start()

    def reads(path, words):
        def found():
            uplink.receive(rig.station)
            rig.work(1)
            uplink.tell_health(rig.station)
            uplink.send(rig.station)
            phone.goto(path)
            return re.search(words, phone.locator("main").inner_text(), re.DOTALL)

        return wait_for(found)

    try:
        reads("/stations/rig", "Last frame.none yet")
        rig.station.budget.charge(4e6)
        count = len(rig.put_burst(0, animal=True))
        rig.catch_up()
        note = f"Still to arrive from rig: {count} new or changed records"
        reads("/stations/rig", f"wait for tomorrow.*{note}.*Last frame.(just now|1 minute)")
        reads("/export", note)

        phone.goto("/stations/rig")
        phone.get_by_label("Megabytes a day").fill("50")
        phone.get_by_role("button", name="Send to the station").tap()
        expect(phone).to_have_url(re.compile("#controls"))
        reads("/stations/rig", "^(?!.*Still to arrive).*of 50 MB")
        assert len(list(read_records(hub.state, "rig"))) == count
    finally:
        uplink.stop()
        rig.store.close()


def test_a_label_that_is_asked_about_again_keeps_its_species(scene, ana):
    scene.station.send(records(record(0)))
    scene.label(ana, 0, "animal", "badger")
    scene.ask(1, recheck=wait_for(lambda: scene.station.heard("label"))[0].revision)
    assert re.search(r"badger</b><small>ana, just now. Asked again", ana.get("/labels").text)
    scene.keys.press("a")
    expect(scene.page.locator("#last")).to_contain_text("You said badger")
    scene.has(("animal", "badger"))


def test_a_frames_page_shows_its_label_and_asks_whether_a_name_corrects_it(scene, ana):
    scene.station.send(records(record(0)), question(1, burst=0), preview(0), preview(1))
    scene.label(ana, 0, "animal", "bobact")
    scene.open(0)
    expect(scene.page.locator("#verdict")).to_contain_text("Labelled bobact by ana")
    scene.keys.type("bobcat\n")
    scene.page.get_by_role("button", name="replace it").click()
    scene.has(("animal", "bobcat"))
    expect(scene.page.get_by_role("button", name="bobact", pressed=False)).to_be_visible()
    scene.shows(0)
    scene.keys.type("coyote\n")
    scene.page.get_by_role("button", name="both are there").click()
    scene.has(("animal", "bobcat", "coyote"))


def test_one_key_confirms_a_detection(scene):
    scene.station.send(records(record(0, **SOUND, detections={"Buteo buteo": 0.9})))
    scene.open(0)
    scene.keys.press("Enter")
    scene.has(("animal", "Buteo buteo"))
    expect(scene.page.locator("#verdict")).to_contain_text("Labelled")
    scene.keys.type("Milvus milvus\n\n")
    scene.page.get_by_role("button", name="replace it").click()
    scene.has(("animal", "Milvus milvus"))
    scene.page.goto(f"/stations/{scene.station.name}")
    assert not re.search("(?i)discard|camera|frame", scene.page.locator("main").inner_text())


def test_after_a_login_has_ended_nothing_is_dropped_in_silence(scene):
    page, context = scene.page, scene.page.context
    scene.ask(1)
    cookies = context.cookies()
    context.clear_cookies()
    scene.keys.press("v")
    expect(page.locator("#last")).to_contain_text("Not saved. Your login has ended.")
    expect(page.get_by_role("link", name="Log in again")).to_be_visible()
    context.add_cookies(cookies)
    scene.shows(0)
    scene.keys.press("v")
    scene.has(("vehicle",))

    page.goto(path := f"/stations/{scene.station.name}")
    context.clear_cookies()
    page.get_by_role("button", name="Send to the station").click()
    expect(page.get_by_role("alert")).to_contain_text("that was not done")
    page.get_by_label("Name").fill("tester")
    page.get_by_label("Password").fill(PASSWORD)
    scene.keys.press("Enter")
    expect(page).to_have_url(path)


def test_zoom_pans_by_keyboard_and_outlasts_the_originals_arrival(scene):
    original = jpeg(1)
    frame = hashlib.sha256(original).hexdigest()
    scene.station.send(question(0, frame=frame), Media(frame, "preview", jpeg(2)))
    scene.page.goto(scene.queue)
    scene.page.wait_for_selector("#viewer[data-key]")
    picture = scene.page.locator("#stage img")
    for key in ("d", "+"):
        scene.keys.press(key)
    before = picture.bounding_box()
    scene.keys.press("ArrowRight")
    assert picture.bounding_box()["x"] < before["x"]
    panned = scene.page.locator("#picture").get_attribute("style")

    scene.keys.press("o")
    wait_for(lambda: scene.station.heard("fetch"))
    scene.station.send(Chunk(frame, 0, len(original), original))
    expect(picture).to_have_attribute("src", re.compile("original$"))
    assert scene.page.locator("#picture").get_attribute("style") == panned
    expect(picture).to_have_css("filter", re.compile(r"brightness\(0.7\)"))


def test_undoing_person_brings_back_the_close_up_and_the_comparison(scene):
    scene.station.send(records(record(9)))
    parts = [preview(0, "crop"), preview(0, "comparison")]
    scene.ask(1, *parts, parts=["preview", "crop", "comparison"], comparison=frame_id(9))
    scene.keys.press("p")
    scene.has(("person",))
    scene.keys.press("z")
    (fetch,) = wait_for(lambda: scene.station.heard("fetch"))
    assert set(fetch.frames) == {frame_id(0), frame_id(9)}
    scene.station.send(preview(0), preview(0, "crop"), preview(9))
    scene.open(0)
    expect(scene.page.locator("#crop img")).to_be_visible()
    scene.keys.press("c")
    expect(scene.page.get_by_text("Usual scene")).to_be_visible()


def test_links_back_keep_the_camera_the_filter_and_the_page(scene):
    scene.station.send(records(*map(record, range(50))))
    page, frames = scene.page, f"/stations/{scene.station.name}/frames?camera=ridge&group=kept"
    page.goto(path := f"{frames}&light=color&page=2")
    page.locator(".tile").first.click()
    page.get_by_role("link", name="Back to the list").click()
    expect(page).to_have_url(path)
    for query, words in {"&page=3": "past the end", "&light=gray": "No gray frames"}.items():
        page.goto(frames + query)
        expect(page.locator(".blank")).to_contain_text(words)
