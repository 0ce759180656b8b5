"""Every message between station and hub. docs/protocol.md describes them for other programs."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_serializer

from wildsift.core.errors import WildsiftError
from wildsift.core.records import (
    Count,
    Deployment,
    FrameId,
    Individuals,
    Name,
    Naming,
    Record,
    Share,
    Text,
    Vector,
)
from wildsift.core.terms import Detected, Label, Light, Medium
from wildsift.core.watchlist import Watchlist

# A message must cross the slowest link well inside one keepalive.
MAX_MESSAGE_BYTES = 32_000
MAX_PAYLOAD_BYTES = 31_000  # Leaves room for the topic and header.
MAX_FRAMES_A_MESSAGE = 400
MAX_ORIGINAL_BYTES = 100_000_000

Part = Literal["preview", "crop", "comparison", "clip"]
Serial = Annotated[int, Field(ge=0, lt=2**62)]  # Leaves room to count on.
FrameIds = Annotated[list[FrameId], Field(min_length=1, max_length=MAX_FRAMES_A_MESSAGE)]


class MalformedError(WildsiftError):
    """A message that does not follow the protocol."""


def new_id() -> str:
    return secrets.token_hex(8)


class Json(BaseModel):
    """A JSON message. Unknown fields are ignored, so either end may be the newer one."""

    model_config = ConfigDict(allow_inf_nan=False)

    subject: ClassVar[str]
    id: Name | None = None  # The receiver acknowledges a message that has one.

    @property
    def payload(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()


class Checkpoint(BaseModel):
    """How far one end's database has come, so that the other can tell what a backup lacks."""

    run: Name  # New with every start.
    serial: Serial  # Rises with every acknowledgement.
    since: Serial | None = None  # The serial at the start, until the other end has caught it up.
    caught_up: Name | None = None  # The other end's run, once that has all it lacked.
    instance: Name | None = None  # From a station: tells it from another of its name.
    name_shared: bool = False  # From the hub: two stations use this name.


class Ack(Json):
    """These messages are committed, or refused for good: stop sending them."""

    subject = "ack"
    ids: list[Name] = []
    refused: dict[Name, Text] = {}  # Id to reason.
    checkpoint: Checkpoint | None = None


class Question(Json):
    """Audits and EMOC's picks look the same, and neither carries the model's guess."""

    subject = "query"
    frame: FrameId
    camera: Name
    file: Text
    medium: Medium = "picture"
    light: Light | None = None
    burst: Count
    taken: datetime
    start_s: float | None = None
    value: Share = 0.5  # Worth of an answer, comparable between stations.
    expires_in_s: float = 0
    parts: list[Part] = []
    focus: tuple[Share, Share, Share, Share] | None = None  # The crop's x, y, width, height.
    comparison: FrameId | None = None  # The frame that the comparison picture shows.
    suggestions: dict[Name, Name] = {}  # Sound: scientific to common name, alphabetical.
    detected: Detected | None = None  # A person, from a station that does not withhold them.
    recheck: Count | None = None  # Asks again about the label that has this revision.


class VisitQuestion(Question):
    """Which species does this frame's burst show? `suggestions` are the likeliest."""

    subject = "visit"
    check: Name | None = None  # For a random check, the model's species: not to be shown.


class Learn(Json):
    """The station's budget has room for the next examples, whenever there are any."""

    subject = "learn"
    embedder: Name | None = None  # None if it has no second look, and wants only renames.
    after: Serial = 0


