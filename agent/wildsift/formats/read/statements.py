"""What every reader of picture labels gives, before the files are looked for."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from wildsift.core.terms import Label

_SPECIES_SHOWN = 60


class Statement(NamedTuple):
    """One thing that a labels file says of a picture."""

    names: list[str]  # What its file may be called, best first.
    label: Label
    row: int
    species: str | None = None
    site: str | None = None
    burst: str | None = None
    frame: str | None = None  # The SHA-256 of the file.
    may_be_absent: bool = False  # Datasets list pictures that they do not hand out.


class Remarks:
    """What a reader left out or took for granted, for the user to check."""

    def __init__(self) -> None:
        self.left_out: Counter[str] = Counter()  # By reason.
        self.species: set[str] = set()  # Names that could have meant something else.

    def __iter__(self) -> Iterator[str]:
        if self.species:
            names = sorted(self.species)
            more = f" and {len(names) - _SPECIES_SHOWN:,} more" * (len(names) > _SPECIES_SHOWN)
            yield f"Taken as species: {', '.join(names[:_SPECIES_SHOWN])}{more}."
        for reason, count in self.left_out.items():
            yield f"Labels left out, {reason}: {count:,}."
