"""Where wildsift keeps its state when not told."""

import os
from pathlib import Path

from wildsift.core.errors import WildsiftError

INSTALLED_STATE = Path("/var/lib/wildsift")


def default_state() -> Path:
    """The folder of station.db and hub.db, which can share one."""
    if state := os.environ.get("WILDSIFT_STATE"):
        return Path(state)
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "wildsift"


def existing_state() -> Path:
    """The state to read: this user's own, or else that of the installed service."""
    own = default_state()
    if "WILDSIFT_STATE" in os.environ or any(own.glob("*.db")) or not INSTALLED_STATE.is_dir():
        return own
    if not os.access(INSTALLED_STATE, os.R_OK | os.X_OK):
        raise WildsiftError(f"{INSTALLED_STATE} belongs to the service. Run this with sudo.")
    return INSTALLED_STATE


def cache_folder() -> Path:
    """The folder of what can be fetched or computed again: models and embeddings."""
    if cache := os.environ.get("WILDSIFT_CACHE"):
        return Path(cache)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wildsift"
