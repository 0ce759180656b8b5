"""The dashboard is closed by default."""

import re
import ssl
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest

from testkit.dashboard import Dashboard
from testkit.support import ROOT, free_port, wait_for, wildsift
from tests.hub.rig import PASSWORD, RunningHub, frame_id
from wildsift.core.errors import WildsiftError
from wildsift.hub.access import accounts, certificates
from wildsift.hub.server import run_hub
from wildsift.hub.settings import HubSettings
from wildsift.hub.web import browsing, downloads, labelling, stations
from wildsift.system.settings import load_settings


def test_every_route_needs_a_login(hub, station):
    station.ask(1)
    names = {"station": "north", "name": "north", "frame": frame_id(1), "part": "preview"}
    stranger = Dashboard(hub.port)
    routes = [
        r for module in (browsing, downloads, labelling, stations) for r in module.router.routes
    ]
    assert len(routes) > 15
    for route in routes:
        path = route.path.format(medium="sound", **names)
        reply = stranger.get(path) if "GET" in route.methods else stranger.post(path)
        assert reply.status == 401 or reply.headers["Location"].startswith("/login"), path


def test_login_logout_and_a_new_password(hub):
    first, second = Dashboard(hub.port), hub.client()
    assert first.log_in("tester", "not the password").status == 401
    assert first.log_in("nobody", PASSWORD).status == 401
    cookie = first.log_in(" Tester", PASSWORD).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert first.get("/").status == 200

    first.submit("/logout")
    assert (first.get("/").status, second.get("/").status) == (303, 200)
    done = wildsift("hub", "user", "tester", "--state", hub.state, input="another long one\n")
    assert done.returncode == 0, done.stderr
    assert second.get("/").status == 303
    assert second.log_in("tester", "another long one").status == 303
    assert "another long one" not in (hub.state / "users.json").read_text()

    assert wildsift("hub", "--state", hub.state, "user", "tester", "--remove").returncode == 0
    assert second.get("/").status == 303


@pytest.mark.parametrize(
    "page", ["/?station=north", "/stations/north/frames?camera=For%C3%AAt+%26+ford&group=animals"]
)
def test_a_link_to_a_page_survives_the_login(hub, page):
    stranger = Dashboard(hub.port)
    (then,) = parse_qs(urlsplit(stranger.get(page).headers["Location"]).query)["then"]
    onward = stranger.submit("/login", name="tester", password=PASSWORD, then=then)
    assert onward.headers["Location"] == page


def test_attempts_are_limited_for_a_while(tmp_path):
    accounts.set_user(tmp_path, "tester", PASSWORD)
    authenticator = accounts.Authenticator(tmp_path)
    for _ in range(5):
        assert authenticator.check("tester", "wrong", "here", 0) is None
    with pytest.raises(accounts.LockedOutError):
        authenticator.check("TESTER", PASSWORD, "here", 1)
    assert authenticator.check("tester", PASSWORD, "there", 1) == "tester"
    assert authenticator.check("tester", PASSWORD, "here", accounts.LOCKOUT_S + 1) == "tester"

    for _ in range(5):
        authenticator.check("tester", "wrong", "here", 1000)
    accounts.set_user(tmp_path, "tester", "a new password")
    assert authenticator.check("tester", "a new password", "here", 1001) == "tester"


def test_requests_from_other_sites_and_oversized_ones_are_refused(hub, client):
    own = dict(client.headers)
    assert client.post("/api/next").status == 200
    assert client.post("/api/next", held=["x" * 70_000]).status == 413
    for origin in ("http://127.0.0.1:1", "null", ""):
        client.headers = own | {"Origin": origin}
        assert client.post("/api/next").status == 403
        assert client.log_in("tester", PASSWORD).status == 403
    client.headers = own | {"Host": "elsewhere.example"}
    assert client.get("/").status == 400

    client.headers = own
    onward = client.submit("/login", name="tester", password=PASSWORD, then="//elsewhere.example")
    assert onward.headers["Location"] == "/"


