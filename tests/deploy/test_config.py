"""The commented configs stay in step with the settings."""

import re
import tomllib

import pytest
from pydantic import BaseModel

from testkit.support import ROOT
from wildsift.formats.read.project import Project
from wildsift.station.settings import StationSettings
from wildsift.system.settings import load_settings

CONFIGS = [("station", StationSettings), ("project", Project)]
SETTING = r"(?m)^# (?=\w+ = |\[)"


def unset(section):
    """The dotted names of the settings that were not given, at any depth."""
    for name, value in section:
        if name not in section.model_fields_set:
            yield name
        for inner in value.values() if isinstance(value, dict) else [value]:
            if isinstance(inner, BaseModel):
                yield from (f"{name}.{key}" for key in unset(inner))


@pytest.mark.parametrize(("name", "kind"), CONFIGS)
def test_every_setting_is_there_and_valid(name, kind):
    text = re.sub(SETTING, "", (ROOT / f"config/{name}.toml").read_text())
    assert list(unset(kind.model_validate(tomllib.loads(text)))) == []


@pytest.mark.parametrize(("name", "kind"), CONFIGS)
def test_all_but_the_examples_show_the_default(name, kind, tmp_path):
    paragraphs = (ROOT / f"config/{name}.toml").read_text().split("\n\n")
    defaults = [
        paragraph if "For example:" in paragraph else re.sub(SETTING, "", paragraph)
        for paragraph in paragraphs
    ]
    (config := tmp_path / "defaults.toml").write_text("\n\n".join(defaults))
    shown = load_settings(kind, config, {})
    assert shown.model_fields_set
    assert shown.model_dump() == load_settings(kind, None, {}).model_dump()


def test_a_client_certificate_is_not_ignored_on_a_plain_link():
    broker = {"url": "mqtt://hub.example.org", "allow_plain": True, "cert_file": "client.crt"}
    with pytest.raises(ValueError, match="cert_file needs"):
        StationSettings(broker=broker)
