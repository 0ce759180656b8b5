"""Which files in a folder are pictures or recordings, and which camera took them."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Medium

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".mpo", ".png"})
SOUND_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".mp3"})
SUFFIXES: dict[Medium, frozenset[str]] = {"picture": PICTURE_SUFFIXES, "sound": SOUND_SUFFIXES}

QUARANTINE = ".wildsift-quarantine"  # Hidden, so no walk enters it.


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        cause = "is not a folder" if folder.exists() else "does not exist"
        raise WildsiftError(f"{folder} {cause}. Check the path, or mount its drive.")


def is_medium(name: str, medium: Medium) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES[medium]


def walk(
    folder: Path,
    on_error: Callable[[OSError], None] | None = None,
    on_skip: Callable[[os.DirEntry[str]], None] = lambda _: None,
) -> Iterator[os.DirEntry[str]]:
    """Every regular file below `folder`, in no order, but for hidden ones and symlinks.

    A link that stays inside leads to a file that is found anyway; one that leads out is
    not the camera's. A folder that cannot be listed raises, unless `on_error` takes it.
    """
    folders = [str(folder)]
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if entry.name.startswith(".") or entry.name == "lost+found":
                        on_skip(entry)
                    elif entry.is_file(follow_symlinks=False):
                        yield entry
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    else:
                        on_skip(entry)
        except OSError as error:
            if not on_error:
                raise
            on_error(error)


def media_files(folder: Path, medium: Medium = "picture") -> list[Path]:
    """The sorted paths, each starting with `folder`, that a station would take in."""
    check_folder(folder)
    return sorted(Path(entry.path) for entry in walk(folder) if is_medium(entry.name, medium))


def medium_of(folder: Path) -> Medium:
    """A folder with recordings and no pictures is a recorder's."""
    check_folder(folder)
    medium: Medium = "picture"
    for entry in walk(folder, on_error=lambda _: None):
        if is_medium(entry.name, "picture"):
            return "picture"
        if is_medium(entry.name, "sound"):
            medium = "sound"
    return medium


def camera_folder(relative: PurePath, per_subfolder: bool) -> str:
    """The subfolder that is a file's camera, or "" where the whole folder is."""
    return relative.parts[0] if per_subfolder and len(relative.parts) > 1 else ""


def camera_of(folder: Path, relative: PurePath, per_subfolder: bool) -> str:
    return readable(camera_folder(relative, per_subfolder) or folder.resolve().name or "camera")


def readable(name: str | bytes | PurePath) -> str:
    """A file name as text, also when its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")
