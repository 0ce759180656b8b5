"""Which files in a folder are pictures, clips or recordings, and which camera took them."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePath

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Medium

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".mpo", ".png"})
SOUND_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".mp3"})
CLIP_TYPES = {
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/quicktime",
    ".avi": "video/x-msvideo",
    ".asf": "video/x-ms-asf",
    ".wmv": "video/x-ms-wmv",
}
SUFFIXES: dict[Medium, frozenset[str]] = {
    "picture": PICTURE_SUFFIXES | frozenset(CLIP_TYPES),
    "sound": SOUND_SUFFIXES,
}

QUARANTINE = ".wildsift-quarantine"  # Hidden, so no walk enters it.

# What a NAS or an operating system keeps beside the user's files, in lower case.
_SYSTEM_FOLDERS = frozenset(
    {"@eadir", "@recycle", "@recently-snapshot", "#recycle", "#snapshot", "__macosx", "lost+found"}
    | {"$recycle.bin", "recycler", "system volume information", "network trash folder"}
)
_MAX_KINDS = 12


def is_skipped(name: str) -> bool:
    """Hidden files and folders, thumbnails and recycle bins."""
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS


class Unread(Counter[str]):
    """What a folder holds besides the files that are read, by kind."""

    def add_file(self, name: str, count: int = 1) -> None:
        suffix = readable(os.path.splitext(name)[1].lower())
        self[suffix if 1 < len(suffix) <= 12 else "other"] += count

    def add_skipped(self, entry: os.DirEntry[str]) -> None:
        if entry.name.lower() in _SYSTEM_FOLDERS:
            self[f"{entry.name} folder"] += 1
        elif not entry.name.startswith(".wildsift"):
            self["hidden" if entry.name.startswith(".") else "link or device"] += 1

    def brief(self) -> dict[str, int]:
        """The commonest kinds first, and few enough for a message."""
        kinds = Counter(dict(self.most_common(_MAX_KINDS)))
        return dict(kinds + Counter(other=self.total() - kinds.total()))


def list_kinds(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{kind}: {count:,}" for kind, count in counts.items())


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        cause = "is not a folder" if folder.exists() else "does not exist"
        raise WildsiftError(f"{folder} {cause}. Check the path, or mount its drive.")


def nearest_existing(path: Path) -> Path:
    """The path itself, or the folder in which it would have to be made."""
    return next(one for one in (path, *path.absolute().parents) if os.path.exists(one))


def is_medium(name: str, medium: Medium) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES[medium]


def is_clip(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in CLIP_TYPES


def walk(
    folder: Path,
    on_error: Callable[[OSError], None] | None = None,
    on_skip: Callable[[os.DirEntry[str]], None] = lambda _: None,
) -> Iterator[os.DirEntry[str]]:
    """Every regular file below `folder`, in no order, but for skipped ones and symlinks.

    A link that stays inside leads to a file that is found anyway; one that leads out is
    not the camera's. A folder that cannot be listed raises, unless `on_error` takes it.
    """
    folders = [str(folder)]
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if is_skipped(entry.name):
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


def unread_summary(folder: Path, medium: Medium, labels: Path | None = None) -> list[str]:
    """A line for a command's summary, unless every file is read."""
    unread, folder = Unread(), Path(os.path.abspath(folder))
    also_read = labels and os.path.abspath(labels)
    for entry in walk(folder, lambda _: unread.update(["closed folder"]), unread.add_skipped):
        if not is_medium(entry.name, medium) and entry.path != also_read:
            unread.add_file(entry.name)
    return [f"Not read in {readable(folder.name)}: {list_kinds(unread.brief())}."] if unread else []


def unread_beside(labels: Path, folder: Path | None, medium: Medium) -> list[str]:
    """The same for a command whose files lie with its labels, unless a folder is given."""
    return unread_summary(folder or (labels if labels.is_dir() else labels.parent), medium, labels)


def medium_of(folder: Path) -> Medium:
    """A recorder's has no more pictures than recordings, not counting spectrograms."""
    check_folder(folder)
    recordings = pictures = 0
    for entry in walk(folder, on_error=lambda _: None):
        if is_medium(entry.name, "sound"):
            recordings += 1
        elif is_medium(entry.name, "picture"):
            pictures += not (entry.name.lower().endswith(".png") and _is_spectrogram(entry.path))
    return "sound" if recordings and recordings >= pictures else "picture"


def _is_spectrogram(path: str) -> bool:
    """It is named after a recording, as dawn.mp3.png or dawn.png."""
    stem = os.path.splitext(path)[0]
    suffixes = (*SOUND_SUFFIXES, *map(str.upper, SOUND_SUFFIXES))
    return is_medium(stem, "sound") or any(os.path.exists(stem + suffix) for suffix in suffixes)


def camera_folder(relative: PurePath, per_subfolder: bool) -> str:
    """The subfolder that is a file's camera, or "" where the whole folder is."""
    return relative.parts[0] if per_subfolder and len(relative.parts) > 1 else ""


def camera_of(folder: Path, relative: PurePath, per_subfolder: bool) -> str:
    return readable(camera_folder(relative, per_subfolder) or folder.resolve().name or "camera")


def stored_path(path: str | PurePath) -> bytes:
    """A path as station.db keeps it: with forward slashes, also on Windows."""
    return os.fsencode(os.fspath(path).replace(os.sep, "/"))


def readable(name: str | bytes | PurePath) -> str:
    """A file name as text, also when its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")
