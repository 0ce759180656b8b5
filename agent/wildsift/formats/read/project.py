"""The facts about a study that Camtrap DP asks for. config/project.toml explains each one."""

from typing import Annotated, Literal

from pydantic import Field

from wildsift.core.events import GAP_MINUTES
from wildsift.core.records import Name
from wildsift.system.settings import Section

SamplingDesign = Literal[
    "simpleRandom",
    "systematicRandom",
    "clusteredRandom",
    "experimental",
    "targeted",
    "opportunistic",
]
CaptureMethod = Literal["activityDetection", "timeLapse"]


class Project(Section):
    title: Name | None = None
    contact: Name | None = None
    sampling_design: SamplingDesign | None = None
    capture_method: CaptureMethod | None = None
    individual_animals: bool = False
    license: Name | None = None
    media_license: Name | None = None
    gap_minutes: Annotated[float, Field(ge=0)] = GAP_MINUTES
