import os
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from wildsift.cli import options
from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Method, Strategy

app = typer.Typer()

_STRATEGIES = ", ".join(get_args(Strategy))


@app.command()
def evaluate(
    labels: Annotated[Path, typer.Argument(help="Labels, in any form that `classify` takes.")],
    folder: Annotated[
        Path | None, typer.Option(help="Where the files are, if not beside the labels.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("evaluation"),
    method: Annotated[
        list[str] | None, typer.Option(help="default or paper. Both unless given.")
    ] = None,
    strategy: Annotated[
        list[str] | None, typer.Option(help=f"{_STRATEGIES}. Repeatable; random always runs.")
    ] = None,
    runs: Annotated[int, typer.Option(min=1, max=100)] = 10,
    queries: Annotated[
        int | None, typer.Option(min=1, max=990, help="150 for pictures, 500 for sound.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    lone: Annotated[
        bool, typer.Option("--lone", help="Treat every frame as a lone frame.")
    ] = False,
    empties_only: Annotated[
        bool, typer.Option("--empties-only", help="Leave out the species of pictures.")
    ] = False,
    camera_per_subfolder: options.PerSubfolder = None,
    megadetector: Annotated[
        Path | None, typer.Option(help="A results file in its format, to compare with.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="That detector's; else its file's, or 0.2.")
    ] = None,
    model: options.Model = None,
    sound_recipe: options.SoundRecipe = "birdnet-v2.4",
) -> None:
    """Measure on your labels how fast each method learns."""
    from wildsift.formats.read.annotations import are_of_sound
    from wildsift.system.folders import unread_beside

    methods = _choices("method", method, Method) or ["default", "paper"]
    strategies = _choices("strategy", strategy, Strategy)
    if threshold is not None and not megadetector:
        raise WildsiftError("--threshold is the detector's. Add --megadetector FILE.")
    of_sound = are_of_sound(labels)
    _prepare(out)
    if of_sound:
        from wildsift.offline.evaluate import sound, sound_report

        if lone or camera_per_subfolder or megadetector:
            raise WildsiftError(
                "These labels are of sound. Leave out --lone, --camera-per-subfolder"
                " and --megadetector."
            )
        rounds = -(-(queries or 500) // 10)  # Sound asks ten questions a round.
        evaluation = sound.evaluate_recordings(
            labels, folder, methods, strategies, runs, rounds, seed, model, sound_recipe
        )
        lines = sound_report.write_report(evaluation, out)
    else:
        from wildsift.offline.evaluate.pictures import Plan, evaluate_pictures
        from wildsift.offline.evaluate.report import write_report
        from wildsift.offline.evaluate.species import labelled_visits

        by_subfolder = bool(camera_per_subfolder)
        strategies = list(dict.fromkeys([*(strategies or ["emoc"]), "random"]))
        plan = Plan(methods, strategies, runs, queries or 150, seed, lone, by_subfolder)
        result = evaluate_pictures(labels, folder, plan, model, megadetector, threshold)
        with_species = "default" in methods and not empties_only
        visits = labelled_visits(result.labelled, model) if with_species else None
        lines = write_report(result, visits, out)
    unread = unread_beside(labels, folder, "sound" if of_sound else "picture")
    print(*lines, *unread, "", f"The report is {out / 'report.html'}.", sep="\n")


def _choices(option: str, given: list[str] | None, kind: Any) -> list[Any]:
    """Repeated or separated by commas."""
    names = [name.strip().lower() for names in given or [] for name in names.split(",")]
    for name in names:
        if name not in get_args(kind):
            known = ", ".join(get_args(kind))
            raise WildsiftError(f"There is no {option} {name!r}. Choose from {known}.")
    return list(dict.fromkeys(names))


def _prepare(out: Path) -> None:
    """A mistake must show now, not after an hour's work."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        problem = error.strerror
        raise WildsiftError(f"Cannot make the folder {out}: {problem}. Check --out.") from error
    if not os.access(out, os.W_OK):
        raise WildsiftError(f"Cannot write to {out}. Choose another --out.")
