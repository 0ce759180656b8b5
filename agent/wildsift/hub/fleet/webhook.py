"""Tells a webhook of each concern once, when it arises."""

import http.client
import json
import logging
import sqlite3
import threading
import time
import urllib.request

from wildsift.hub.db import stations
from wildsift.hub.db.store import Store, reading
from wildsift.hub.fleet.status import Concern, survey
from wildsift.hub.settings import AlertSettings
from wildsift.mqtt.client import Link

log = logging.getLogger(__name__)

EVERY_S = 60.0
MAX_PER_POST = 20


def run_webhook(store: Store, limits: AlertSettings, link: Link, stop: threading.Event) -> None:
    while not stop.wait(EVERY_S):
        try:
            if link.connected:  # Otherwise every station would seem silent.
                announce(store, limits, time.time())
        except (OSError, http.client.HTTPException, sqlite3.OperationalError) as error:
            # The error's own text may quote the address, which is a secret.
            cause = getattr(error, "reason", None) or type(error).__name__
            log.warning("The webhook failed: %s. Check alerts.webhook. Trying again.", cause)


def announce(store: Store, limits: AlertSettings, now: float) -> None:
    with reading(store.state) as db:
        announced = stations.announced(db)
        concerns = {
            (status.name, f"{concern.kind}/{concern.about}"): concern
            for status in survey(db, store.state, limits, now)
            for concern in status.concerns
        }
    new = [key for key in concerns if key not in announced][:MAX_PER_POST]
    if new and limits.webhook:
        _post(limits.webhook.get_secret_value(), [(key[0], concerns[key]) for key in new])
    with store.writing() as db:
        stations.note_announced(db, new, announced - concerns.keys())


def _post(url: str, concerns: list[tuple[str, Concern]]) -> None:
    text = "\n".join(f"{station}: {concern.text}" for station, concern in concerns)
    body = {
        # Chat services show this field, and would read <...> in it as a link or a mention.
        "text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        "alerts": [{"station": name, "kind": c.kind, "text": c.text} for name, c in concerns],
    }
    headers = {"Content-Type": "application/json", "User-Agent": "wildsift"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    urllib.request.urlopen(request, timeout=10).close()
