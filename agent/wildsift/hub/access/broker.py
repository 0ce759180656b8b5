"""The hub's own Mosquitto, which it runs when no other broker is set."""

import errno
import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.hub.access.enrolment import HUB_USER, broker_folder, own_address
from wildsift.hub.settings import HubSettings
from wildsift.mqtt.settings import BrokerSettings

log = logging.getLogger(__name__)


APPARMOR_PROFILE = Path("/etc/apparmor.d/mosquitto")  # Ubuntu ships it.


def lacks_broker(settings: HubSettings) -> bool:
    """None was named, and no enrolment has set one up yet."""
    return not (settings.has_broker or own_address(settings))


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
    logins = _logins(folder)
    with _start(folder) as process:
        try:
            while not stop.wait(0.5):
                if process.poll() is not None:
                    raise WildsiftError(f"Mosquitto stopped, and says why above. {_cure(folder)}")
                if logins != (logins := _logins(folder)):
                    process.send_signal(signal.SIGHUP)  # It also drops those who no longer pass.
        finally:
            process.terminate()


def _cure(folder: Path) -> str:
    listener = re.search(r"(?m)^listener (\d+)", (folder / "mosquitto.conf").read_text())
    if listener and _is_taken(int(listener[1])):
        return f"Its port {listener[1]} is in use: stop the other broker or set broker.url to it."
    if APPARMOR_PROFILE.exists():
        local = APPARMOR_PROFILE.parent / "local" / APPARMOR_PROFILE.name
        return (
            f'AppArmor may keep it from its files. Add the line "{folder.resolve()}/**" r, (with'
            f" its quotes and comma) to {local}, then run:"
            f" sudo apparmor_parser -r {APPARMOR_PROFILE}"
        )
    return f"Check the files in {folder}."


def _is_taken(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False


def _logins(folder: Path) -> bytes:
    return (folder / "passwords").read_bytes() + (folder / "acl").read_bytes()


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
        env={},  # The hub's may hold secrets, and its line to systemd.
        user=account,
        group=account,
        extra_groups=[] if account else None,
        stdin=subprocess.DEVNULL,
        process_group=0,  # Ctrl-C is for the hub, which then stops Mosquitto.
    )
