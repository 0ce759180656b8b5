"""A station's settings. config/station.toml explains each one."""

import re
import socket
from typing import Annotated

from pydantic import Field

from wildsift.link.settings import BrokerSettings
from wildsift.link.topics import StationName
from wildsift.paths import default_state
from wildsift.records import Deployment, Name
from wildsift.settings import Section, SettingPath
from wildsift.terms import Method, Strategy


def _host_name() -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", socket.gethostname()).strip("-")[:64] or "station"


class QuestionSettings(Section):
    per_day: Annotated[int, Field(ge=0)] = 20
    max_open: Annotated[int, Field(ge=1)] = 60
    expire_days: Annotated[float, Field(gt=0)] = 14


class DiscardSettings(Section):
    dry_run: bool = False
    keep_whole_bursts: bool = True
    quarantine: SettingPath | None = None
    delete: bool = True
    free_percent: Annotated[float, Field(ge=0, le=100)] = 10
    free_gigabytes: Annotated[float, Field(ge=0)] = 5
    grace_days: Annotated[float, Field(ge=0)] = 14
    delete_after_days: Annotated[float, Field(ge=0)] | None = None


class StationSettings(Section):
    name: StationName = Field(default_factory=_host_name)
    state: SettingPath = Field(default_factory=default_state, validate_default=True)
    cameras: list[SettingPath] = []
    recorders: list[SettingPath] = []
    camera_per_subfolder: bool = False
    scan_seconds: Annotated[float, Field(gt=0)] = 600
    burst_seconds: Annotated[float, Field(ge=0)] = 10
    method: Method = "default"
    strategy: Strategy = "emoc"
    model: SettingPath | None = None
    sound_model: SettingPath | None = None
    sound_recipe: str = "birdnet-v2.4"
    labels: SettingPath | None = None
    megabytes_per_day: Annotated[float, Field(ge=0.1)] | None = None
    regions: dict[Name, list[Name]] = {}
    deployments: dict[Name, Deployment] = {}
    broker: BrokerSettings = BrokerSettings()
    questions: QuestionSettings = QuestionSettings()
    discard: DiscardSettings = DiscardSettings()
