"""Copies a card into a folder for each species. Nothing is moved or overwritten."""

import filecmp
import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.core.records import Record
from wildsift.core.sightings import UNNAMED, sightings_in
from wildsift.core.words import plural, size
from wildsift.system.folders import camera_folder, camera_of, nearest_existing, readable, walk
from wildsift.system.progress import track

PEOPLE = "people"

Plan = Mapping[str, Sequence[Path]]  # Each folder's files, relative to the card.


def check_out(card: Path, out: Path) -> None:
    """A mistake must show now, not after an hour's work."""
    if out.resolve().is_relative_to(card.resolve()) or card.resolve().is_relative_to(out.resolve()):
        raise WildsiftError(f"The copies would mix with {card}. Choose an --out apart from it.")
    if not (existing := nearest_existing(out)).is_dir() or not os.access(existing, os.W_OK):
        raise WildsiftError(f"Cannot make folders in {existing}. Choose another --out.")


def folders_of(burst: Sequence[Record]) -> set[str]:
    """A burst goes whole into the folder of each species that it shows."""
    sightings = list(sightings_in(burst))
    observed = {seen.observation for seen in sightings}
    if "person" in observed or any(record.detected == "person" for record in burst):
        return {PEOPLE}
    if species := {_folder_name(seen.species) for seen in sightings if seen.species}:
        return species
    if "vehicle" in observed:
        return {"vehicles"}
    if any(record.label == "unsure" for record in burst):
        return {"unsure"}
    return {"unreadable" if observed == {"unclassified"} else "probably empty"}


def plan_copies(card: Path, records: Iterable[Record], per_subfolder: bool) -> Plan:
    bursts = defaultdict(list)
    for record in records:
        bursts[record.camera, record.burst].append(record)
    folders: dict[tuple[str, str], set[str]] = defaultdict(set)
    for burst in bursts.values():
        names = folders_of(burst)
        for record in burst:
            folders[record.camera, record.file] |= names
    plan = defaultdict(list)
    for file in sorted(Path(entry.path).relative_to(card) for entry in walk(card)):
        within = readable(file.relative_to(camera_folder(file, per_subfolder)).as_posix())
        names = folders[camera_of(card, file, per_subfolder), within]
        for name in {PEOPLE} & names or names:
            plan[name].append(file)
    return plan


def copy_sorted(card: Path, plan: Plan, out: Path, with_people: bool) -> Iterator[str]:
    """Gives the summary. A second run copies only what is missing."""
    wanted = {name: files for name, files in plan.items() if with_people or name != PEOPLE}
    copies = [(card / file, out / name / file) for name in wanted for file in wanted[name]]
    needed = sum(source.stat().st_size for source, target in copies if not target.exists())
    if needed > (free := shutil.disk_usage(nearest_existing(out)).free):
        raise WildsiftError(f"The copies need {size(needed)}, and {out} has {size(free)} free.")
    made, outcomes = set(), Counter[str]()
    for source, target in track(copies, "Copying"):
        try:
            made.add(copy := _copy(source, target))
            outcomes["renamed"] += copy != target
        except OSError as error:
            if os.access(source, os.R_OK):
                raise WildsiftError(f"Cannot copy {source} to {out}: {error.strerror}.") from error
            outcomes["unread"] += 1
    for name in sorted(wanted, key=lambda name: (-len(wanted[name]), name)):
        yield f"{len(wanted[name]):>8,}  {name}"
    if not with_people and PEOPLE in plan:
        yield f"Left out {plural(len(plan[PEOPLE]), 'file')} with people. --people copies them too."
    if renamed := outcomes["renamed"]:
        yield f"{plural(renamed, 'file')} got a number, as another file had the name."
    if unread := outcomes["unread"]:
        yield f"Could not open {plural(unread, 'file')} on the card."
    if out.is_dir() and (others := sum(Path(entry.path) not in made for entry in walk(out))):
        yield f"{out} also holds {plural(others, 'file')} from before, left as found."


def _folder_name(species: str) -> str:
    """A name that stays inside --out, and that a FAT drive takes."""
    return re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", species)[:60].strip(". ") or UNNAMED


def _copy(source: Path, target: Path) -> Path:
    """Where the copy is. An interrupted one never bears its final name."""
    copy, numbers = target, count(2)
    while os.path.lexists(copy):
        if copy.is_file() and filecmp.cmp(source, copy, shallow=False):
            return copy
        copy = target.with_stem(f"{target.stem} ({next(numbers)})")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".wildsift-sort-{os.getpid()}")
    try:
        shutil.copyfile(source, partial)
        os.utime(partial, (source.stat().st_atime, source.stat().st_mtime))
        partial.rename(copy)
    finally:
        partial.unlink(missing_ok=True)
    return copy
