"""A table of species, with a column of scientific names, of common names, or of each."""

from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.core.names import fold
from wildsift.system.tables import given, read_table

MAX_NAME_LENGTH = 120
_ALIASES = {
    "scientific_name": ["scientificName", "scientific", "latin_name", "latin", "sci_name"],
    "common_name": ["commonName", "common", "vernacularName", "vernacular_name", "english_name"],
}


def read_species(path: Path) -> dict[str, str | None]:
    """Each species' name, with its common name if it has both."""
    species: dict[str, str | None] = {}
    owners: dict[str, tuple[str, int]] = {}
    for row in read_table(path, ["scientific_name|common_name|species|name"], _ALIASES):
        if not (names := _names(row.cells)):
            continue
        if max(map(len, names)) > MAX_NAME_LENGTH:
            raise WildsiftError(f"{path} row {row.number} has a name of over 120 letters.")
        for name in names:
            owner, first = owners.setdefault(fold(name), (names[0], row.number))
            if fold(owner) != fold(names[0]):
                raise WildsiftError(
                    f"{path} gives the name {name} to two species, in rows {first} and"
                    f" {row.number}. Correct one."
                )
        name = owners[fold(names[0])][0]
        species[name] = species.get(name) or (names[1] if len(names) > 1 else None)
    if not species:
        raise WildsiftError(f"{path} names no species. Add a row for each.")
    return species


def _names(cells: dict[str, str]) -> list[str]:
    """The scientific name first. A column `species` or `name` stands for whichever is missing."""
    named = {key: " ".join(text.split()) for key, text in cells.items() if given(text)}
    other = named.get("species", named.get("name"))
    if other and (genus := named.get("genus")):
        other = other if other.startswith(genus) else f"{genus} {other}"
        named.setdefault("scientific_name", other)
        other = None
    elif other and "scientific_name" not in cells:
        named["scientific_name"], other = other, None
    names = named.get("scientific_name"), named.get("common_name", other)
    return list(dict.fromkeys(filter(None, names)))
