"""Shows each station in Home Assistant, by MQTT discovery."""

import json
import logging
import re
import sqlite3
import threading
import time
from collections.abc import Iterator

from wildsift.hub.alerts.sender import cover_of
from wildsift.hub.db import media, requests, sightings, species
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database, Store, reading
from wildsift.hub.fleet.status import Status, survey
from wildsift.hub.settings import HubSettings
from wildsift.mqtt.client import Link
from wildsift.mqtt.settings import BrokerSettings

log = logging.getLogger(__name__)

ROOT = "wildsift-hub"
AVAILABILITY = f"{ROOT}/status"
_EVERY_S = 5.0

_ENTITIES: dict[tuple[str, str], dict[str, object]] = {
    ("binary_sensor", "online"): {"name": "Online", "device_class": "connectivity"},
    ("sensor", "disk"): {
        "name": "Free disk",
        "device_class": "data_size",
        "state_class": "measurement",
        "unit_of_measurement": "GB",
    },
    ("sensor", "species"): {"name": "Last species", "icon": "mdi:paw"},
    ("image", "picture"): {"name": "Last picture", "content_type": "image/jpeg"},
}


def run_home_assistant(
    store: Store, settings: HubSettings, broker: BrokerSettings, stop: threading.Event
) -> None:
    """Every message is retained, so Home Assistant finds it whenever it starts."""
    will, wake = (AVAILABILITY, b"offline"), threading.Event()
    link = Link(broker, f"wildsift-{store.id}", "homeassistant/status", wake, will)
    link.start()
    sent: dict[str, int] = {}
    connections, pause = 0, 0.5
    try:
        while not stop.wait(pause):
            if connections != link.connections:
                connections, sent = link.connections, {}
            try:
                behind = not link.connected or not _publish(link, store, settings, sent)
            except sqlite3.OperationalError as error:
                log.debug("Cannot read the stations for Home Assistant: %s.", error)
                behind = False
            pause = 0.5 if behind else _EVERY_S
    finally:
        link.publish(*will, retain=True)
        link.stop()


def _publish(link: Link, store: Store, settings: HubSettings, sent: dict[str, int]) -> bool:
    """Send what has changed. False if the link had no room for all of it."""
    with reading(store.state) as db:
        for topic, payload in _messages(
            store, db, survey(db, store.state, settings.alerts, time.time())
        ):
            if sent.get(topic) != hash(payload):
                if not link.room:
                    return False
                link.publish(topic, payload, retain=True)
                sent[topic] = hash(payload)
    return True


def _messages(store: Store, db: Database, fleet: list[Status]) -> Iterator[tuple[str, bytes]]:
    yield AVAILABILITY, b"online"
    for status in fleet:
        name = picture = None
        if latest := sightings.latest_animal(db, status.name):
            name = species.common_name(db, latest.seen.species or "")
            cover = cover_of(db, status.name, latest.seen.burst or "")
            picture = media.read(db, cover.id, "preview") if cover else None
            if cover and not picture and status.unmetered:
                _fetch_once(store, cover)
        yield from station_messages(status, name, picture).items()


def _fetch_once(store: Store, cover: Frame) -> None:
    with store.writing() as db:
        if not requests.fetches(db, cover.id, now := time.time()):
            requests.fetch(db, [cover], "preview", "Home Assistant", now)


def station_messages(status: Status, seen: str | None, picture: bytes | None) -> dict[str, bytes]:
    """By topic. An empty message removes what was there, as for a revoked station."""
    # Discovery allows no dot in an id, and a station's name may have one.
    node = "wildsift_" + re.sub(r"[._]", lambda match: f"_{ord(match[0]):x}", status.name)
    health, base = status.health, f"{ROOT}/{status.name}"
    device = {"identifiers": [node], "name": status.name, "manufacturer": "wildsift"}
    messages = {}
    for (platform, key), facts in _ENTITIES.items():
        config = facts | {
            "unique_id": f"{node}_{key}",
            "device": device,
            "availability_topic": AVAILABILITY,
            "image_topic" if platform == "image" else "state_topic": f"{base}/{key}",
        }
        messages[f"homeassistant/{platform}/{node}/{key}/config"] = json.dumps(config).encode()
    free = health.free_bytes if health else None
    messages |= {  # Home Assistant reads None as unknown.
        f"{base}/online": b"ON" if status.state == "online" else b"OFF",
        f"{base}/disk": str(None if free is None else round(free / 1e9, 2)).encode(),
        f"{base}/species": str(seen).encode(),
        f"{base}/picture": picture or b"",
    }
    return dict.fromkeys(messages, b"") if status.state == "revoked" else messages
