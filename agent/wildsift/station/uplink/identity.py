"""What tells this station from one of the same name, or from a clone of its card."""

import hashlib
import uuid

from wildsift.mqtt.messages import new_id
from wildsift.station.db.store import Store

_RANDOM_ADDRESS = 1 << 40  # uuid sets this bit where it finds no network card.


def instance_id(store: Store) -> str:
    """Stays through restarts and a new name. A copy of the state on another machine gets a new."""
    return _digest(_secret(store))


def client_id(store: Store) -> str:
    """Whoever knows it can throw the station off the broker, so it is never published."""
    return f"ws-{_digest(_secret(store), store.station)}"


def _secret(store: Store) -> str:
    address = uuid.getnode()
    machine = _digest(0 if address & _RANDOM_ADDRESS else address, store.state.resolve())
    if store.recall("machine") != machine:
        store.remember("machine", machine)
        store.remember("client", new_id())
    return str(store.recall("client"))


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
