"""A station's settings. config/station.toml explains each one."""

import re
import socket
from collections import Counter
from typing import Annotated, Self

from pydantic import Field, model_validator

from wildsift.core.records import Deployment, Name
from wildsift.core.terms import Method, Strategy
from wildsift.mqtt.settings import BrokerSettings
from wildsift.mqtt.topics import StationName
from wildsift.system.paths import default_state
from wildsift.system.settings import Section, SettingPath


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

    @model_validator(mode="after")
    def _check_days(self) -> Self:
        if self.delete_after_days is not None and self.delete_after_days < self.grace_days:
            raise ValueError("delete_after_days is under grace_days; lower that too if you mean it")
        return self


class StationSettings(Section):
    name: StationName = Field(default_factory=_host_name)
    state: SettingPath = Field(default_factory=default_state, validate_default=True)
    cameras: list[SettingPath] = []
    recorders: list[SettingPath] = []
    camera_per_subfolder: bool = False
    scan_seconds: Annotated[float, Field(gt=0)] = 600
    burst_seconds: Annotated[float, Field(ge=0)] = 10
    name_species: bool = True
    method: Method = "default"
    strategy: Strategy = "emoc"
    seed: Annotated[int, Field(ge=0)] | None = None
    model: SettingPath | None = None
    sound_model: SettingPath | None = None
    sound_recipe: str = "birdnet-v2.4"
    labels: SettingPath | None = None
    megabytes_per_day: Annotated[float, Field(ge=0.1)] | None = None
    withhold_people: bool = True
    regions: dict[Name, list[Name]] = {}
    deployments: dict[Name, Deployment] = {}
    broker: BrokerSettings = BrokerSettings()
    questions: QuestionSettings = QuestionSettings()
    discard: DiscardSettings = DiscardSettings()

    @model_validator(mode="after")
    def _check_regions(self) -> Self:
        members = Counter(camera for cameras in self.regions.values() for camera in set(cameras))
        if twice := [camera for camera, regions in members.items() if regions > 1]:
            raise ValueError(f"the camera {twice[0]} is in two regions; leave it in one")
        return self
