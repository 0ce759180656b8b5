"""A Raven selection table: a row for each species in each segment."""

import csv
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from wildsift.formats.write.dataset import Dataset
from wildsift.media.sound.names import cached_species
from wildsift.system.tables import as_text

COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Begin Path", "File Offset (s)"),
    *("Annotation", "Common Name", "Confidence", "Decided By", "Time"),
)
_BAND = ("0.0", "15000.0")  # The model does not place a call in frequency.


def write_raven(dataset: Dataset, out: Path) -> None:
    with out.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t")
        writer.writerow(COLUMNS)
        for number, row in enumerate(_rows(dataset), 1):
            writer.writerow([number, "Spectrogram 1", 1, *row])


def _rows(dataset: Dataset) -> Iterator[list[object]]:
    """Raven lays a table's files end to end, and finds a selection by its path and offset."""
    common, elapsed = cached_species(), 0.0
    for path, entries in groupby(dataset, lambda entry: entry.path):
        length = 0.0
        for entry in entries:
            start, end = entry.record.start_s, entry.record.end_s
            if start is None or end is None:
                continue
            for name, probability in entry.finding.species.items():
                length = max(length, end)
                yield [
                    *(f"{elapsed + start:.3f}", f"{elapsed + end:.3f}", *_BAND),
                    *(_cell(path), f"{start:.3f}", _cell(name), _cell(common.get(name, ""))),
                    f"{probability:.3f}",
                    entry.finding.decided_by,
                    entry.time.isoformat(timespec="seconds"),
                ]
        elapsed += length


def _cell(text: str) -> object:
    """Raven knows no quoting, so a cell can hold no tab or line break."""
    return as_text(" ".join(text.replace("\t", " ").splitlines()))