def test_pictures_are_served_as_pictures_and_never_cached(station, client):
    station.ask(1)
    headers = client.get(f"/media/north/{frame_id(1)}/preview").headers
    assert headers["Content-Type"] == "image/jpeg"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Cache-Control"] == "no-store"
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")


def test_the_printed_link_works_once(tmp_path, mosquitto, capsys):
    settings = HubSettings(state=tmp_path, port=0, broker={"url": mosquitto.url})
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(run_hub, settings, stop, one_time_link=True)
        try:
            link = wait_for(lambda: re.search(r":(\d+)(/login\S+)", capsys.readouterr().out))
            visitor = Dashboard(int(link[1]))
            assert visitor.get("/login?key=%C3%A9").status == 403
            cookie = visitor.get(link[2]).headers["Set-Cookie"]
            assert visitor.get(link[2]).status == 403
            visitor.headers["Cookie"] = cookie.split(";")[0]
            assert visitor.get("/").status == 200
        finally:
            stop.set()
    done.result()


def test_https_with_a_certificate_of_ones_own(tmp_path, mosquitto):
    authority, key = certificates.new_key(), certificates.new_key()
    (tmp_path / "key").write_bytes(key)
    (tmp_path / "crt").write_bytes(certificates.server_certificate(key, authority, ["127.0.0.1"]))
    trust = ssl.create_default_context(
        cadata=certificates.authority_certificate(authority).decode()
    )
    trust.verify_flags |= ssl.VERIFY_X509_STRICT  # As from Python 3.13 on.
    files = {"tls_certificate": tmp_path / "crt", "tls_key": tmp_path / "key"}
    hub = RunningHub(tmp_path / "hub", mosquitto.url, **files).start()
    try:
        page = urllib.request.urlopen(f"https://127.0.0.1:{hub.port}/", context=trust)
        assert b"Password" in page.read()
    finally:
        hub.stop()


def test_leaving_loopback_takes_tls_or_an_explicit_setting():
    with pytest.raises(WildsiftError, match="unencrypted"):
        load_settings(HubSettings, None, {"host": "0.0.0.0"})
    assert load_settings(HubSettings, None, {"host": "0.0.0.0", "allow_plain": True}).allow_plain


def test_a_second_hub_is_refused_in_one_line(hub, tmp_path):
    broker = ["--broker", hub.settings.broker.url]
    same_state = wildsift("hub", "--state", hub.state, "--port", free_port(), *broker)
    same_port = wildsift("hub", "--state", tmp_path / "other", "--port", hub.port, *broker)
    assert re.fullmatch(r"wildsift: A hub already runs .*\n", same_state.stderr)
    assert re.fullmatch(r"wildsift: Cannot listen .* --port\.\n", same_port.stderr)


def test_the_example_config_names_every_setting(tmp_path):
    example = ROOT / "config/hub.toml"
    assert load_settings(HubSettings, example, {}).model_fields_set == set()
    config = tmp_path / "hub.toml"
    config.write_text(re.sub(r"(?m)^# (\w+ = |\[)", r"\1", example.read_text()))
    settings = load_settings(HubSettings, config, {})
    for section in (settings, settings.broker, settings.alerts, settings.storage):
        assert section.model_fields_set == set(type(section).model_fields)


def test_behind_a_proxy_the_public_name_is_accepted_and_the_cookie_is_secure(tmp_path, mosquitto):
    hub = RunningHub(tmp_path / "hub", mosquitto.url, url="https://Hub.example.org/").start()
    try:
        client = Dashboard(hub.port)
        client.headers = {"Host": "hub.example.org", "Origin": "https://hub.example.org"}
        assert "Secure" in client.log_in("tester", PASSWORD).headers["Set-Cookie"]
        assert client.post("/api/next").status == 200
    finally:
        hub.stop()
