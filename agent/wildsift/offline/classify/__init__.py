"""A whole card, decided as a station with the same labels and settings would. No file is moved."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from wildsift.core.clips import parse_clip
from wildsift.core.records import Record
from wildsift.core.terms import TimeSource
from wildsift.offline.runner import Content
from wildsift.system.folders import camera_folder, readable


class Classified(NamedTuple):
    records: list[Record]
    columns: tuple[str, ...]
    rows: list[list[object]]
    summary: list[str]
    people_unchecked: str | None = None  # Why, if the detector failed.


def file_time_summary(sources: Iterable[TimeSource | None]) -> list[str]:
    """A line for the summary, unless every file has a capture time."""
    count = sum(source == "file" for source in sources)
    line = f"Without a capture time: {count:,}. They get the file's time, which may be a copy's."
    return [line] if count else []


def record_of(content: Content, relative: Path, per_subfolder: bool, **facts: Any) -> Record:
    """`relative` is the file's path in the folder."""
    shared = ("size", "light", "width", "height", "start_s", "end_s")
    return Record(
        frame=content.id or "0" * 64,  # A file that cannot be opened has no checksum.
        file=readable(relative.relative_to(camera_folder(relative, per_subfolder)).as_posix()),
        clip=parse_clip(content.clip),
        **{name: getattr(content, name) for name in shared} | facts,
    )
