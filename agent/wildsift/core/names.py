"""Species names: one spelling for each, near misses, and renaming."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping

from wildsift.core.records import Record

_NEAR = 0.8  # Two swapped letters in six are still this alike.


class Spelling:
    """One spelling for each species, however people wrote it."""

    def __init__(self, species: Mapping[str, str]) -> None:
        self._known = {fold(common): scientific for scientific, common in species.items()}
        self._known |= {fold(f"{name} {common}"): name for name, common in species.items()}
        self._known |= {fold(f"{common} {name}"): name for name, common in species.items()}
        self._known |= {fold(scientific): scientific for scientific in species}

    def __call__(self, name: str) -> str:
        """The scientific name for either name of a species; any other as first written."""
        return self._known.setdefault(fold(name), " ".join(name.split()))


def fold(name: str) -> str:
    """The same for spellings that differ only in letter case, spaces or punctuation."""
    return "".join(filter(str.isalnum, name.casefold())) or name


def near_miss(typed: str, names: Iterable[str]) -> str | None:
    """The name of which `typed` may be a slip. Names with other numbers are other names."""
    digits = re.findall(r"\d+", typed)
    folded = {fold(name): name for name in names if re.findall(r"\d+", name) == digits}
    found = difflib.get_close_matches(fold(typed), folded, n=1, cutoff=_NEAR)
    return folded[found[0]] if found else None


def rename_in(record: Record, current: Callable[[str], str]) -> Record:
    """Give each species in the record the name that it has today."""

    def renamed(species: dict[str, float]) -> dict[str, float]:
        merged: dict[str, float] = {}
        for name, probability in zip(map(current, species), species.values(), strict=True):
            merged[name] = max(probability, merged.get(name, 0))
        return merged

    if record.species:
        record.species = list(dict.fromkeys(map(current, record.species)))
    if record.detections:
        record.detections = renamed(record.detections)
    if record.naming:
        record.naming.species = renamed(record.naming.species)
    return record
