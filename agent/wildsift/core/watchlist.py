"""The animals that people want to hear of at once. Station and hub go by the same rule."""

import hashlib
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from wildsift.core.names import fold
from wildsift.core.records import Name
from wildsift.core.sightings import UNNAMED

Reason = Literal["chosen", "new", "any"]


class Watchlist(BaseModel):
    species: Annotated[list[Name], Field(max_length=100)] = []
    new_species: bool = False
    any_animal: bool = False
    per_hour: Annotated[int, Field(ge=1, le=1000)] = 6  # For each quota.

    @property
    def key(self) -> str:
        """Tells whether a station has the hub's watchlist."""
        text = self.model_dump_json(include=set(Watchlist.model_fields))
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    @property
    def active(self) -> bool:
        return bool(self.species) or self.new_species or self.any_animal

    def reason(self, species: str, is_new: Callable[[], bool]) -> Reason | None:
        """Why a visit is wanted. `is_new` tells whether the species is the first at its station."""
        if fold(species) in map(fold, self.species):
            return "chosen"
        if self.new_species and species != UNNAMED and is_new():
            return "new"
        return "any" if self.any_animal else None


class Rules(Watchlist):
    """All that is set on the hub."""

    digest_hour: Annotated[int, Field(ge=0, le=23)] | None = None  # On the hub's clock.

    def digest_due(self, last: float, now: float) -> bool:
        if self.digest_hour is None:
            return False
        local = datetime.fromtimestamp(now)
        due = local.replace(hour=self.digest_hour, minute=0, second=0, microsecond=0)
        return last < (due - timedelta(days=due > local)).timestamp()


def quota_of(reason: Reason, species: str) -> str:
    """Each chosen species has an hourly limit of its own, so that a herd of deer hides no lynx."""
    return f"chosen {species}" if reason == "chosen" else reason
