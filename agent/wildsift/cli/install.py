import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from wildsift.deploy.install import Step
    from wildsift.deploy.layout import Role

app = typer.Typer(
    name="install",
    help="Set up a station or the hub as a service that starts at boot. Safe to run again.",
    no_args_is_help=True,
)

User = Annotated[
    str | None, typer.Option(help="Run as this existing user instead of a new one, wildsift.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List the steps and change nothing.")]
Remove = Annotated[
    bool, typer.Option("--remove", help="Remove the service. Pictures, state and config stay.")
]


@app.command()
def station(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(help="Added to those it has. One with only recordings is a recorder's."),
    ] = None,
    recorder: Annotated[
        list[Path] | None, typer.Option(help="A recorder's, even if empty.")
    ] = None,
    enrollment: Annotated[
        Path | None, typer.Option(help="The folder that `wildsift hub enroll` wrote.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="Copy it and those beside it.")] = None,
    sound_model: Annotated[Path | None, typer.Option(help="The same for sound.")] = None,
    user: User = None,
    dry_run: DryRun = False,
    remove: Remove = False,
) -> None:
    """Install the station, which watches camera folders."""
    from wildsift.deploy.config import station_config
    from wildsift.deploy.install import installation

    _prepare(dry_run)
    if remove:
        _remove("station", dry_run)
        return
    config = station_config(folders or [], recorder or [], enrollment, model, sound_model)
    closing = "The station runs. Check it with: sudo wildsift doctor"
    _carry_out(installation(config, user), dry_run, closing)


@app.command()
def hub(user: User = None, dry_run: DryRun = False, remove: Remove = False) -> None:
    """Install the hub, which serves the dashboard."""
    from wildsift.deploy.config import hub_config
    from wildsift.deploy.install import installation

    _prepare(dry_run)
    if remove:
        _remove("hub", dry_run)
        return
    closing = "The hub runs. Next: sudo wildsift hub user NAME, and sudo wildsift hub enroll NAME"
    _carry_out(installation(hub_config(), user), dry_run, closing)


def _prepare(dry_run: bool) -> None:
    from wildsift.deploy.install import require_systemd_and_root

    if not dry_run:
        require_systemd_and_root()
    # The service will not have this shell's variables, so they must not shape its config.
    for name in os.environ.keys() - {"WILDSIFT_CACHE"}:
        if name.startswith("WILDSIFT_"):
            del os.environ[name]
    os.umask(0o022)


def _remove(role: "Role", dry_run: bool) -> None:
    from wildsift.deploy import layout
    from wildsift.deploy.install import removal

    kept = f"Pictures, quarantine, {layout.STATE} and {layout.CONFIG} are untouched."
    _carry_out(removal(role), dry_run, f"The {role} is not installed now. {kept}")


def _carry_out(steps: "list[Step]", dry_run: bool, closing: str) -> None:
    for step in steps:
        print(step.description, flush=True)
        if not dry_run:
            step.run()
    print("That was a dry run: nothing has changed." if dry_run else closing)
