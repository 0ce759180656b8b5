import hashlib
import io
import os
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from testkit.support import wildsift
from wildsift.core.errors import WildsiftError
from wildsift.models import cache
from wildsift.models.cache import ensure_model
from wildsift.models.recipe import Recipe, load_recipe, recipe_names

MODEL = b"weights" * 50_000


class Maker(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.body) + self.server.withheld))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.fixture
def maker(tmp_path, monkeypatch):
    """A maker's site on loopback, which every recipe name now leads to."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Maker)
    server.requests, server.status, server.withheld = 0, 200, 0
    server.body = zipped({"v1/audio.tflite": MODEL, "v1/labels/en.txt": "Turdus merula"})
    server.recipe = Recipe(
        "birds",
        "Birds",
        "CC BY-NC-SA 4.0",
        f"http://127.0.0.1:{server.server_port}/birds.zip",
        hashlib.sha256(MODEL).hexdigest(),
        notice="Not for commercial use.",
        member="audio.tflite",
        species_member="en.txt",
    )
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(cache, "load_recipe", lambda name: server.recipe)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.shutdown()
    server.server_close()


def test_concurrent_first_uses_download_once_after_the_licence(maker, capfd):
    with ThreadPoolExecutor(3) as pool:
        [path] = set(pool.map(ensure_model, ["birds"] * 3))
    assert path.read_bytes() == MODEL
    assert path.with_suffix(".txt").read_text() == "Turdus merula"
    assert maker.requests == 1
    assert "CC BY-NC-SA 4.0. Not for commercial use." in capfd.readouterr().err


def test_a_damaged_cache_is_mended(maker):
    maker.body, maker.recipe = MODEL, replace(maker.recipe, member="", species_member="")
    ensure_model("birds").write_bytes(MODEL[:100])
    assert ensure_model("birds").read_bytes() == MODEL


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"status": 404}, "Not Found"),
        ({"withheld": 10}, "broke off"),
        ({"body": b"<html>Log in to this network</html>"}, "not a zip"),
        ({"body": zipped({"other": b""})}, "holds no audio.tflite"),
        ({"body": zipped({"audio.tflite": b"other"})}, "wrong checksum"),
    ],
    ids=["missing", "cut", "portal", "other", "checksum"],
)
def test_a_bad_download_leaves_nothing(maker, tmp_path, change, cause):
    vars(maker).update(change)
    with pytest.raises(WildsiftError, match=f"^Cannot fetch Birds: .*{cause}.*model fetch.*$"):
        ensure_model("birds")
    assert [path.name for path in (tmp_path / "models").iterdir()] == [".birds.lock"]


def test_a_given_file_is_used_and_nothing_is_fetched(maker, tmp_path):
    path = tmp_path / "own.tflite"
    with pytest.raises(WildsiftError, match="no model file at"):
        ensure_model("birds", path)
    path.write_bytes(b"own")
    assert ensure_model("birds", path) == path
    assert maker.requests == 0


def test_a_cache_that_cannot_be_written_names_the_setting(maker, tmp_path):
    (tmp_path / "models").touch()
    with pytest.raises(WildsiftError, match="Set WILDSIFT_CACHE"):
        ensure_model("birds")


def test_32_bit_arm_is_told_to_build_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "find_spec", lambda name: None)
    with pytest.raises(WildsiftError, match=r"32-bit ARM.*on a 64-bit machine"):
        ensure_model("inception-v3")


def test_every_recipe_loads_and_a_download_has_a_checksum():
    for name in recipe_names():
        recipe = load_recipe(name)
        assert recipe.name == name
        assert len(recipe.checksum) == 64 or not recipe.download
    with pytest.raises(WildsiftError, match=r"Choose .*inception-v3"):
        load_recipe("inception")


def test_without_a_network_the_command_says_how_to_get_the_model(tmp_path):
    caches = {"WILDSIFT_CACHE": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub")}
    done = wildsift("model", "fetch", env=os.environ | caches | {"HF_HUB_OFFLINE": "1"})
    _notice, error = done.stderr.splitlines()
    assert done.returncode == 1
    assert "cannot be reached" in error and "copy the file here" in error


def test_fetch_builds_the_same_model_again(tmp_path, model_file):
    env = os.environ | {"WILDSIFT_CACHE": str(tmp_path)}
    assert "not fetched" in wildsift("model", "info", "inception-v3", env=env).stdout
    copy = tmp_path / "for-the-station.tflite"
    assert wildsift("model", "fetch", "--out", copy, env=env).stdout == f"{copy}\n"
    assert cache.sha256(copy) == cache.sha256(model_file)
    assert "checksum correct" in wildsift("model", "info", env=env).stdout
