from pathlib import Path
from typing import Annotated

import typer

from wildsift.cli import options

app = typer.Typer()


@app.command()
def replay(
    labels: Annotated[Path, typer.Argument(help="A table, COCO JSON, Camtrap DP or folder.")],
    folder: Annotated[
        Path | None, typer.Option(help="Where the pictures are, if not beside the labels.")
    ] = None,
    answers: Annotated[int, typer.Option(min=0, help="The most that the person gives.")] = 156,
    delay_days: Annotated[float, typer.Option(min=0, max=365, help="Until each answer.")] = 1,
    wrong: Annotated[float, typer.Option(min=0, max=1, help="The share of wrong answers.")] = 0,
    runs: Annotated[int, typer.Option(min=1, help="Each has the next seed.")] = 1,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    config: Annotated[Path | None, typer.Option(help="A station's settings to try.")] = None,
    method: options.MethodOption = None,
    strategy: options.StrategyOption = None,
    camera_per_subfolder: options.PerSubfolder = None,
    model: options.Model = None,
    json: Annotated[bool, typer.Option("--json", help="Print each run's counts as JSON.")] = False,
) -> None:
    """See what a station would save and lose on labelled pictures."""
    from contextlib import nullcontext

    from wildsift.media.picture.medium import PictureMedium
    from wildsift.offline.replay import season
    from wildsift.offline.replay.arrivals import read_arrivals, remembering
    from wildsift.offline.replay.outcome import as_json, describe
    from wildsift.station.settings import StationSettings
    from wildsift.system.folders import unread_beside
    from wildsift.system.progress import progress_bar
    from wildsift.system.settings import load_settings

    flags = {
        "cameras": [folder or labels.parent],
        "recorders": [],
        "method": method,
        "strategy": strategy,
        "camera_per_subfolder": camera_per_subfolder,
        "model": model,
    }
    settings = load_settings(StationSettings, config, flags)
    arrivals = read_arrivals(labels, folder, settings)
    embedder = PictureMedium().load_embedder(file=settings.model, method=settings.method)
    habits = season.Habits(answers, delay_days, wrong)
    with (
        remembering(embedder) if runs > 1 else nullcontext(embedder) as embedder,
        progress_bar("Replaying", runs * sum(len(burst.files) for burst in arrivals)) as advance,
    ):
        outcomes = [
            season.replay(arrivals, settings, embedder, habits, seed + run, advance)
            for run in range(runs)
        ]
    if json:
        print(as_json(outcomes))
        return
    print(*describe(outcomes), *unread_beside(labels, folder, "picture"), sep="\n")
    for report in outcomes[-1].models:
        print(f"{report['camera']}, {report['light']}: {report['summary']}")
