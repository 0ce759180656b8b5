"""The state folder has one writer at a time."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.system.host import LockedError, locked


class StationRunningError(WildsiftError):
    pass


@contextlib.contextmanager
def lock_state(state: Path, patience_s: float = 1.0) -> Iterator[None]:
    """Be the state's one writer. `is_running` holds the lock for an instant, hence the wait."""
    deadline = time.monotonic() + patience_s
    with contextlib.ExitStack() as stack:
        while not _try_lock(state, stack):
            if time.monotonic() >= deadline:
                raise StationRunningError(
                    f"A station is already running on {state}. Stop it, or give another --state."
                )
            time.sleep(0.05)
        yield


def is_running(state: Path) -> bool:
    try:
        with lock_state(state, patience_s=0):
            return False
    except StationRunningError:
        return True


def _try_lock(state: Path, stack: contextlib.ExitStack) -> bool:
    try:
        state.mkdir(parents=True, exist_ok=True, mode=0o750)
        stack.enter_context(locked(state))
    except LockedError:
        return False
    except OSError as error:
        raise WildsiftError(f"Cannot use {state}: {error.strerror}. Check --state.") from error
    return True
