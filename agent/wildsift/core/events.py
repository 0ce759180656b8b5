"""Independent events: one species at one camera, with no long gap."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from wildsift.core.bursts import seconds
from wildsift.core.sightings import Decider, Sighting

GAP_MINUTES = 30.0


@dataclass(slots=True)
class Event:
    camera: str
    species: str
    deployment: int  # Its index among the camera's.
    deployed: bool  # False outside every deployment, where no effort stands against it.
    start: datetime  # Corrected.
    start_s: float  # The same, and its end, on one line of time.
    end_s: float
    time_guessed: bool
    decided_by: Decider  # "person" once a person has confirmed any of its records.
    records: int
    individuals: int | None
    bursts: list[str]

    @property
    def end(self) -> datetime:
        if zone := self.start.tzinfo:  # Adding within a zone would count wall-clock hours.
            return datetime.fromtimestamp(self.end_s, zone)
        return self.start + timedelta(seconds=self.end_s - self.start_s)


class EventFinder:
    """Takes sightings in order of camera and time, and keeps only the events still under way."""

    def __init__(self, gap_minutes: float = GAP_MINUTES) -> None:
        self._gap_s = 60 * gap_minutes
        self._open: dict[tuple[str, str, int, bool], Event] = {}

    def add(self, seen: Sighting, deployment: int, time: datetime, deployed: bool) -> Event | None:
        """`time` is corrected. Gives the event that this sighting shows to be over, if any."""
        if seen.species is None:
            return None
        key, at = (seen.camera, seen.species, deployment, deployed), seconds(time)
        event = self._open.get(key)
        if event is None or not event.start_s <= at <= event.end_s + self._gap_s:
            self._open[key] = Event(
                *key,
                time,
                at,
                at + seen.length_s,
                seen.time_guessed,
                seen.decided_by,
                seen.records,
                seen.individuals,
                [seen.burst] if seen.burst else [],
            )
            return event
        event.end_s = max(event.end_s, at + seen.length_s)
        event.records += seen.records
        if seen.individuals:
            event.individuals = max(event.individuals or 0, seen.individuals)
        if seen.decided_by == "person":
            event.decided_by = "person"
        if seen.burst and seen.burst not in event.bursts[-1:]:
            event.bursts.append(seen.burst)
        return None

    def finish(self) -> list[Event]:
        """The events still under way."""
        return list(self._open.values())
