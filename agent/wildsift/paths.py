"""Where wildsift keeps its state when not told."""

import os
from pathlib import Path


def default_state() -> Path:
    """The folder of station.db and hub.db, which can share one."""
    if state := os.environ.get("WILDSIFT_STATE"):
        return Path(state)
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "wildsift"


def cache_folder() -> Path:
    """The folder of what can be fetched or computed again: models and embeddings."""
    if cache := os.environ.get("WILDSIFT_CACHE"):
        return Path(cache)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wildsift"
