"""What every route can ask for, and how pages are rendered."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from wildsift.hub.access.accounts import Authenticator, OneTimeLink
from wildsift.hub.access.broker import lacks_broker
from wildsift.hub.db import frames, stations
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database, Store, reading
from wildsift.hub.fleet import words
from wildsift.hub.fleet.status import Status, survey
from wildsift.hub.labelling import queue
from wildsift.hub.settings import HubSettings
from wildsift.hub.sync.exchange import Exchange

_templates = Environment(
    loader=PackageLoader("wildsift.hub.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    word.__name__: word
    for word in (words.ago, words.estimate, words.percent, words.plural, words.size, words.span)
}
_templates.filters["number"] = "{:,}".format


@dataclass(frozen=True)
class Hub:
    """The parts of a running hub that routes use."""

    settings: HubSettings
    store: Store
    exchange: Exchange
    queue: queue.Queue
    authenticator: Authenticator
    link: OneTimeLink | None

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
            waiting=sum(status.waiting for status in fleet),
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
            hub, db, request.state.person, request.cookies[hub.cookie], time.time()
        )


Context = Annotated[RequestContext, Depends(_context)]
