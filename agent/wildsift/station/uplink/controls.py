"""The few settings that the hub may change while the station runs."""

from wildsift.mqtt.messages import Controls, ModelReport
from wildsift.station.db.store import Store
from wildsift.station.settings import StationSettings

METERED_MEGABYTES = 5.0


def controls_in_force(store: Store, settings: StationSettings) -> Controls:
    usual = None if settings.broker.loopback else METERED_MEGABYTES
    own = {
        "questions_per_day": settings.questions.per_day,
        "megabytes_per_day": settings.megabytes_per_day or usual,
        "discarding_paused": False,
    }
    return Controls.model_validate(own | store.recall("controls", {}))


def held_back(settings: StationSettings, controls: Controls) -> str | None:
    """Why no frame may be quarantined or deleted, whatever the models say."""
    if settings.discard.dry_run:
        return "this is a dry run"
    return "discarding is paused" if controls.discarding_paused else None


def as_held_back(report: ModelReport, why: str | None) -> ModelReport:
    """A model knows what it would do, but people need to hear what the station does."""
    if not (why and report.light):
        return report
    otherwise = report.summary[:1].lower() + report.summary[1:]
    summary = f"Quarantines nothing, as {why}. Otherwise: {otherwise}"
    return report.model_copy(update={"discarding": False, "summary": summary})


def save_controls(store: Store, controls: Controls) -> None:
    """Each message states all that the hub has set, so the highest revision is the whole truth."""
    if controls.revision >= store.recall("controls", {}).get("revision", 0):
        store.remember("controls", controls.model_dump(exclude={"id"}, exclude_none=True))
