"""Finds the file that a table means, also if the table was written on another computer."""

import os
import re
import sqlite3
import unicodedata
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath

from wildsift.system.folders import QUARANTINE
from wildsift.system.scratch import scratch_database

_TAG = re.compile(r"\.[0-9a-f]{12}(\.[^./]+)$")  # What a file's name gains in quarantine.


class FileFinder(ExitStack):
    def __init__(self, root: Path, away: Iterable[Path] = ()) -> None:
        """`away` are files that may be named although they are no longer there."""
        super().__init__()
        self.root = Path(os.path.abspath(root))
        self._away = away

    def find(self, name: str) -> Path | None:
        """None unless exactly one file fits. One in quarantine answers to its old name."""
        written = name.replace("\\", "/")
        if os.path.isfile(exact := os.path.join(self.root, written)):
            return Path(os.path.abspath(exact))
        parts = _fold(str(PurePosixPath(written))).split("/")
        # Of another computer's path, only folders down to one named like ours may be left out:
        # cameras reuse file names, so a bare name could label another camera's picture.
        names = [_fold(self.root.name), *self._top_folders]
        starts = [0] + [i + (p == names[0]) for i, p in enumerate(parts[:-1]) if p in names]
        query = "SELECT path FROM files WHERE folded = ? AND quarantined = ? LIMIT 2"
        for quarantined in (False, True):
            for start in starts:
                key = os.fsencode("/".join(parts[start:]))
                if len(found := self._files.execute(query, (key, quarantined)).fetchall()) == 1:
                    return self.root / os.fsdecode(found[0][0])
        return None

    @cached_property
    def _files(self) -> sqlite3.Connection:
        columns = "folded, quarantined, path"
        schema = f"CREATE TABLE files ({columns}, PRIMARY KEY ({columns})) WITHOUT ROWID"
        db, root = self.enter_context(scratch_database(schema)), os.path.join(self.root, "")
        here = (os.path.join(top, name) for top, _, names in os.walk(root) for name in names)
        paths = (p[len(root) :] for p in chain(here, map(str, self._away)) if p.startswith(root))
        db.executemany("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", map(_entry, paths))
        return db

    @cached_property
    def _top_folders(self) -> set[str]:
        names = (os.fsdecode(name) for (name,) in self._files.execute("SELECT folded FROM files"))
        return {name.split("/")[0] for name in names if "/" in name}


def _entry(path: str) -> tuple[bytes, bool, bytes]:
    name = path.replace(os.sep, "/")
    if quarantined := f"{QUARANTINE}/" in name:
        name = _TAG.sub(r"\1", name.replace(f"{QUARANTINE}/", ""))
    return os.fsencode(_fold(name)), quarantined, os.fsencode(path)


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
