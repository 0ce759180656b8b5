"""Learns from the fleet: asks the hub for examples while the day's bytes allow."""

from wildsift.learning.species.visits import is_packed
from wildsift.mqtt.messages import Examples, Hello, Learn
from wildsift.station.db import frames, visits
from wildsift.station.db.store import Rank, Store
from wildsift.station.scoring.visits import VisitNamer
from wildsift.station.uplink.budget import Budget

_SHARE = 0.5  # Of the day's bytes, so that a new station's catching up leaves room for questions.


class FleetExamples:
    """The hub answers each request once, so a station gets no more than it has asked for."""

    def __init__(self, store: Store, namer: VisitNamer, budget: Budget) -> None:
        self._store = store
        self._namer = namer
        self._budget = budget
        self._has_asked = False

    def greet(self, hello: Hello) -> None:
        """Call before the hub's name is stored. Another hub has serials of its own."""
        if not hello.hub:
            return
        if hello.hub != self._store.recall("hub"):
            self._store.forget(self._key)
        self._store.remember("hub takes visits", hello.visits)
        self._has_asked, self._namer.has_news = False, True

    def ask(self) -> None:
        store = self._store
        if self._has_asked or not self._budget.has_left(_SHARE):
            return
        if store.recall("hub takes visits"):
            after, self._has_asked = store.recall(self._key, 0), True
            request = Learn(id=f"learn-{after}", embedder=self._namer.embedder, after=after)
            store.post(request, Rank.REPORT)

    def take(self, message: Examples) -> None:
        """One that comes twice or late changes nothing."""
        store, embedder = self._store, self._namer.embedder
        self._has_asked = False
        if message.embedder != embedder or message.until <= store.recall(self._key, 0):
            return
        store.remember(self._key, message.until)
        visits.save_renames(store, message.renames)
        for one in message.examples:
            # A station that has lost its database gets its own examples back.
            is_own = one.station == store.station and frames.find(store, one.frame)
            vector = one.vector if one.vector and is_packed(one.vector) and not is_own else None
            visits.save_example(
                store, (one.station, one.frame), embedder or "", one.species, vector
            )
        self._namer.relearn()

    @property
    def _key(self) -> str:
        return f"examples of {self._namer.embedder}"
