"""A person at the station's keyboard takes frames back from quarantine.

The database has one writer. So the request is left as a file, which the running station picks up,
or, if none runs, the command itself.
"""

import contextlib
import fnmatch
import os
import time
from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial
from pathlib import Path, PurePosixPath

from wildsift.core.errors import WildsiftError
from wildsift.mqtt.messages import new_id
from wildsift.station.db import quarantine as quarantine_db
from wildsift.station.db.bursts import pin_burst
from wildsift.station.db.frames import find
from wildsift.station.db.lock import StationRunningError, lock_state
from wildsift.station.db.quarantine import QuarantinedFrame
from wildsift.station.db.reserve import open_with_room
from wildsift.station.db.schema import FILE
from wildsift.station.db.status import read_name
from wildsift.station.db.store import Store
from wildsift.station.ingest.intake import Hints
from wildsift.station.quarantine.moves import content_id, hand_back
from wildsift.station.quarantine.quarantine import Quarantine
from wildsift.station.quarantine.strays import (
    QuarantinedFile,
    hidden_in,
    quarantined_among,
    quarantined_in,
)
from wildsift.system.folders import check_folder, readable
from wildsift.system.host import become_owner

PATIENCE_S = 15.0  # Without progress.
_ID_LENGTH = 64


def find_quarantined(
    state: Path, names: Sequence[str], camera: str | None, since: date | None, until: date | None
) -> list[QuarantinedFrame]:
    """Names are file names or paths in any letter case, patterns, or the start of a frame's id."""
    if since and until and since > until:
        raise WildsiftError(f"--since {since} is after --until {until}. Swap them.")
    contents = quarantine_db.read_contents(state, since, until)
    if camera is not None and camera not in contents.cameras:
        known = ", ".join(map(repr, contents.cameras)) or "none yet"
        raise WildsiftError(f"There is no camera {camera!r}. This station has {known}.")
    frames = [frame for frame in contents.frames if camera in (None, frame.camera)]
    found = set()
    for name in names:
        matches = {frame.n for frame in frames if _is_named(frame, name)}
        if not matches:
            raise WildsiftError(
                f"No quarantined frame is named {name}. See wildsift restore --list."
            )
        found |= matches
    return [frame for frame in frames if not names or frame.n in found]


def find_in_folders(state: Path, folders: Sequence[Path]) -> list[QuarantinedFrame]:
    """The quarantined frames that belong in these folders, or in any. None without a state."""
    frames = find_quarantined(state, [], None, None, None) if (state / FILE).exists() else []
    homes = (Path(os.fsdecode(frame.root), os.fsdecode(frame.path)) for frame in frames)
    return [
        frame
        for frame, home in zip(frames, homes, strict=True)
        if not folders or any(map(home.is_relative_to, folders))
    ]


def find_strays(
    state: Path, folders: Sequence[Path], quarantine: Path | None
) -> list[QuarantinedFile]:
    """What lies in quarantine unknown to the state: in these folders, or else in all it knows."""
    known: set[str] = set()
    if (state / FILE).exists():
        _, _, watched, known = quarantine_db.read_contents(state)
        folders = folders or [Path(os.fsdecode(path)) for path in watched]
    elif not folders:
        raise WildsiftError(
            f"There is no {FILE} in {state}. Check --state, or if it is lost, name the camera's"
            " folder: wildsift restore --all FOLDER"
        )
    files = [file for folder in folders for file in quarantined_among(hidden_in(folder))]
    if quarantine:
        check_folder(quarantine)
        if len(folders) != 1 or not quarantine.name.isdigit():
            raise WildsiftError(
                "Name one camera's folder, and for --quarantine the numbered folder that holds"
                " its frames, such as /mnt/quarantine/1."
            )
        files += quarantined_in(quarantine, folders[0])
    return sorted({file for file in files if file.tag[:12] not in known})


def restore_strays(state: Path, strays: Sequence[QuarantinedFile]) -> int:
    """Bring back files without a record. The station that takes them in keeps them for good."""
    try:
        with lock_state(state):
            become_owner(state)
            _leave_request(state, (content_id(stray.file) for stray in strays))
            for stray in strays:
                hand_back(stray.file, stray.home)
    except StationRunningError:
        raise WildsiftError(
            f"The running station has no record of {len(strays)} of the quarantined files."
            " Stop it, and restore again."
        ) from None
    except OSError as error:
        raise WildsiftError(
            f"Cannot restore {error.filename or 'a file'}: {error.strerror}."
            " Check its drive and rights, and restore again."
        ) from error
    return len(strays)


def restore(state: Path, frames: Sequence[QuarantinedFrame]) -> int:
    """Bring these frames back with their bursts, and return how many came."""
    become_owner(state)
    bursts = {frame.burst for frame in frames}
    count = partial(quarantine_db.read_count, state, bursts)
    wanted = left = count("quarantine")
    at_home = count("folder")
    _leave_request(state, map(str, bursts))
    with contextlib.suppress(StationRunningError), lock_state(state):
        _restore_alone(state)
        left = 0
    deadline = time.monotonic() + PATIENCE_S
    while left and time.monotonic() < deadline:
        time.sleep(0.1)
        if left != (left := count("quarantine")):
            deadline = time.monotonic() + PATIENCE_S
    came = count("folder") - at_home
    if came < wanted:
        raise WildsiftError(
            f"Only {came} of {wanted} frames came back. Check that their drive is mounted and"
            " writable: the station returns the rest when it can, and deletes none of them."
        )
    return came


def _leave_request(state: Path, wanted: Iterable[str]) -> None:
    """A request lists bursts' numbers, or the ids of frames that the station may not know."""
    draft = state / f"{new_id()}.draft"
    draft.write_text(",".join(wanted))
    draft.rename(draft.with_suffix(".restore"))


def apply_restores(store: Store) -> None:
    for request in store.state.glob("*.restore"):
        with store.transaction():
            for wanted in request.read_text().split(","):
                if len(wanted) == _ID_LENGTH and (frame := find(store, wanted)):
                    pin_burst(store, frame.burst)
                elif len(wanted) == _ID_LENGTH:
                    quarantine_db.want(store, wanted)
                elif wanted.isdigit():
                    pin_burst(store, int(wanted))
        request.unlink()


def _restore_alone(state: Path) -> None:
    with open_with_room(state, read_name(state)) as store:
        apply_restores(store)
        mover = Quarantine(store, (), Hints(), None)
        while mover.make_moves(discard=False):
            pass


def _is_named(frame: QuarantinedFrame, name: str) -> bool:
    path = str(PurePosixPath(readable(frame.root), readable(frame.path))).casefold()
    wanted = str(PurePosixPath(name.replace("\\", "/"))).casefold().lstrip("/")
    return (
        path.endswith(f"/{wanted}")
        or fnmatch.fnmatchcase(path, f"*/{wanted}")
        or (len(name) >= 8 and frame.id.startswith(name.lower()))
    )
