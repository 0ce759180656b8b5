"""The dashboard in Chromium, with a scripted station."""

import zipfile

import pytest
from playwright.sync_api import expect

from testkit.support import wait_for
from tests.hub.rig import PASSWORD, frame_id, preview, question, record, records
from wildsift.mqtt.messages import CameraHealth, ModelReport, new_id


@pytest.fixture
def open_page(hub, browser):
    pages = []

    def open_page(path="/", **options):
        pages.append(hub.open(browser, path, **options))
        return pages[-1]

    yield open_page
    for page in pages:
        page.context.close()
        assert page.errors == []


def shows(page, number):
    expect(page.locator("#viewer")).to_have_attribute("data-key", f"north/{frame_id(number)}")


def labels(station):
    """What the station holds: the highest revision for each frame."""
    answers = sorted(station.heard("label"), key=lambda answer: answer.revision)
    return {answer.frame: (answer.label, *answer.species) for answer in answers}


def test_keys_species_undo_and_later(station, open_page):
    page = open_page()
    expect(page.get_by_text("Nothing to label")).to_be_visible()
    station.send(*(m for n in range(6) for m in (question(n, value=1 - n / 9), preview(n))))
    page.wait_for_selector("#viewer[data-key]")
    page.reload()

    shows(page, 0)
    page.keyboard.press("s")
    page.keyboard.type("Pine marten\n")
    shows(page, 1)
    page.keyboard.press("s")
    page.keyboard.type("mar")
    expect(page.get_by_role("option").first).to_have_text("Pine marten")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    shows(page, 2)
    page.keyboard.press("p")
    shows(page, 3)
    page.keyboard.press("z")
    shows(page, 2)
    expect(page.locator("#stage img")).to_be_visible()
    page.keyboard.press("v")
    shows(page, 3)
    page.keyboard.press("l")
    shows(page, 4)
    page.keyboard.down("e")
    shows(page, 5)
    page.keyboard.down("e")  # Still held down.
    page.keyboard.up("e")
    page.keyboard.press("U")
    shows(page, 3)
    page.keyboard.press("a")
    expect(page.get_by_text("Nothing to label")).to_be_visible()

    marten = ("animal", "Pine marten")
    given = [marten, marten, ("vehicle",), ("animal",), ("empty",), ("unsure",)]
    wait_for(lambda: labels(station) == {frame_id(n): label for n, label in enumerate(given)}, 10)


def test_the_next_picture_is_ready_and_an_unsaved_answer_comes_up_again(station, open_page):
    station.ask(0, value=0.9)
    station.ask(1, value=0.1)
    page = open_page()
    shows(page, 0)
    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    page.keyboard.press("a")
    shows(page, 1)
    expect(page.locator("#stage img")).to_be_visible()
    expect(page.locator("#last")).to_contain_text("Not saved")

    page.context.set_offline(False)
    page.keyboard.press("e")
    shows(page, 0)
    page.keyboard.press("a")
    wait_for(lambda: labels(station) == {frame_id(0): ("animal",), frame_id(1): ("empty",)}, 10)


def test_looking_closer(station, open_page):
    parts = ["preview", "crop", "comparison"]
    asked = question(1, parts=parts, focus=(0.5, 0.5, 0.2, 0.2), comparison=frame_id(2))
    station.send(records(record(2)), asked, *(preview(1, part) for part in parts))
    page = open_page()
    shows(page, 1)
    picture = page.locator("#stage img")

    page.keyboard.press("c")
    expect(picture).to_have_attribute("src", f"/media/north/{frame_id(1)}/comparison")
    expect(page.get_by_text("Usual scene: not the frame to label")).to_be_visible()
    page.keyboard.press("c")
    expect(picture).to_have_attribute("src", f"/media/north/{frame_id(1)}/preview")
    width = picture.bounding_box()["width"]
    page.keyboard.press("+")
    assert picture.bounding_box()["width"] > 2 * width
    page.keyboard.press("b")
    expect(picture).to_have_css("filter", "brightness(1.8)")
    page.locator("#crop img").click()
    expect(picture).to_have_attribute("src", f"/media/north/{frame_id(1)}/crop")


