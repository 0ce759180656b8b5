"""wildsift hub: run the dashboard, and manage its users and stations."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wildsift.core.errors import WildsiftError

if TYPE_CHECKING:
    from wildsift.hub.settings import HubSettings

app = typer.Typer(name="hub")

Config = Annotated[Path | None, typer.Option(help="The hub's TOML file.")]
State = Annotated[Path | None, typer.Option(help="The folder of the hub's data.")]
Broker = Annotated[str | None, typer.Option(help="A broker of your own: mqtt[s]://HOST:PORT.")]


def _settings(
    context: typer.Context, config: Path | None, flags: dict[str, object]
) -> "HubSettings":
    """Options count before a subcommand as well as after it."""
    from wildsift.hub.settings import HubSettings
    from wildsift.system.settings import load_settings

    outer_config, outer_flags = context.obj
    given = {key: value for key, value in flags.items() if value is not None}
    config, flags = config or outer_config, outer_flags | given
    # Under sudo, `user`, `enroll` and `revoke` mean the hub that `install` set up.
    managing = context.command.name != "hub"
    if managing and not (config or flags["state"] or os.environ.get("WILDSIFT_STATE")):
        from wildsift.deploy.layout import config_file

        config = config_file("hub") if config_file("hub").exists() else None
    return load_settings(HubSettings, config, flags)


@app.callback(invoke_without_command=True)
def hub(
    context: typer.Context,
    config: Config = None,
    broker: Broker = None,
    state: State = None,
    port: Annotated[int | None, typer.Option(help="The dashboard's port. [default: 8470]")] = None,
) -> None:
    """Run a fleet's dashboard, or manage its users and stations."""
    context.obj = config, {"broker.url": broker, "state": state, "port": port}
    if context.invoked_subcommand is None:
        from wildsift.hub.server import run_hub
        from wildsift.system.systemd import stop_on_signals

        run_hub(_settings(context, None, {}), stop_on_signals(), service=True)


@app.command()
def user(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="Leave it out to list the users.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the user.")] = False,
    config: Config = None,
    state: State = None,
) -> None:
    """Add a user or set a new password. It is asked for, or read from standard input."""
    from wildsift.hub.access import accounts

    folder = _settings(context, config, {"state": state}).state
    if name is None and remove:
        raise WildsiftError("Name the user to remove.")
    if name is None:
        print("\n".join(accounts.read_users(folder)) or f"There are no users in {folder}.")
    elif remove:
        accounts.remove_user(folder, name)
        print(f"Removed {name}, who is now logged out.")
    else:
        if sys.stdin.isatty():
            password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
        else:
            password = sys.stdin.readline().rstrip("\r\n")
        accounts.set_user(folder, name, password)
        print(f"{name} can now log in to the hub in {folder}.")


@app.command()
def enroll(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The station's name.")],
    host: Annotated[
        str | None, typer.Option(help="The name or address at which stations reach the broker.")
    ] = None,
    port: Annotated[int | None, typer.Option(help="The broker's port. [default: 8883]")] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder for the station's files. [default: ./NAME]")
    ] = None,
    config: Config = None,
    broker: Broker = None,
    state: State = None,
) -> None:
    """Admit a station, and write its config and credentials. The first sets up the broker."""
    from wildsift.hub.access import enrolment

    settings = _settings(context, config, {"state": state, "broker.url": broker})
    out = out or Path(name)
    again = name in enrolment.revoked_stations(settings.state)
    enrolment.enroll(settings, name, out, host, port)
    print(f"Enrolled {name}. Copy the folder {out} to the station, in private, and run there:")
    print(f"    wildsift station CAMERA_FOLDER --config {out.name}/station.toml")
    print("or, to have it start at boot:")
    print(f"    sudo wildsift install station CAMERA_FOLDER --enrollment {out.name}")
    if again:
        print("If it still runs with its old password, restart it once the new one is in place.")
    if (address := enrolment.own_address(settings)) is None:
        folder = enrolment.broker_folder(settings.state)
        print(f"Give your Mosquitto {folder}/passwords and {folder}/acl, and reload it.")
    else:
        print(f"`wildsift hub` runs the broker. Let stations reach port {address.port} here.")


@app.command()
def revoke(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The station's name.")],
    config: Config = None,
    state: State = None,
) -> None:
    """Shut a station out. Its records stay, and enrolling it again lets it back in."""
    from wildsift.hub.access import enrolment

    settings = _settings(context, config, {"state": state})
    enrolment.revoke(settings.state, name)
    print(f"Revoked {name}.")
    if enrolment.own_address(settings) is None:
        print("The hub now ignores it. Remove its login from your broker too.")
