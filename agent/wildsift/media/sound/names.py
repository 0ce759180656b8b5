"""The names of a model's species, which come in a text file beside the model."""

from collections.abc import Mapping, Set
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.media.sound.recipe import DEFAULT_RECIPE, Scores, sound_recipe
from wildsift.models.cache import cached_path
from wildsift.models.recipe import load_recipe
from wildsift.system.tables import open_text


def read_classes(model: Path, scores: Scores) -> dict[str, str]:
    """Scientific to common name, in the order of the model's outputs."""
    places = [model.with_suffix(".txt"), *(model.parent / name for name in scores.names)]
    for place in filter(Path.is_file, places):
        with open_text(place) as file:
            lines = [line.strip().partition("_") for line in file]
        return {scientific: common or scientific for scientific, _, common in lines if scientific}
    raise WildsiftError(
        f"The species names for {model} are missing. "
        f"Copy {scores.names[0]} from the makers' zip to {places[0]}."
    )


def cached_species(recipe_name: str = DEFAULT_RECIPE) -> dict[str, str]:
    """Scientific to common name, if the model was fetched to this machine. Never downloads."""
    recipe = load_recipe(recipe_name)
    model, scores = cached_path(recipe), sound_recipe(recipe).scores
    if not scores or not model.with_suffix(".txt").is_file():
        return {}
    classes = read_classes(model, scores)
    return {name: common for name, common in classes.items() if name not in scores.not_species}


def unknown_names(names: Set[str], species: Mapping[str, str]) -> str | None:
    """A warning about names that the model lacks, which are often older ones for its species."""
    if not species or not (unknown := sorted(names - species.keys())):
        return None
    listed = ", ".join(unknown[:8]) + (", ..." if len(unknown) > 8 else "")
    return (
        f"The model's list lacks {listed}. "
        "They are learned all the same, but sooner under the name that the model has for them."
    )
