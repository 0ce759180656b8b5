import pytest

from wildsift.core.errors import WildsiftError
from wildsift.station.settings import StationSettings
from wildsift.system.settings import load_settings


@pytest.fixture
def load(tmp_path):
    def load(text, **flags):
        (tmp_path / "station.toml").write_text(text)
        return load_settings(StationSettings, tmp_path / "station.toml", flags)

    return load


def test_flags_beat_the_environment_which_beats_the_file(load, monkeypatch, tmp_path):
    monkeypatch.setenv("WILDSIFT_NAME", "environment")
    monkeypatch.setenv("WILDSIFT_QUESTIONS_PER_DAY", "7")
    text = '\ufeffname = "file"\ncameras = ["card"]\n[questions]\nper_day = 1\nmax_open = 2'
    settings = load(text, name="flag", method=None)
    assert (settings.name, settings.questions.per_day) == ("flag", 7)
    assert (settings.questions.max_open, settings.cameras) == (2, [tmp_path / "card"])


def test_a_list_comes_from_the_environment_as_in_toml(load, monkeypatch):
    monkeypatch.setenv("WILDSIFT_CAMERAS", '["/a", "/b c"]')
    assert list(map(str, load("").cameras)) == ["/a", "/b c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[questions]\nperday = 3", r"Did you mean questions\.per_day"),
        ("dry_run = true", r"Did you mean discard\.dry_run"),
        ("[deployments.oak]\nlatitud = 3", "latitude"),
        ("[questions]\nper_day = -1", r"questions\.per_day"),
        ('name = "a/#"', "letters, digits"),
        ('[broker]\nurl = "mqtt://broker.example"', "unencrypted"),
        ('[broker]\nurl = "mqtts://a..b"', r"broker\.url"),
        ("[discard]\ndelete_after_days = 3", "grace_days"),
        ("name = ", "not valid"),
    ],
)
def test_a_bad_setting_is_named(load, text, message):
    with pytest.raises(WildsiftError, match=message):
        load(text)


@pytest.mark.parametrize("line", ['url = "mqtts://me:hunter2@host"', 'password = ["hunter2"]'])
def test_no_error_quotes_a_secret(load, line):
    with pytest.raises(WildsiftError) as caught:
        load(f"[broker]\n{line}")
    assert "hunter2" not in str(caught.value)
