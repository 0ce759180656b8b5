"""What a record says of a clip beyond what it says of a picture."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Seconds = Annotated[float, Field(ge=0, le=1e9)]


class Clip(BaseModel):
    """A clip counts as one frame: that of its samples which is likeliest to show something."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)

    seconds: Seconds
    frame_rate: Annotated[float, Field(gt=0, le=1e9)]
    # When each sample was taken, the likeliest first.
    samples_s: Annotated[tuple[Seconds, ...], Field(min_length=1, max_length=100)]
    closely_sampled: bool  # Else an animal may have passed between the samples.


def parse_clip(stored: str | None) -> Clip | None:
    return Clip.model_validate_json(stored) if stored else None
