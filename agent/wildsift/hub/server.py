"""Runs the hub: the exchange with stations, the dashboard, and whatever else is set."""

import logging
import socket
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing

import uvicorn

from wildsift.core.errors import WildsiftError
from wildsift.hub.access.accounts import Authenticator, OneTimeLink, read_users
from wildsift.hub.access.broker import run_mosquitto
from wildsift.hub.access.enrolment import own_address
from wildsift.hub.alerts.home_assistant import run_home_assistant
from wildsift.hub.alerts.sender import Sender
from wildsift.hub.db import frames
from wildsift.hub.db.store import Store
from wildsift.hub.labelling.queue import Queue
from wildsift.hub.results import Results
from wildsift.hub.settings import HubSettings
from wildsift.hub.sync.exchange import Exchange
from wildsift.hub.web.app import create_app
from wildsift.hub.web.context import Hub
from wildsift.system.systemd import Watchdog, notify

log = logging.getLogger(__name__)


def run_hub(
    settings: HubSettings,
    stop: threading.Event,
    one_time_link: bool = False,
    *,
    service: bool = False,
) -> None:
    """Block until `stop`. A worker that fails stops the rest, and its error is raised here."""
    while not stop.is_set():
        _serve(settings, stop, one_time_link, service)


def _serve(
    settings: HubSettings, stop: threading.Event, one_time_link: bool, service: bool
) -> None:
    """Also ends when an enrolment sets up the hub's own broker, or changes its address."""
    own_broker = own_address(settings)
    with closing(Store(settings.state)) as store, _listen(settings) as listener:
        with store.writing() as db:
            frames.recount(db)
        exchange = Exchange(store, settings)
        address = settings.url or _address(settings, listener.getsockname()[1])
        link = OneTimeLink(address) if one_time_link else None
        results, logins = Results(store), Authenticator(settings.state)
        sender = Sender(store, settings, results)
        hub = Hub(settings, store, exchange, Queue(), logins, link, results, sender)
        web = _web_server(hub)
        ending = threading.Event()
        workers: list[Callable[[], None]] = [
            lambda: exchange.run(ending),
            lambda: web.run([listener]),
            lambda: results.run(ending),
            lambda: sender.run(exchange.link, ending),
        ]
        if home := settings.home_assistant:
            workers.append(lambda: run_home_assistant(store, settings, home, ending))
        if own_broker:
            workers.append(lambda: run_mosquitto(settings.state, ending))

        with ThreadPoolExecutor(len(workers), "hub") as pool:
            try:
                running = [pool.submit(worker) for worker in workers]
                _announce(hub, address)
                watchdog = Watchdog()
                if service:
                    notify("READY=1")
                while not stop.is_set() and not wait(running, 0.2, FIRST_COMPLETED).done:
                    if own_address(settings) != own_broker:
                        break
                    if service and exchange.working:
                        watchdog.feed()
            finally:
                ending.set()
                store.wake.set()
                web.should_exit = True
        for worker in running:
            worker.result()


def _announce(hub: Hub, address: str) -> None:
    if hub.link:
        hub.link.issue()
        return
    log.info("The dashboard is at %s.", address)
    if not read_users(hub.settings.state):
        log.warning("Nobody can log in yet. Add a user: wildsift hub user NAME")


def _listen(settings: HubSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=512)
    except OSError as error:
        raise WildsiftError(
            f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}."
            " Choose another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(settings: HubSettings, port: int) -> str:
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    scheme = "https" if settings.tls_certificate else "http"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def _web_server(hub: Hub) -> uvicorn.Server:
    settings = hub.settings
    config = uvicorn.Config(
        create_app(hub),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=3,
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_key,
    )
    try:
        config.load()
    except OSError as error:
        raise WildsiftError(
            f"Cannot use {settings.tls_certificate} with {settings.tls_key}: {error}."
            " Set tls_certificate and tls_key to matching PEM files."
        ) from None
    return uvicorn.Server(config)
