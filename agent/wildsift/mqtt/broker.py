"""A broker inside the process, for a station and hub on one machine. The field needs Mosquitto."""

import asyncio
import contextlib
import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from amqtt.broker import Broker
from amqtt.plugins.base import BaseAuthPlugin
from amqtt.session import Session
from pydantic import SecretStr

from wildsift.mqtt.settings import BrokerSettings


class OnePassword(BaseAuthPlugin):  # type: ignore[misc]
    """The password is random and lives in memory, so hashing it would only cost time."""

    @dataclass
    class Config:
        password: str = ""

    async def authenticate(self, *, session: Session) -> bool:
        given = (session.password or "").encode()
        return secrets.compare_digest(given, self.config.password.encode())


@contextlib.contextmanager
def embedded_broker() -> Iterator[BrokerSettings]:
    """Listen on a free loopback port, with a password that only this process knows."""
    for chatty in ("amqtt", "transitions"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    password = secrets.token_urlsafe()
    config = {
        "listeners": {"default": {"type": "tcp", "bind": address}},
        "plugins": {f"{__name__}.{OnePassword.__name__}": {"password": password}},
    }
    loop = asyncio.new_event_loop()
    broker = Broker(config, loop)
    loop.run_until_complete(broker.start())
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    try:
        yield BrokerSettings(
            url=f"mqtt://{address}", username="local", password=SecretStr(password)
        )
    finally:
        with contextlib.suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(timeout=2)
        loop.call_soon_threadsafe(loop.stop)
