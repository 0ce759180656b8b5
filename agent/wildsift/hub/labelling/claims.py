"""Keeps two people from getting the same frame or visit."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar

CLAIM_S = 300.0  # An open page renews its claims; a closed one's run out.

Key = TypeVar("Key")


class Claim(NamedTuple):
    holder: str  # A page: its session, and then its tab.
    station: str
    at: float


class Claims(Generic[Key]):
    def __init__(self) -> None:
        self._claims: dict[Key, Claim] = {}
        self._lock = threading.Lock()

    @contextmanager
    def renewing(self, holder: str, now: float) -> Iterator[dict[Key, Claim]]:
        """The others' claims, to which the holder adds all that it wants to have now."""
        with self._lock:
            self._claims = {
                key: claim
                for key, claim in self._claims.items()
                if claim.at + CLAIM_S > now and claim.holder != holder
            }
            yield self._claims

    def release(self, session: str) -> None:
        """Give up the claims of all its pages."""
        with self._lock:
            claims = self._claims.items()
            self._claims = {key: one for key, one in claims if not one.holder.startswith(session)}
