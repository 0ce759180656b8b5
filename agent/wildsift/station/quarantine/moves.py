"""Moving a file to quarantine and back, so that a power cut at any instant loses nothing.

A file first takes a hidden name beside its own. That step is atomic on every file system, and
after it no camera can replace the file while it is checked or copied. Both moves look at
what is on disk and go on from there, so running one again finishes it, or undoes the other.
"""

import contextlib
import errno
import hashlib
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from wildsift.system.host import flush

HIDDEN = ".wildsift-"
_TAGGED = re.compile(r"(.*)\.([0-9a-f]{12})(\.\w+)", re.DOTALL)


class Move(NamedTuple):
    frame: str
    home: Path
    shelf: Path

    @property
    def held(self) -> Path:
        return self.home.with_name(f"{HIDDEN}{self.frame[:16]}")


def content_id(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def holds(path: Path, frame: str) -> bool:
    return path.is_file() and not path.is_symlink() and content_id(path) == frame


def tagged(path: Path, frame: str) -> Path:
    """A name that no other picture has, such as IMG_0001.3fa9c2d41b07.JPG."""
    stem = os.fsencode(path.stem)[:200]
    return path.with_name(f"{os.fsdecode(stem)}.{frame[:12]}{path.suffix}")


def untagged(name: str) -> tuple[str, str] | None:
    """The name from before it was tagged, and the tag."""
    match = _TAGGED.fullmatch(name)
    return (match[1] + match[3], match[2]) if match else None


def check_way(home: Path) -> None:
    if os.path.realpath(home.parent) != str(home.parent):
        raise OSError(errno.ELOOP, "Its folder has become a symlink")


def move_to_quarantine(move: Move) -> bool:
    """Move the frame to its shelf. False if its file is gone or holds something else."""
    frame, home, shelf = move
    _drop_spares(move)
    if not move.held.exists():
        if holds(shelf, frame) and not holds(home, frame):
            return True
        if not home.is_file():
            return False
        home.rename(move.held)
    if not holds(move.held, frame):
        _put_back(move.held, home)
        return False
    _transfer(move.held, shelf)
    return True


def bring_back(move: Move) -> Path | None:
    """Return the frame to its folder, and say where it is. None if it cannot be found."""
    frame, home, shelf = move
    _drop_spares(move)
    if not move.held.exists() and shelf.exists():
        _transfer(shelf, move.held)
    if move.held.exists():
        return _put_back(move.held, home)
    return next((name for name in (home, tagged(home, frame)) if holds(name, frame)), None)


def hand_back(file: Path, home: Path) -> Path:
    """Return a file of which there is no record. It keeps its old name until it has the new."""
    check_way(home)
    _make_folder(home.parent)
    try:
        return _put_back(file, home)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    spare = home.with_name(f".{file.name}")
    _copy(file, spare)
    name = _put_back(spare, home)
    file.unlink()
    return name


def _drop_spares(move: Move) -> None:
    """Remove the second copy that a move leaves when it is cut short."""
    frame, home, shelf = move
    for target in (move.held, shelf):
        if _partial(target).exists():
            _partial(target).unlink()
    if holds(move.held, frame):
        if holds(shelf, frame):
            shelf.unlink()
        if holds(home, frame) and move.held.samefile(home):
            move.held.unlink()


def _partial(target: Path) -> Path:
    return target.with_name(f".{target.name}.part")


def _put_back(file: Path, home: Path) -> Path:
    """Give a file its old name, or a tagged one if a newer file has taken that."""
    content = content_id(file)
    name = home
    while not _claim(file, name) and not holds(name, content):
        name = tagged(name, content)
    flush(name.parent)
    file.unlink(missing_ok=True)
    return name


def _claim(file: Path, name: Path) -> bool:
    """Give a file a name, unless that exists."""
    try:
        os.link(file, name)
    except FileExistsError:
        return False
    except OSError:  # FAT and exFAT have no links, and so no atomic way.
        if os.path.lexists(name):
            return False
        file.rename(name)
    return True


def _transfer(source: Path, target: Path) -> None:
    _make_folder(target.parent)
    try:
        source.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _copy(source, target)
        source.unlink()
    flush(target.parent)
    flush(source.parent)


def _copy(source: Path, target: Path) -> None:
    partial = _partial(target)
    try:
        shutil.copyfile(source, partial)
        with contextlib.suppress(OSError):  # Not every file system keeps times and rights.
            shutil.copystat(source, partial)
        flush(partial)
        partial.rename(target)
    finally:
        partial.unlink(missing_ok=True)
    flush(target.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir()
        flush(folder.parent)
