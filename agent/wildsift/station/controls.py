"""The few settings that the hub may change while the station runs."""

from wildsift.link.messages import Controls
from wildsift.station.settings import StationSettings
from wildsift.station.store import Store

METERED_MEGABYTES = 5.0


def controls_in_force(store: Store, settings: StationSettings) -> Controls:
    usual = None if settings.broker.loopback else METERED_MEGABYTES
    own = {
        "questions_per_day": settings.questions.per_day,
        "megabytes_per_day": settings.megabytes_per_day or usual,
        "discarding_paused": False,
    }
    return Controls.model_validate(own | store.recall("controls", {}))


def save_controls(store: Store, controls: Controls) -> None:
    """Each message states all that the hub has set, so the highest revision is the whole truth."""
    if controls.revision >= store.recall("controls", {}).get("revision", 0):
        store.remember("controls", controls.model_dump(exclude={"id"}, exclude_none=True))
