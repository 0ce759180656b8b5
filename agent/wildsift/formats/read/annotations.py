"""Species that people noted in recordings: tables, Audacity tracks, or a folder of those."""

import logging
import math
import os
import pickle
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from wildsift.core.errors import WildsiftError
from wildsift.formats.read.camtrap_labels import is_camtrap
from wildsift.formats.read.categories import is_category, spelling
from wildsift.formats.read.finder import FileFinder
from wildsift.formats.read.species_folders import sorted_files
from wildsift.formats.read.statements import Remarks
from wildsift.system.folders import SOUND_SUFFIXES, is_medium, media_files, walk
from wildsift.system.scratch import scratch_database
from wildsift.system.tables import first_rows, open_text, read_table

log = logging.getLogger(__name__)

_COLUMNS = {
    "file": ["begin_path", "begin_file", "filename", "file_name", "filepath", "path", "recording"],
    "start_s": ["begin_time_s", "start_time_s", "start_time", "begin_time", "start", "onset_s"],
    "end_s": ["end_time_s", "end_time", "end", "stop", "offset_s"],
    "species": [
        *("scientific_name", "scientificname", "common_name", "species_code", "annotation"),
        *("label", "class"),
    ],
}
_NO_BIRD = {"no bird", "no birds", "nocall", "empty", "none", "noise", "background", "silence"}
_UNNAMED = {"unknown", "unsure", "unidentified", "animal", "bird", "person"}
_RECORDING = re.compile(rf"({'|'.join(map(re.escape, SOUND_SUFFIXES))})[ \"]*([,;|\t\n]|$)")
_SECONDS = re.compile(r"\+?((\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?)( ?s)?")
_AUDACITY = re.compile(rf'\s*"?{_SECONDS.pattern}"? *\t *"?{_SECONDS.pattern}"? *(\t|\n|$)')
_MAX_CELL = 255


class Note(NamedTuple):
    where: str  # Table and row.
    start_s: float = 0
    end_s: float = math.inf
    species: frozenset[str] | None = frozenset()  # None: a sound that the person could not name.
    alone: bool = False  # It says nothing of the rest of its recording.


Notes = dict[Path, list[Note]]  # By recording.


def are_of_sound(labels: Path) -> bool:
    """Whether these are Raven tables or Audacity tracks, or name or hold recordings."""
    if labels.is_dir():
        names = (entry.name for entry in walk(labels))
        return not (is_camtrap(labels) or any(is_medium(name, "picture") for name in names))
    if labels.suffix.lower() == ".zip":
        return False
    head = first_rows(labels).casefold()
    return "begin time s" in spelling(head) or bool(
        _RECORDING.search(head) or _AUDACITY.match(head)
    )


def read_notes(labels: Path, folder: Path | None = None) -> Notes:
    return dict(iter_notes(labels, folder))


def iter_notes(labels: Path, folder: Path | None = None) -> Iterator[tuple[Path, list[Note]]]:
    """Recordings are looked for in `folder`, then beside the tables.

    All tables are checked before the first recording comes, and memory does not grow with them.
    """
    if labels.is_dir():
        texts = (Path(entry.path) for entry in walk(labels) if entry.name.lower().endswith(".txt"))
        tables = sorted(text for text in texts if _is_raven(text.name) or _is_audacity(text))
    else:
        tables = [labels]
    recordings = Recordings(folder, labels if labels.is_dir() else labels.parent)
    read = chain.from_iterable(_read(table, recordings) for table in tables)
    schema = "CREATE TABLE notes (recording, note); CREATE INDEX grouped ON notes (recording)"
    with scratch_database(schema) as db:
        any_named = False
        for recording, note in read if tables else _read_folders(labels):
            db.execute("INSERT INTO notes VALUES (?, ?)", (bytes(recording), pickle.dumps(note)))
            any_named |= note.species is not None
        if not db.total_changes:
            raise WildsiftError(
                f"{labels} holds no labels. Give a CSV of file,start_s,end_s,species, "
                "or Raven tables named like dawn.Table.1.selections.txt."
            )
        if not any_named:
            raise WildsiftError(f"{labels} names no species. Fill in the column named species.")
        for (name,) in db.execute("SELECT recording FROM notes GROUP BY 1 ORDER BY min(rowid)"):
            notes = db.execute("SELECT note FROM notes WHERE recording = ? ORDER BY rowid", [name])
            yield Path(os.fsdecode(name)), [pickle.loads(note) for (note,) in notes]


