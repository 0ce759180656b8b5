"""The thread that raises alerts and delivers them."""

import logging
import sqlite3
import threading
import time

from wildsift.core.terms import DAY
from wildsift.hub.alerts import delivery, raising
from wildsift.hub.alerts.notices import Notice
from wildsift.hub.db import alerts, media, requests, sightings
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database, Store, reading
from wildsift.hub.fleet.status import HOUR, survey
from wildsift.hub.results import Results
from wildsift.hub.settings import HubSettings
from wildsift.mqtt.client import Link

log = logging.getLogger(__name__)

WAIT_FOR_PICTURE_S = 25.0
_FETCH_AFTER_S = 5.0  # A station that knows the watchlist has sent the picture by then.
_SURVEY_EVERY_S = 60.0
_FIRST_RETRY_S = 15.0
_GIVE_UP_S = 3 * DAY


class Sender:
    def __init__(self, store: Store, settings: HubSettings, results: Results) -> None:
        self._store, self._settings, self._results = store, settings, results

    def run(self, link: Link, stop: threading.Event) -> None:
        with self._store.writing() as db:
            alerts.resume_interrupted(db)
        surveyed = time.monotonic()
        while not stop.wait(1):
            try:
                # Without the broker, every station would seem silent.
                if link.connected and time.monotonic() > surveyed + _SURVEY_EVERY_S:
                    surveyed = time.monotonic()
                    self.survey(time.time())
                self.step(time.time(), stop)
            except sqlite3.OperationalError as error:  # The exchange tells people of a full disk.
                log.debug("Cannot raise alerts: %s.", error)

    def survey(self, now: float) -> None:
        """Raise the stations' new concerns, and the digest if it is due."""
        with reading(self._store.state) as db:
            if not (to := raising.recipients(db, self._settings)):
                return
            fleet = survey(db, self._store.state, self._settings.alerts, now)
            due = alerts.rules(db).digest_due(alerts.settings(db).digest_at, now)
            digest = raising.digest(db, fleet, self._results.season(), now) if due else None
        with self._store.writing() as db:
            raising.raise_concerns(db, fleet, to, now)
            if digest:
                alerts.add(db, digest.model_dump_json(), to, now)
                alerts.update_settings(db, digest_at=now)

    def step(self, now: float, stop: threading.Event | None = None) -> None:
        """Raise the new visits, and deliver what is due."""
        with self._store.writing() as db:
            raising.raise_visits(db, self._settings, now)
            due = alerts.due(db, now)
        failing = set()
        for alert in due:
            if stop and stop.is_set():
                return
            if alert.address not in failing and not self._deliver(alert, now):
                failing.add(alert.address)

    def send(self, url: str | None, notice: Notice, picture: bytes | None = None) -> None:
        """To an Apprise address, or with None to the webhook. Raises DeliveryError."""
        if url:
            delivery.notify(url, notice, picture)
        elif webhook := self._settings.alerts.webhook:
            delivery.post(webhook.get_secret_value(), notice, picture)
        else:
            raise delivery.DeliveryError("The webhook is no longer in the settings.")

    def _deliver(self, alert: alerts.Alert, now: float) -> bool:
        """False if the address did not take it."""
        with self._store.writing() as db:
            url = alerts.addresses(db).get(alert.address)
            if url is None and alert.address != alerts.WEBHOOK:
                alerts.set_state(db, alert, "failed", "Its address was removed.")
                return True
            cover = cover_of(db, alert.station, alert.burst) if alert.station else None
            if cover and (cover.private or sightings.shows_person(db, cover.station, cover.burst)):
                alerts.set_state(db, alert, "failed", "It turned out to show a person.")
                return True
            picture = media.read(db, cover.id, "preview") if cover else None
            if cover and not picture and now < alert.at + WAIT_FOR_PICTURE_S:
                if now > alert.at + _FETCH_AFTER_S and not requests.fetches(db, cover.id, now):
                    requests.fetch(db, [cover], "preview", "an alert", now)
                return True
            alerts.set_state(db, alert, "sending")
        try:
            self.send(url, Notice.model_validate_json(alert.notice), picture)
        except delivery.DeliveryError as error:
            log.warning("An alert was not delivered. %s", error)
            with self._store.writing() as db:
                if now > alert.at + _GIVE_UP_S:
                    alerts.set_state(db, alert, "failed", str(error))
                else:
                    wait = min(_FIRST_RETRY_S * 2 ** min(alert.tries, 10), HOUR)
                    alerts.try_later(db, alert, str(error), now + wait)
            return False
        with self._store.writing() as db:
            alerts.set_state(db, alert, "sent")
        return True


def cover_of(db: Database, station: str, burst: str) -> Frame | None:
    return next(iter(sightings.covers(db, station, [burst])), None)
