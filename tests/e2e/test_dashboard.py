"""A person in Chromium, the hub, Mosquitto, and a real station with the real models."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from testkit.birdnet import birdnet_file
from testkit.frames import burst, sha
from testkit.support import wait_for
from tests.hub.rig import on_disk
from wildsift.hub.db.records import read_records as hub_records
from wildsift.station.db.records import read_records

PHONE = {"viewport": {"width": 390, "height": 664}, "is_mobile": True, "has_touch": True}
SLOW = 60_000  # Milliseconds that a station may take on a busy machine.


@pytest.fixture
def start_station(tmp_path, mosquitto, launch):
    def start(folder, **settings):
        config = tmp_path / "station.toml"
        config.write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))
        state = tmp_path / "station"
        where = ["--name", "north", "--state", state, "--broker", mosquitto.url]
        launch("station", folder, "--config", config, *where)
        return state

    return start


def small_camera(root):
    camera = root / "camera"
    camera.mkdir()
    for number in range(4):
        for index, frame in enumerate(burst(number, animal=number % 2 == 0)):
            (camera / f"{number}-{index}.jpg").write_bytes(frame.data)
    return camera


def on_screen(page, other_than=None):
    viewer = page.locator(f"#viewer[data-key]:not([data-key='north/{other_than}'])")
    return viewer.get_attribute("data-key", timeout=SLOW).removeprefix("north/")


def recorded(state, frame):
    return next(record for record in read_records(state) if record.frame == frame)


def test_labelling_undo_an_original_and_a_restore(
    tmp_path, model_file, hub, browser, start_station
):
    camera = tmp_path / "camera"
    camera.mkdir()
    files, taught = {}, ["file,label"]
    for number in range(44):
        night = number >= 40  # The day's model is taught enough to discard; the night's must ask.
        for index, frame in enumerate(burst(number, number % 2 == 0, night)[:2]):
            files[sha(frame.data)] = path = camera / f"{number:02}-{index}.jpg"
            path.write_bytes(frame.data)
            if number < 32 and index == 0:
                taught.append(f"{path.name},{frame.label}")
    originals = {frame: path.read_bytes() for frame, path in files.items()}
    (tmp_path / "labels.csv").write_text("\n".join(taught))
    state = start_station(camera, labels=str(tmp_path / "labels.csv"), burst_seconds=2)
    wait_for(lambda: len(list(hub_records(hub.state))) == len(files), 240)

    page = hub.open(browser)
    frame = on_screen(page)
    # The labels below are untrue, and on an audited day frame they would rightly end discarding.
    while int(files[frame].name[:2]) < 40:
        page.keyboard.press("l")
        frame = on_screen(page, other_than=frame)
    page.keyboard.press("o")
    expect(page.locator("#stage img")).to_have_attribute(
        "src", f"/media/north/{frame}/original", timeout=SLOW
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Save").click()
    assert download.value.path().read_bytes() == originals[frame]

    page.keyboard.press("v")
    expect(page.locator("#last")).to_contain_text("You said Vehicle")
    wait_for(lambda: recorded(state, frame).label == "vehicle")
    assert recorded(state, frame).labelled_by == "tester"
    page.keyboard.press("z")
    wait_for(lambda: recorded(state, frame).label != "vehicle")
    assert on_screen(page) == frame
    assert page.errors == []
    page.context.close()

    phone = hub.open(browser, f"/frames/north/{frame}", **PHONE)
    on_screen(phone)
    assert on_disk(hub.state, originals[frame])
    phone.get_by_role("button", name="Person").tap()
    expect(phone.get_by_text("The hub keeps no picture")).to_be_visible()
    wait_for(lambda: not on_disk(hub.state, originals[frame]))
    wait_for(lambda: recorded(state, frame).label == "person")

    phone.goto("/stations/north")
    phone.get_by_role("link", name="Quarantined").tap()
    phone.locator(".tile img").first.tap(timeout=SLOW)
    aside = on_screen(phone)
    assert not files[aside].exists()
    phone.get_by_role("button", name="Restore this burst").tap()
    expect(phone.locator("#verdict")).to_contain_text("Applied by the station", timeout=SLOW)
    expect(phone.locator("#verdict")).to_contain_text("Kept.", timeout=SLOW)
    assert files[aside].read_bytes() == originals[aside]
    for line in ("Frames moved to quarantine: ", "Frames brought back: "):  # Logged when at rest.
        wait_for(lambda line=line: any(line in log.read_text() for log in tmp_path.glob("*.log")))

    phone.goto("/stations/north")
    phone.get_by_label("Pause discarding").check()
    phone.get_by_role("button", name="Send to the station").tap()
    expect(phone.locator("#delivery")).to_contain_text("Applied by the station", timeout=SLOW)
    assert phone.errors == []
    phone.context.close()


def test_labelling_on_a_phone_needs_no_scrolling(tmp_path, model_file, hub, browser, start_station):
    state = start_station(small_camera(tmp_path), burst_seconds=2)

    phone = hub.open(browser, **PHONE)
    frame = on_screen(phone)
    expect(phone.locator("#stage img")).to_be_in_viewport(ratio=1)
    for button in phone.locator("#viewer button:visible, .last button:visible").all():
        expect(button).to_be_in_viewport(ratio=1)
        assert button.bounding_box()["height"] >= 44
    phone.get_by_role("button", name="Animal").tap()
    wait_for(lambda: recorded(state, frame).label == "animal")
    phone.context.close()


def test_a_recording_is_heard_and_its_answer_changes_the_model(
    tmp_path, data, hub, browser, start_station
):
    recorder = tmp_path / "recorder"
    recorder.mkdir()
    for minute, clip in enumerate(sorted((data / "birds/audio").iterdir())[:8]):
        shutil.copy(clip, recorder / f"20260501_06{minute:02}00{clip.suffix}")
    state = start_station(recorder, sound_model=str(birdnet_file()))

    page = hub.open(browser)
    frame = on_screen(page)
    expect(page.get_by_alt_text("Spectrogram")).to_be_visible()
    page.keyboard.press("Space")
    page.wait_for_function("() => parseFloat(document.querySelector('.cursor').style.left) > 0")

    # One by its key, one by completion on its scientific name, and one that no model knows.
    first, second = page.locator("#choices small").all_inner_texts()[:2]
    page.keyboard.press("1")
    held = []
    page.route("**/api/species/sound", lambda route: held.append(route))
    page.keyboard.press("s")
    page.keyboard.type(second[:-1])
    page.keyboard.press("ArrowDown")
    # The list of names comes late, as on a slow link, and must not undo that choice.
    page.locator("#match-0").evaluate("option => (option.dataset.old = true)")
    wait_for(lambda: page.wait_for_timeout(10) or held)[0].continue_()
    expect(page.locator("#match-0[data-old]")).to_have_count(0)
    expect(page.locator("#match-0")).to_have_attribute("aria-selected", "true")
    page.keyboard.press("Enter")
    page.keyboard.type("Garden gate\n")
    assert "Garden gate" not in recorded(state, frame).detections
    page.keyboard.press("Enter")
    wait_for(lambda: set(recorded(state, frame).species) == {first, second, "Garden gate"})
    wait_for(lambda: "Garden gate" in recorded(state, frame).detections)

    voice = on_screen(page, other_than=frame)
    clip = hub.client().get(f"/media/north/{voice}/clip")
    assert clip.headers["Content-Type"] == "audio/ogg"
    assert on_disk(hub.state, clip.body)
    page.keyboard.press("h")
    wait_for(lambda: not on_disk(hub.state, clip.body))
    quiet = on_screen(page, other_than=voice)
    expect(page.locator("#badge")).to_be_hidden()
    page.keyboard.press("n")
    wait_for(lambda: recorded(state, quiet).label == "empty")

    page.goto("/stations/north")
    expect(page.get_by_role("row", name="Garden gate")).to_be_visible()
    assert page.errors == []
    page.context.close()


def test_a_hub_that_lost_its_database_catches_up_and_still_overrules(
    tmp_path, model_file, hub, start_station
):
    state = start_station(small_camera(tmp_path), burst_seconds=2)
    client = hub.client()
    wait_for(lambda: client.post("/api/next").json["waiting"] > 1)
    key = client.post("/api/next").json["cards"][0]["key"]
    frame = key.removeprefix("north/")
    client.post(f"/api/frames/{key}/label", label="animal")
    wait_for(lambda: recorded(state, frame).label == "animal")

    hub.stop()
    for path in hub.state.glob("hub.db*"):
        path.unlink()
    client = hub.start().client()

    def labels(records):
        return {record.frame: record.label for record in records}

    wait_for(lambda: labels(hub_records(hub.state)) == labels(read_records(state)))
    wait_for(lambda: client.post("/api/next").json["cards"])
    client.post(f"/api/frames/{key}/label", label="empty")
    wait_for(lambda: recorded(state, frame).label == "empty")
