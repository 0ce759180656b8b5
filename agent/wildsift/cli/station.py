"""wildsift station"""

import typer

from wildsift.cli import options

app = typer.Typer()


@app.command()
def station(
    folders: options.Folders = None,
    config: options.Config = None,
    broker: options.Broker = None,
    name: options.Name = None,
    state: options.State = None,
    labels: options.Labels = None,
    model: options.Model = None,
    method: options.MethodOption = None,
    strategy: options.StrategyOption = None,
    camera_per_subfolder: options.PerSubfolder = None,
    dry_run: options.DryRun = None,
) -> None:
    """Watch folders, ask over MQTT, and quarantine empty frames."""
    from wildsift.station.daemon import run_station
    from wildsift.station.settings import StationSettings
    from wildsift.system.settings import load_settings
    from wildsift.system.systemd import stop_on_signals

    flags = options.station_flags(
        folders, state, labels, model, method, strategy, camera_per_subfolder, dry_run
    )
    flags |= {"broker.url": broker, "name": name}
    run_station(load_settings(StationSettings, config, flags), stop_on_signals())
