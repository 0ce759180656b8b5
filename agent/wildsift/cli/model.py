"""wildsift model: get the networks ahead of time, and see what is there."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(name="model", help="Fetch and inspect the networks.", no_args_is_help=True)


@app.command()
def fetch(
    name: Annotated[
        str | None, typer.Argument(help="A model that `info` lists. Default: all for pictures.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Also copy to this folder or file, for a station without internet."),
    ] = None,
) -> None:
    """Download models, and print the path to give as --model. A damaged one is replaced."""
    from wildsift.models.cache import PICTURE_MODELS, beside, ensure_model
    from wildsift.models.recipe import SIDE_FILES

    first, *others = [name] if name else PICTURE_MODELS
    path, further = ensure_model(first), {other: ensure_model(other) for other in others}
    if out is not None:
        (out.parent if out.suffix or out.is_file() else out).mkdir(parents=True, exist_ok=True)
        cached, path = path, Path(shutil.copy(path, out))
        for side_file in filter(Path.is_file, map(cached.with_suffix, SIDE_FILES)):
            shutil.copy(side_file, path.with_suffix(side_file.suffix))
        for other, file in further.items():
            print(f"Keep {shutil.copy(file, beside(path, other))} beside it.", file=sys.stderr)
    print(path)


@app.command()
def info(
    name: Annotated[str | None, typer.Argument(help="One model, instead of all.")] = None,
) -> None:
    """Show each model's source, licence and state. Fetches nothing."""
    from wildsift.models.cache import cached_path, how_to_get, is_intact
    from wildsift.models.recipe import load_recipe, recipe_names

    for recipe in map(load_recipe, [name] if name else recipe_names()):
        path = cached_path(recipe)
        if is_intact(recipe, path):
            state = f"{path} ({path.stat().st_size / 1e6:.0f} MB, checksum correct)"
        elif recipe.download:
            problem = "damaged" if path.exists() else "not fetched"
            state = f"{problem}: run `wildsift model fetch {recipe.name}`"
        else:
            state = how_to_get(recipe)
        revision = f", revision {recipe.build.revision}" if recipe.build else ""
        print(f"{recipe.name}: {recipe.title}")
        print(f"  source   {recipe.source}{revision}")
        print(f"  licence  {recipe.licence}")
        print(f"  file     {state}")
