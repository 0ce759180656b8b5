"""Stations' credentials, and the Mosquitto files in STATE/broker that admit them."""

import base64
import hashlib
import json
import secrets
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from wildsift import SHIPPED
from wildsift.core.errors import WildsiftError
from wildsift.hub.access.files import write_private
from wildsift.hub.db import stations
from wildsift.hub.db.schema import FILE
from wildsift.hub.db.store import reading
from wildsift.hub.settings import HubSettings
from wildsift.mqtt.settings import BrokerSettings, is_loopback
from wildsift.mqtt.topics import check_station_name

HUB_USER = "_hub"  # No station's name starts like this.
DEFAULT_PORT = 8883
_SHARED = 0o640  # Mosquitto may read these through its group.


class Address(NamedTuple):
    """Where stations reach the hub's own broker. The last host is the one given to new ones."""

    hosts: list[str]
    port: int


def broker_folder(state: Path) -> Path:
    return state / "broker"


def own_address(settings: HubSettings) -> Address | None:
    """None unless the hub runs the broker itself."""
    path = broker_folder(settings.state) / "address.json"
    if settings.has_broker or not path.exists():
        return None
    return Address(**json.loads(path.read_bytes()))


def enrolled_stations(state: Path) -> list[str]:
    return [user for user in _read_passwords(state) if user != HUB_USER]


def revoked_stations(state: Path) -> set[str]:
    path = state / "revoked"
    return set(path.read_text().split()) if path.exists() else set()


def enroll(settings: HubSettings, name: str, out: Path, host: str | None, port: int | None) -> None:
    """Admit a station with a new password, and write what it needs into the folder `out`."""
    _check_name(name)
    if (out / "station.toml").exists() and not (out / "password").exists():
        raise WildsiftError(f"{out} has a station.toml of its own. Choose another --out.")
    state = settings.state
    if name in enrolled_stations(state):  # A new password would cut off a station in the field.
        raise WildsiftError(
            f"{name} is already enrolled. Choose another name, or first: wildsift hub revoke {name}"
        )
    acl = (SHIPPED / "config/acl").read_text()
    acl = acl.replace(f"user {HUB_USER}", f"user {settings.broker.username or HUB_USER}")
    write_private(broker_folder(state) / "acl", acl, _SHARED)
    if not settings.has_broker:
        broker = _set_up_broker(settings, host, port)
    elif host or port:
        url = _url(host or settings.broker.host, port or settings.broker.port, settings.broker.tls)
        broker = _checked(settings.broker.model_dump() | {"url": url})
    else:
        broker = settings.broker

    password = secrets.token_urlsafe(24)
    lines = [f'name = "{name}"', '# cameras = ["/srv/camera"]', "", "[broker]"]
    lines += [
        f"url = {json.dumps(broker.url)}",
        f'username = "{name}"',
        'password_file = "password"',
    ]
    if broker.ca_file:
        write_private(out / "ca.crt", broker.ca_file.read_bytes(), 0o644)
        lines.append('ca_file = "ca.crt"')
    if broker.allow_plain:
        lines.append("allow_plain = true")
    write_private(out / "password", password + "\n")
    write_private(out / "station.toml", "\n".join(lines) + "\n", 0o644)

    if settings.broker.username and (own := settings.broker.read_password()):
        _set_password(state, settings.broker.username, own)
    _set_password(state, name, password)
    _write_revoked(state, revoked_stations(state) - {name})


def revoke(state: Path, name: str) -> None:
    if name in enrolled_stations(state):
        _set_password(state, name, None)
    elif not _has_reported(state, name):
        raise WildsiftError(f"There is no station {name} in {state}. Check the name and --state.")
    _write_revoked(state, revoked_stations(state) | {name})


def _has_reported(state: Path, name: str) -> bool:
    if not (state / FILE).exists():
        return False
    with reading(state) as db:
        return bool(stations.listed(db, name))


def _set_up_broker(settings: HubSettings, host: str | None, port: int | None) -> BrokerSettings:
    from wildsift.hub.access import certificates  # A running hub has no need of its library.

    state, folder = settings.state, broker_folder(settings.state)
    before = own_address(settings) or Address([], DEFAULT_PORT)
    if not (host := host or (before.hosts and before.hosts[-1]) or None):
        raise WildsiftError(
            "The first enrolment sets up the broker. Add --host with the name or address"
            " at which stations reach this machine."
        )
    if port and port != before.port and before.hosts and enrolled_stations(state):
        raise WildsiftError(f"The enrolled stations use port {before.port}. Leave out --port.")
    hosts = [*(earlier for earlier in before.hosts if earlier != host), host]
    address = Address(hosts, port or before.port)
    broker = _checked({"url": _url(host, address.port, tls=True), "ca_file": folder / "ca.crt"})
    if address == before:
        return broker

    authority = state / "authority.key"  # Outside the folder that Mosquitto reads.
    if not before.hosts:
        write_private(authority, certificates.new_key())
        write_private(
            folder / "ca.crt", certificates.authority_certificate(authority.read_bytes()), _SHARED
        )
        write_private(folder / "server.key", certificates.new_key(), _SHARED)
        password = secrets.token_urlsafe(24)
        write_private(state / "hub.password", password + "\n")
        _set_password(state, HUB_USER, password)
    certificate = certificates.server_certificate(
        (folder / "server.key").read_bytes(), authority.read_bytes(), [*hosts, "127.0.0.1"]
    )
    write_private(folder / "server.crt", certificate, _SHARED)
    listener = f"listener {address.port}" + " 127.0.0.1" * all(map(is_loopback, hosts))
    config = (SHIPPED / "config/mosquitto.conf").read_text()
    config = config.replace(f"listener {DEFAULT_PORT}", listener)
    write_private(folder / "mosquitto.conf", config, _SHARED)
    write_private(folder / "address.json", json.dumps(address._asdict()), _SHARED)
    return broker


def _url(host: str, port: int, tls: bool) -> str:
    return f"{'mqtts' if tls else 'mqtt'}://{f'[{host}]' if ':' in host else host}:{port}"


def _checked(values: dict[str, object]) -> BrokerSettings:
    try:
        return BrokerSettings.model_validate(values)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise WildsiftError(f"Bad --host or --port: {cause}.") from None


def _check_name(name: str) -> None:
    try:
        check_station_name(name)
    except ValueError as error:
        raise WildsiftError(f"Cannot use the name {name!r}: {error}.") from None


def _write_revoked(state: Path, names: set[str]) -> None:
    write_private(state / "revoked", "".join(f"{name}\n" for name in sorted(names)))


def _read_passwords(state: Path) -> dict[str, str]:
    path = broker_folder(state) / "passwords"
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(line.split(":", 1) for line in lines if ":" in line)


def _set_password(state: Path, user: str, password: str | None) -> None:
    hashes = _read_passwords(state)
    if password is None:
        del hashes[user]
    else:
        # Mosquitto 2's own scheme and rounds, which suffice for passwords that are random.
        salt, rounds = secrets.token_bytes(12), 101
        key = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, rounds)
        hashes[user] = f"$7${rounds}$" + "$".join(base64.b64encode(b).decode() for b in (salt, key))
    text = "".join(f"{name}:{hashed}\n" for name, hashed in hashes.items())
    write_private(broker_folder(state) / "passwords", text, _SHARED)