def label_segments(
    notes: Sequence[Note], starts: Sequence[float], end_s: float, spell: Callable[[str], str]
) -> dict[int, set[str]]:
    """The species of each segment whose label is known. A call counts in all that it touches.

    A recording with notes counts as heard in full, so its other segments hold no bird.
    """
    in_full = not all(note.alone for note in notes)
    labels: dict[int, set[str]] = {index: set() for index in range(len(starts) if in_full else 0)}
    doubtful: set[int] = set()
    for note in notes:
        if note.start_s > end_s + 1:
            raise WildsiftError(
                f"{note.where}: it starts at {note.start_s:g} s, but the recording ends at "
                f"{end_s:g} s. Give seconds from the start of each file."
            )
        first = bisect_right(starts, note.start_s) - 1
        for index in range(first, max(first + 1, bisect_left(starts, note.end_s))):
            if note.species is None:
                doubtful.add(index)
            else:
                labels.setdefault(index, set()).update(map(spell, note.species))
    return {index: labels[index] for index in sorted(labels.keys() - doubtful)}


class Recordings:
    """Finds the recording that a table means."""

    def __init__(self, *roots: Path | None) -> None:
        self._finders = [FileFinder(root) for root in roots if root]
        self._find = lru_cache(1024)(self._find_exactly)

    def named(self, name: str, where: str) -> Path:
        bare = re.split(r"[/\\]", name)[-1]
        # Raven's Begin File is a bare name. A path must fit: recorders share file names.
        found = self._find(name) or self._only(name if bare == name else "", name, where)
        if not is_medium(found.name, "sound"):
            raise WildsiftError(f"{where}: {name!r} is no WAV, FLAC, Ogg or MP3 file. Remove it.")
        return found

    def _find_exactly(self, name: str) -> Path | None:
        return next(filter(None, (finder.find(name) for finder in self._finders)), None)

    def of_table(self, table: Path) -> Path:
        """Raven saves the table of dawn.wav as dawn.Table.1.selections.txt."""
        parts = table.name.casefold().split(".")
        stems = [".".join(parts[:length]) for length in range(len(parts) - 1, 0, -1)]
        stem = next((stem for stem in stems if stem in self._by_name), stems[-1])
        beside = [
            path for path in self._by_name.get(stem, []) if path.parent.samefile(table.parent)
        ]
        return beside[0] if len(beside) == 1 else self._only(stem, stem, str(table))

    def _only(self, key: str, name: str, where: str) -> Path:
        if len(found := self._by_name.get(key.casefold(), set())) != 1:
            raise WildsiftError(
                f"{where}: there is {'more than one' if found else 'no'} recording {name!r} in "
                f"{self._finders[0].root}. Name the table after it,"
                " or give its path in a column named file."
            )
        return next(iter(found))

    @cached_property
    def _by_name(self) -> dict[str, set[Path]]:
        paths = defaultdict(set)
        for path in media_files(self._finders[0].root, "sound"):
            paths[path.name.casefold()].add(path)
            paths[path.stem.casefold()].add(path)
        return dict(paths)


def _is_raven(name: str) -> bool:
    return name.casefold().endswith(".txt") and "selection" in name.casefold()


def _is_audacity(table: Path) -> bool:
    return table.suffix.lower() == ".txt" and bool(_AUDACITY.match(first_rows(table)))


def _read_audacity(track: Path) -> Iterator[Note]:
    with open_text(track) as file:
        for number, line in enumerate(file, 1):
            cells = f"{line}\t\t\t".split("\t")
            start, end, name, score, *_ = (cell.strip().strip('"') for cell in cells)
            where = f"{track} row {number}"
            if not line.strip() or start == "\\":  # That row has the frequencies of the one above.
                continue
            if _SECONDS.fullmatch(score):
                raise WildsiftError(
                    f"{where} has a score, so it is a model's guess."
                    " Check the track in Audacity and export it from there."
                )
            span = _span({"start_s": start, "end_s": end or start}, where)
            yield Note(where, *span, _species(name[:_MAX_CELL], timed=True))


