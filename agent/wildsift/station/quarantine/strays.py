"""Reads a quarantine without any records: each file's name says where it belongs."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from wildsift.station.quarantine.moves import HIDDEN, untagged
from wildsift.system.folders import QUARANTINE, walk

_HELD = re.compile(rf"{re.escape(HIDDEN)}([0-9a-f]{{16}})")


class QuarantinedFile(NamedTuple):
    file: Path
    home: Path
    tag: str  # The start of its frame's id.

    @property
    def held(self) -> bool:
        """Its move was cut short, and has left it under a hidden name in the camera's folder."""
        return self.file.name.startswith(HIDDEN)


def hidden_in(folder: Path) -> list[Path]:
    """The quarantines in a folder, and the files of moves that were cut short."""
    hidden = []

    def note(skipped: os.DirEntry[str]) -> None:
        if skipped.name.startswith(HIDDEN):
            hidden.append(Path(skipped.path))

    for _ in walk(folder, lambda _: None, note):
        pass
    return hidden


def quarantined_among(hidden: Iterable[Path]) -> Iterator[QuarantinedFile]:
    for path in hidden:
        if path.is_symlink():
            continue
        if held := _HELD.fullmatch(path.name):  # Only the records knew its name.
            yield QuarantinedFile(path, path.with_name(f"recovered-{held[1]}.jpg"), held[1])
        elif path.name == QUARANTINE:
            yield from quarantined_in(path, path.parent)


def quarantined_in(quarantine: Path, folder: Path) -> Iterator[QuarantinedFile]:
    """A quarantine mirrors the folder that it belongs to."""
    prefix = len(os.path.join(quarantine, ""))
    for entry in walk(quarantine, on_error=lambda _: None):
        if named := untagged(entry.path[prefix:]):
            yield QuarantinedFile(Path(entry.path), folder / named[0], named[1])