def test_login_then_correcting_a_label_from_the_history(hub, station, client, open_page):
    station.ask(1)
    client.post(f"/api/frames/north/{frame_id(1)}/label", label="empty")
    page = open_page()
    page.get_by_label("Account of tester").click()
    page.get_by_role("button", name="Log out").click()
    page.goto("/labels")
    page.get_by_label("Name").fill("tester")
    page.get_by_label("Password").fill("not the password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")

    page.get_by_role("link", name="Empty").click()
    shows(page, 1)
    page.keyboard.press("a")
    wait_for(lambda: labels(station) == {frame_id(1): ("animal",)}, 10)
    station.acknowledge(station.heard("label")[-1])
    expect(page.locator(".lines li").first).to_contain_text("Applied by the station")
    page.get_by_role("button", name="Withdraw").click()
    wait_for(lambda: labels(station) == {frame_id(1): (None,)}, 10)


def test_text_stays_text_and_fits_a_phone_on_every_page(station, client, open_page):
    text = '<i class="markup">{{ 7 * 7 }}\'&/?#' + "w" * 60
    station.greet(cameras=[CameraHealth(name=text, silent_s=1e6)], alerts=[text], version=text)
    station.send(
        records(record(2, camera=text, file=text, reason=text, p_animal=0.9)),
        ModelReport(id=new_id(), camera=text, light="color", summary=text),
    )
    station.ask(1, camera=text, file=text)
    client.post(f"/api/frames/north/{frame_id(2)}/label", label="animal", species=[text])
    page = open_page(viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True)

    def check():
        expect(page.locator("main")).to_contain_text(text)
        assert page.locator(".markup").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
        expect(page.locator("#pages a").last).to_be_in_viewport(ratio=0.99)

    for path in ("/", "/stations", "/labels", f"/frames/north/{frame_id(2)}", "/stations/north"):
        page.goto(path)
        check()
    page.get_by_role("link", name="Animals").tap()
    page.wait_for_selector(".tile")
    check()


def test_downloading_an_export(station, open_page):
    station.send(records(record(1)))
    page = open_page("/export")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename.endswith(".csv")
    assert "IMG_0001.JPG" in download.value.path().read_text()

    page.get_by_label("Camtrap DP").check()
    page.get_by_label("Title").fill("Ridge survey")
    page.get_by_role("button", name="Download").click()
    expect(page.locator("#notes")).to_contain_text("latitude")


def test_camtrap_dp_takes_the_cameras_facts_from_a_table(station, open_page, tmp_path):
    station.send(records(record(1, p_animal=0.9)))
    page = open_page("/export")
    page.get_by_label("Camtrap DP").check()
    page.get_by_label("Title").fill("Lynx")
    page.get_by_label("Contact").fill("Field office")
    page.get_by_label("Sampling design").select_option("targeted")
    page.get_by_label("Capture method").select_option("timeLapse")

    def download(latitude, encoding):
        (table := tmp_path / "cameras.csv").write_text(
            "camera;place;lat;lon;start;end;time zone\r\n"
            f"north/ridge;Crête;{latitude};8,1;1.4.2026;30.6.2026;Europe/Berlin\r\n",
            encoding,
        )
        page.get_by_label("Deployments table").set_input_files(table)
        page.get_by_role("button", name="Download").click()

    download("47,9", "cp1252")
    expect(page.locator("#notes")).to_contain_text("cameras.csv is not UTF-8")
    download("479", "utf-8")
    expect(page.locator("#notes")).to_contain_text("The deployments table row 2: latitude")
    with page.expect_download() as saved:
        download("47,9", "utf-8-sig")
    with zipfile.ZipFile(saved.value.path()) as package:
        assert "Crête,47.9,8.1" in package.read("deployments.csv").decode()
        assert "2026-05-01T06:00:01+02:00" in package.read("media.csv").decode()