def _read_folders(root: Path) -> Iterator[tuple[Path, Note]]:
    """Each recording holds its folder's species throughout."""
    remarks = Remarks()
    for path, name in sorted_files(root, "sound", remarks):
        remarks.species.update((species := _species(name, timed=False)) or ())
        yield Path(os.path.abspath(path)), Note(str(path), species=species)
    for text in remarks:
        log.warning("%s: %s", root.name, text)


def _read(table: Path, recordings: Recordings) -> Iterator[tuple[Path, Note]]:
    if _is_audacity(table):
        recording = recordings.of_table(table)
        yield from ((recording, note) for note in _read_audacity(table))
        return
    rows = read_table(table, ["species"], _COLUMNS)
    if not (first := next(rows, None)):
        if _is_raven(table.name):
            yield recordings.of_table(table), Note(str(table))
        return
    own = None if "file" in first.cells else recordings.of_table(table)
    _check_columns(table, first.cells.keys())
    # wildsift's own tables mix a few labelled segments with the model's guesses.
    alone, checked, times = "decided_by" in first.cells, False, set[str]()
    for number, cells in chain([first], rows):
        times.update(cells.get("start_s", ""), cells.get("end_s", ""))
        if {",", "."} <= times:
            raise WildsiftError(
                f"{table} has both . and , in its times. Use one decimal mark only."
            )
        if alone and cells["decided_by"].casefold() != "person":
            continue
        where, checked = f"{table} row {number}", True
        start_s, end_s = _span(cells, where)
        name = next(filter(None, map(cells.get, ["species", *_COLUMNS["species"]])), "")
        if own and not name and end_s == math.inf:  # A footer, say, must not deny all birds.
            continue
        if len(name) > _MAX_CELL:
            raise WildsiftError(
                f"{where}: its species are over {_MAX_CELL} letters. Use more rows."
            )
        note = Note(where, start_s, end_s, _species(name, timed=end_s < math.inf), alone)
        yield own or recordings.named(cells["file"], where), note
    if not checked:
        raise WildsiftError(
            f"{table} holds only the model's guesses. "
            "Set decided_by to person in the rows that you have checked."
        )


def _species(cell: str, timed: bool) -> frozenset[str] | None:
    names = [" ".join(name.split()) for name in re.split("[;,|]", cell)]
    words = list(map(spelling, names))
    if not cell and not timed:
        return frozenset()
    unnamed = any(word in _UNNAMED or not is_category(word) for word in words if word)
    if "?" in cell or not any(words) or unnamed:
        return None
    return frozenset(
        n for n, word in zip(names, words, strict=True) if word and word not in _NO_BIRD
    )


def _check_columns(table: Path, columns: Collection[str]) -> None:
    odd = [name for name in columns if re.match("(start|begin|onset)(?!_file|_path)", name)]
    if len({"start_s", "end_s"}.intersection(columns)) == 1 or (odd and "start_s" not in columns):
        raise WildsiftError(f"{table} needs both start_s and end_s, in seconds. Name them so.")


def _span(cells: dict[str, str], where: str) -> tuple[float, float]:
    if not cells.get("start_s") and not cells.get("end_s"):
        return 0, math.inf
    start, end = _seconds(cells["start_s"], where), _seconds(cells["end_s"], where)
    if end < start:
        raise WildsiftError(f"{where}: it ends at {end:g} s, before its start. Correct the times.")
    # Raven counts through all of a table's files, and gives the time within each apart.
    offset = _seconds(cells["file_offset_s"], where) if cells.get("file_offset_s") else start
    return offset, round(offset + end - start, 6)


def _seconds(cell: str, where: str) -> float:
    if not (time := _SECONDS.fullmatch(cell)):
        raise WildsiftError(f"{where}: {cell[:40]!r} is not a time. Give seconds, such as 83.5.")
    return float(time[1].replace(",", "."))
