"""What every route can ask for, and how pages are rendered."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from wildsift.core import words
from wildsift.hub.access.accounts import Authenticator, OneTimeLink
from wildsift.hub.access.broker import lacks_broker
from wildsift.hub.alerts.sender import Sender
from wildsift.hub.db import frames, stations, visits
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database, Store, reading
from wildsift.hub.fleet.status import Status, missing_note, survey
from wildsift.hub.labelling import queue
from wildsift.hub.results import Results
from wildsift.hub.settings import HubSettings
from wildsift.hub.sync.exchange import Exchange
from wildsift.results.pages import templates_of

_OWN_PAGE = re.compile(r"(/|(/[\w.-]+)+)(\?[\w%&+=./~-]*)?", re.ASCII)

_templates = templates_of("wildsift.hub.web")
_templates.filters |= {
    word.__name__: word
    for word in (words.ago, words.estimate, words.percent, words.plural, words.size, words.span)
}
_templates.globals["missing_note"] = missing_note
_templates.filters |= {"number": "{:,}".format, "moment": words.moment}


@dataclass(frozen=True)
class Hub:
    """The parts of a running hub that routes use."""

    settings: HubSettings
    store: Store
    exchange: Exchange
    queue: queue.Queue
    authenticator: Authenticator
    link: OneTimeLink | None
    results: Results
    sender: Sender

    @property
    def cookie(self) -> str:
        """Browsers share cookies between the ports of a host, so each hub names its own."""
        return f"wildsift-{self.store.id}"


@dataclass(frozen=True)
class RequestContext:
    """One request by someone who is logged in."""

    hub: Hub
    db: Database
    person: str
    session: str
    now: float
    request: Request

    def back(self, otherwise: str, anchor: str = "") -> RedirectResponse:
        """To the page of the form, with its camera, filter and page number."""
        return see((referring_page(self.request) or otherwise) + anchor)

    @contextmanager
    def writing(self) -> Iterator[Database]:
        with self.hub.store.writing() as db:
            yield db
        self.hub.store.wake.set()

    def fleet(self, only: str | None = None) -> list[Status]:
        settings = self.hub.settings
        return survey(self.db, settings.state, settings.alerts, self.now, only)

    def station(self, name: str) -> Status:
        if not (found := self.fleet(name)):
            raise HTTPException(404, "There is no such station.")
        return found[0]

    def page(
        self,
        template: str,
        fleet: list[Status] | None = None,
        status_code: int = 200,
        **values: object,
    ) -> HTMLResponse:
        fleet = self.fleet() if fleet is None else fleet
        return render(
            template,
            status_code,
            person=self.person,
            now=self.now,
            address=f"{self.request.url.path}?{self.request.url.query}".removesuffix("?"),
            waiting=sum(status.waiting for status in fleet),
            visits_waiting=visits.count_asked(self.db, self.now),
            attention=sum(bool(status.concerns) for status in fleet),
            trouble=self.hub.exchange.problem
            if fleet or not lacks_broker(self.hub.settings)
            else None,
            fleet=fleet,
            **values,
        )


def render(template: str, status_code: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status_code)


def see(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


def own_page(path: str) -> str | None:
    """The path, if it is safe to send a browser there."""
    return path if _OWN_PAGE.fullmatch(path) else None


def referring_page(request: Request) -> str | None:
    """The page that a form was sent from."""
    return own_page(re.sub(r"^https?://[^/]*", "", request.headers.get("referer", "")))


def find_frame(db: Database, station: str, frame: str) -> Frame:
    if (row := frames.find(db, station, frame)) is None:
        raise HTTPException(404, "There is no such frame.")
    return row


def find_changeable(db: Database, station: str, frame: str) -> Frame:
    check_not_revoked(db, station)
    return find_frame(db, station, frame)


def check_not_revoked(db: Database, station: str) -> None:
    if all(row.revoked for row in stations.listed(db, station)):
        raise HTTPException(409, "This station is revoked, or has not connected yet.")


def _context(request: Request) -> Iterator[RequestContext]:
    hub: Hub = request.app.state.hub
    with reading(hub.settings.state) as db:
        yield RequestContext(
            hub, db, request.state.person, request.cookies[hub.cookie], time.time(), request
        )


Context = Annotated[RequestContext, Depends(_context)]
