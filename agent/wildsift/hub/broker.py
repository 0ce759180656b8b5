"""The hub's own Mosquitto, which it runs when no other broker is set."""

import logging
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

from wildsift.errors import WildsiftError
from wildsift.hub.enrolment import HUB_USER, broker_folder, own_address
from wildsift.hub.settings import HubSettings
from wildsift.link.settings import BrokerSettings

log = logging.getLogger(__name__)


def broker_for(settings: HubSettings) -> BrokerSettings:
    """How the hub reaches its broker, be it its own or another."""
    if (address := own_address(settings)) is None:
        return settings.broker
    return BrokerSettings(
        url=f"mqtts://127.0.0.1:{address.port}",
        username=HUB_USER,
        password_file=settings.state / "hub.password",
        ca_file=broker_folder(settings.state) / "ca.crt",
    )


def run_mosquitto(state: Path, stop: threading.Event) -> None:
    """Run it until `stop`, and have it take up each enrolment and revocation."""
    folder = broker_folder(state)
    while not stop.is_set():
        config, logins = _contents(folder)
        with _start(folder) as process:
            while not stop.wait(0.5) and process.poll() is None:
                new_config, new_logins = _contents(folder)
                if new_config != config:
                    break
                if new_logins != logins:
                    logins = new_logins
                    process.send_signal(signal.SIGHUP)  # It also drops those who no longer pass.
            else:
                if not stop.is_set():
                    raise WildsiftError(
                        "Mosquitto stopped, and says why above. If its port is in use, stop the"
                        " other broker or set broker.url to it."
                    )
            process.terminate()


def _contents(folder: Path) -> tuple[list[bytes], list[bytes]]:
    """What takes a restart, and what takes a reload."""
    files = ("mosquitto.conf", "server.crt", "passwords", "acl")
    contents = [(folder / name).read_bytes() for name in files]
    return contents[:2], contents[2:]


def _start(folder: Path) -> subprocess.Popen[bytes]:
    search = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/usr/local/sbin"])
    if not (mosquitto := shutil.which("mosquitto", path=search)):
        raise WildsiftError("Mosquitto is not installed. Install it: sudo apt install mosquitto")
    command = [mosquitto, "-c", "mosquitto.conf"]
    if setpriv := shutil.which("setpriv"):  # So that it ends even with a hub that is killed.
        command = [setpriv, "--pdeathsig", "TERM", *command]
    account = None
    if os.geteuid() == 0:  # Mosquitto would give up root itself, and then not read its files.
        account = "mosquitto"
        try:
            for path in [folder, *folder.iterdir()]:
                shutil.chown(path, group=account)
        except LookupError:
            raise WildsiftError("Mosquitto must not run as root. Run the hub as a user.") from None
    log.info("Starting Mosquitto with the files in %s.", folder)
    return subprocess.Popen(
        command,
        cwd=folder,
        user=account,
        group=account,
        extra_groups=[] if account else None,
        stdin=subprocess.DEVNULL,
        process_group=0,  # Ctrl-C is for the hub, which then stops Mosquitto.
    )
