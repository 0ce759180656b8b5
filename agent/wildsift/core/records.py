"""What is known about a frame and its camera: the form that is reported, stored and exported."""

import hashlib
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from wildsift.core.boxes import Box
from wildsift.core.clips import Clip
from wildsift.core.terms import Detected, Label, Light, Medium, Place, TimeSource, Verdict
from wildsift.core.time_zones import Zone

FrameId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Name = Annotated[str, StringConstraints(min_length=1, max_length=255)]
Text = Annotated[str, StringConstraints(max_length=4096)]
Count = Annotated[int, Field(ge=0, lt=2**63)]
Share = Annotated[float, Field(ge=0, le=1)]
Vector = Annotated[str, StringConstraints(pattern=r"^([A-Za-z0-9+/]{4})+$", max_length=1024)]
Individuals = Annotated[int, Field(ge=1, le=100_000)]


def segment_id(recording: str, index: int) -> str:
    """The first segment of a recording has the file's own id, and the others derive from it."""
    return hashlib.sha256(f"{recording}:{index}".encode()).hexdigest() if index else recording


class Naming(BaseModel):
    """The species of a visit, which is a burst that shows an animal."""

    model_config = ConfigDict(allow_inf_nan=False)

    species: dict[Name, Share] = {}  # With its probability. Empty for an unknown animal.
    named_by: Literal["person", "model"] = "model"
    count: Individuals | None = None  # This and the next two come only from a person.
    by: Name | None = None
    frame: FrameId | None = None  # The one that the person was shown.
    revision: Count = 0  # Of the last answer about the visit, also if that was withdrawn.


class Example(BaseModel):
    """What the second look saw of a visit. With the visit's species, it teaches any station."""

    embedder: Name
    vector: Vector


class Record(BaseModel):
    """One picture, one clip, or one segment of a recording."""

    model_config = ConfigDict(allow_inf_nan=False)

    frame: FrameId
    version: Count = 0  # Rises with every change, so the highest wins.
    camera: Name  # A recorder counts as a camera.
    file: Text  # Relative to the camera's folder, with forward slashes.
    medium: Medium = "picture"
    light: Light | None = None
    burst: Count  # Unique within a station. The segments of a recording share one.
    taken: datetime  # Without an offset it is the camera's own clock, uncorrected.
    time_source: TimeSource | None = None  # None: unknown, as from version 0.1.0.
    content: FrameId | None = None  # The file's SHA-256 since its tags were edited.
    size: Count = 0
    width: Count = 0
    height: Count = 0
    start_s: float | None = None  # From `taken`, the start of the recording.
    end_s: float | None = None
    clip: Clip | None = None  # Its boxes and preview are those of its likeliest sample.

    verdict: Verdict = "keep"
    reason: Text = ""
    place: Place = "folder"
    model: Text = ""  # The model behind p_animal and detections.
    p_animal: Share | None = None
    detections: dict[Name, Share] = {}  # Sound: scientific name to probability.
    boxes: list[Box] = []  # Of a picture that is not empty, the likeliest first.
    detected: Detected | None = None  # In its burst; a person also in what adjoins that.
    withheld: bool = False  # The station sends no picture or clip of it.
    naming: Naming | None = None  # Pictures: the same in all frames of a visit.
    example: Example | None = None  # In one frame of a visit that a person has named.

    restored: bool = False  # A person has asked to keep it for good.
    label: Label | None = None
    revision: Count | None = None  # Of the label: 0 if it came without one.
    species: list[Name] = []
    labelled_by: Name | None = None
    labelled_at: datetime | None = None


class Deployment(BaseModel):
    """Where and when a camera stood. Any fact may be unknown."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    place: Name | None = None
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None = None
    start: datetime | None = None
    end: datetime | None = None
    time_zone: Zone | None = None
    clock_follows_daylight_saving: bool = False  # A Pi's does; a trail camera's does not.
    clock_correction_s: Annotated[float, Field(ge=-4e9, le=4e9)] = 0  # Added on export.

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.start and self.end and self.end.date() < self.start.date():
            raise ValueError("end is before start")
        return self
