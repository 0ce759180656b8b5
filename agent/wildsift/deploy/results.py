"""What a check found."""

from typing import Literal, NamedTuple


class Result(NamedTuple):
    outcome: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str  # Unless all is well, it ends with the cure.