class Records(Json):
    subject = "records"
    records: list[Record]

    @property
    def payload(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()


class Interval(BaseModel):
    """A share with its 95% interval."""

    estimate: Share | None = None
    low: Share
    high: Share

    @model_serializer
    def _in_full(self) -> dict[str, float | None]:
        """Other nulls are left out of messages, but the protocol states this one."""
        return dict(self)


class ModelReport(Json):
    """How far the model of one camera and light, or of one recorder, has come."""

    subject = "model"
    version: Count = 0
    camera: Name
    light: Light | None = None  # None for sound.
    model: Text = ""
    animal_labels: Count = 0
    empty_labels: Count = 0
    accuracy: Share | None = None  # Balanced, on labels held out in turn.
    discarding: bool = False
    scene_changed: bool = False
    summary: Text = ""  # In plain words: what it does and what it waits for.
    audits: Count = 0
    animals_missed: Interval | None = None
    discards_with_animal: Interval | None = None


class Controls(Json):
    """What the hub may change on a station. None leaves the station's own setting."""

    subject = "controls"
    revision: Count = 0
    questions_per_day: Annotated[int, Field(ge=0, le=100_000)] | None = None
    megabytes_per_day: Annotated[float, Field(ge=0.1, le=1e6)] | None = None
    discarding_paused: bool | None = None


class Watch(Json, Watchlist):
    """Send a picture of these animals at once. It replaces the one before."""

    subject = "watch"


class CameraHealth(BaseModel):
    name: Name
    medium: Medium = "picture"
    silent_s: float | None = None  # Since its last frame came in; None before the first.
    deployment: Deployment | None = None


class Health(Json):
    """Retained. The last will is {"online": false}. Ages stand in for a station's weak clock."""

    subject = "health"
    online: bool
    session: Name | None = None  # New with every connection.
    version: Name | None = None
    cameras: list[CameraHealth] = []
    frames: Count = 0
    labels: Count = 0
    quarantined: Count = 0
    backlog: Count = 0
    unreported: Count | None = None  # Records, new or changed, that the hub has not acknowledged.
    unreported_s: float | None = None  # Since the oldest of their frames came in.
    open_questions: Count = 0
    file_times: Count = 0  # Files without a capture time.
    unread: Annotated[dict[Name, Count], Field(max_length=50)] = {}  # Other files, by kind.
    models: Count = 0
    models_discarding: Count = 0
    free_bytes: Count | None = None
    disk_bytes: Count | None = None
    days_until_full: float | None = None
    bytes_today: Count = 0
    controls: Controls | None = None  # In force; megabytes_per_day of None means no limit.
    watchlist: Name | None = None  # The key of the one in force. None if it takes no `watch`.
    alerts: list[Text] = []
    alert_keys: list[Name] = []  # One for each alert, the same for as long as its cause lasts.
    checkpoint: Checkpoint | None = None


class Answer(Json):
    subject = "label"
    frame: FrameId
    label: Label | None  # null withdraws the label.
    revision: Count | None = None
    species: Annotated[list[Name], Field(max_length=100)] = []
    by: Name | None = None
    at: datetime | None = None

    @property
    def payload(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()


class VisitAnswer(Json):
    """The species of a frame's whole burst. It is no label, and teaches nothing about empties."""

    subject = "naming"
    frame: FrameId
    species: Annotated[list[Name], Field(max_length=30)] | None = None  # None withdraws it.
    count: Individuals | None = None
    revision: Annotated[Count, Field(ge=1)]
    by: Name | None = None
    at: datetime | None = None

    @property
    def naming(self) -> Naming:
        if self.species is None:
            return Naming(revision=self.revision)
        facts = self.model_dump(include={"count", "by", "frame", "revision"})
        return Naming(species=dict.fromkeys(self.species, 1.0), named_by="person", **facts)


class FleetExample(BaseModel):
    station: Name
    frame: FrameId
    species: Name | None = None  # None withdraws it.
    vector: Vector | None = None


class Examples(Json):
    """What people have named at any station, and the species that they have renamed."""

    subject = "examples"
    embedder: Name | None = None
    until: Serial  # The `after` of the next request.
    examples: list[FleetExample] = []
    renames: dict[Name, Name] = {}


class Restore(Json):
    """Bring back the frame's burst and keep it for good."""

    subject = "restore"
    frame: FrameId


class Fetch(Json):
    subject = "fetch"
    frames: FrameIds
    original: bool = False  # Otherwise a preview.


class Resend(Json):
    """Report these frames again."""

    subject = "resend"
    frames: FrameIds


class Hello(Json):
    """The hub is listening: send whatever it has not acknowledged."""

    subject = "hello"
    hub: Name | None = None  # Names the hub's database. A new one is told everything again.
    visits: bool = False  # It takes `visit` and `learn` messages.
    checkpoint: Checkpoint | None = None


@dataclass(frozen=True)
class Media:
    """A JPEG or a sound clip. A binary message's id is its subject."""

    frame: str
    part: str
    payload: bytes

    @property
    def subject(self) -> str:
        return f"media/{self.frame}/{self.part}"

    id = subject


@dataclass(frozen=True)
class Chunk:
    """A piece of an original, whose SHA-256 is the frame's id."""

    frame: str
    offset: int
    total: int
    payload: bytes

    @property
    def subject(self) -> str:
        return f"original/{self.frame}/{self.offset}/{self.total}"

    id = subject


Message = Json | Media | Chunk

_UP = {
    kind.subject: kind
    for kind in (Question, VisitQuestion, Learn, Records, ModelReport, Health, Ack)
}
_DOWN = {
    kind.subject: kind
    for kind in (Answer, VisitAnswer, Examples, Restore, Fetch, Resend, Controls, Watch, Hello, Ack)
}
_MEDIA = re.compile(rf"media/([0-9a-f]{{64}})/({'|'.join(get_args(Part))})")
_CHUNK = re.compile(r"original/([0-9a-f]{64})/([0-9]{1,10})/([0-9]{1,10})")


def parse_up(subject: str, payload: bytes) -> Message:
    _check_size(payload)
    if match := _MEDIA.fullmatch(subject):
        return Media(match[1], match[2], payload)
    if match := _CHUNK.fullmatch(subject):
        return Chunk(match[1], int(match[2]), int(match[3]), payload)
    return _parse_json(_UP, subject, payload)


def parse_down(subject: str, payload: bytes) -> Json:
    _check_size(payload)
    return _parse_json(_DOWN, subject, payload)


def _check_size(payload: bytes) -> None:
    if len(payload) > MAX_MESSAGE_BYTES:
        raise MalformedError(f"the message is over the limit of {MAX_MESSAGE_BYTES} bytes")


def _parse_json(kinds: Mapping[str, type[Json]], subject: str, payload: bytes) -> Json:
    if subject not in kinds:
        raise MalformedError(f"unknown subject {subject!r}")
    try:
        return kinds[subject].model_validate_json(payload)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"])) or "message"
        raise MalformedError(f"{subject}: {field[:80]!r}: {problem['msg']}") from None
