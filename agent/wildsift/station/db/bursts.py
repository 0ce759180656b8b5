"""Bursts: which frames belong together, and which bursts wait for more frames or for verdicts."""

from wildsift.station.db.store import Store

RESTORED = "restored by a person"


def pin_burst(store: Store, burst: int) -> None:
    """A person wants this burst: it comes back, and stays whatever the model learns."""
    store.write("UPDATE frames SET pinned = 1 WHERE burst = ?", burst)
    store.write(
        "UPDATE frames SET verdict = 'keep', reason = ? WHERE burst = ? AND verdict = 'empty'"
        " AND place != 'deleted'",
        RESTORED,
        burst,
    )
