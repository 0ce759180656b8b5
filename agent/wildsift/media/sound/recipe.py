"""The [sound] table of a recipe in models/. Names are those of the model's tensors."""

from wildsift.core.errors import WildsiftError
from wildsift.models.recipe import Recipe
from wildsift.system.settings import Section

DEFAULT_RECIPE = "birdnet-v2.4"


class Scores(Section):
    weights: str
    bias: str
    names: list[str]
    voice: str
    not_species: list[str]


class Ranges(Section):
    files: list[str]
    unmapped_genera: list[str]


class Band(Section):
    taper: str
    step: str
    mel: str
    exponent: str


class Spectrogram(Section):
    tensor: str
    bands: list[Band]


class SoundRecipe(Section):
    rate: int
    window_s: float
    peak: float | None = None
    signature: str | None = None
    embedding: str  # An output of the signature or, without one, any tensor.
    scores: Scores | None = None
    ranges: Ranges | None = None
    spectrogram: Spectrogram | None = None


def sound_recipe(recipe: Recipe) -> SoundRecipe:
    if not recipe.sound:
        raise WildsiftError(f"{recipe.title} is no model of sound. Choose {DEFAULT_RECIPE}.")
    return SoundRecipe.model_validate(recipe.sound)
