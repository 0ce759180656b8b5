"""Files that someone has sorted into a folder for each species."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Medium
from wildsift.formats.read.categories import known_label, read_category
from wildsift.formats.read.statements import Remarks, Statement
from wildsift.system.folders import is_medium, readable, walk


def read_species_folders(root: Path, remarks: Remarks) -> Iterator[Statement]:
    """They may be copies, so each is also known by its content."""
    for number, (path, name) in enumerate(sorted_files(root, "picture", remarks), 1):
        label, species = read_category(name.replace("_", " "))
        remarks.species.update([species] if species else [])
        try:
            with path.open("rb") as file:
                frame = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise WildsiftError(f"Cannot read {path}: {error.strerror}. Check it.") from error
        yield Statement([str(path.absolute())], label, number, species, frame=frame)


def sorted_files(root: Path, medium: Medium, remarks: Remarks) -> Iterator[tuple[Path, str]]:
    """Each file with the name of its species' folder, which may lie below a site's."""

    def files() -> Iterator[tuple[Path, tuple[str, ...]]]:
        for entry in walk(root):
            if is_medium(entry.name, medium):
                yield (path := Path(entry.path)), path.relative_to(root).parts[:-1]

    levels: dict[int, set[str]] = defaultdict(set)
    for _, folders in files():
        for level, name in enumerate(folders):
            levels[level].add(name)
    with_labels = [level for level, names in levels.items() if any(map(_is_common_label, names))]
    worded = [level for level, names in levels.items() if all(map(_could_be_species, names))]
    if not (with_labels or worded):
        raise WildsiftError(
            f"{root} holds no labels. Sort its files into folders named empty or after a species."
        )
    level = min(with_labels) if with_labels else max(worded)
    for path, folders in files():
        if len(folders) > level and _could_be_species(folders[level]):
            yield path, readable(folders[level])
        else:
            remarks.left_out["as their files lie in no species' folder"] += 1


def _is_common_label(name: str) -> bool:
    return known_label(name) not in (None, "unsure")  # A site may be called Test or Other.


def _could_be_species(name: str) -> bool:
    return name.upper() != "DCIM" and not any(map(str.isdigit, name))
