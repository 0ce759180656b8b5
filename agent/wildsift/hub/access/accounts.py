"""People who may log in, and their sessions."""

import hashlib
import json
import secrets
import threading
from collections import deque
from functools import cache
from pathlib import Path

from pwdlib import PasswordHash

from wildsift.core.errors import WildsiftError
from wildsift.core.terms import DAY
from wildsift.hub.access.files import write_private
from wildsift.hub.db import sessions
from wildsift.hub.db.store import Database

SESSION_S = 30 * DAY
MIN_PASSWORD = 10
LOCKOUT_S = 900.0
TRIES_PER_NAME_AND_ADDRESS, TRIES_PER_ADDRESS, TRIES_PER_NAME = 5, 50, 50

_hasher = PasswordHash.recommended()


class LockedOutError(WildsiftError):
    pass


def read_users(state: Path) -> dict[str, str]:
    """Names with their password hashes."""
    path = state / "users.json"
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise WildsiftError(f"{path} is damaged. Delete it and add the users again.") from error


def find_user(users: dict[str, str], name: str) -> str | None:
    """Letter case does not count, as phones capitalize what is typed."""
    return next((user for user in users if user.casefold() == name.strip().casefold()), None)


def set_user(state: Path, name: str, password: str) -> None:
    name = name.strip()
    if not (0 < len(name) <= 64 and name.isprintable()):
        raise WildsiftError("A user's name has 1 to 64 printable characters.")
    if len(password) < MIN_PASSWORD:
        raise WildsiftError(f"The password is too short. Use at least {MIN_PASSWORD} characters.")
    users = read_users(state)
    users[find_user(users, name) or name] = _hasher.hash(password)
    write_private(state / "users.json", json.dumps(users, indent=1))


def remove_user(state: Path, name: str) -> None:
    users = read_users(state)
    if (user := find_user(users, name)) is None:
        raise WildsiftError(f"There is no user {name} in {state}. Check the name and --state.")
    del users[user]
    write_private(state / "users.json", json.dumps(users, indent=1))


@cache
def _decoy() -> str:
    """Checked for an unknown name, so that it takes as long as a known one."""
    return _hasher.hash(secrets.token_hex())


class Authenticator:
    """Checks passwords one at a time, which also bounds the memory that hashing takes."""

    def __init__(self, state: Path) -> None:
        self._state = state
        # When, for which name, from which address, and against which password hash.
        self._failures: deque[tuple[float, str, str, str | None]] = deque()
        self._lock = threading.Lock()

    def check(self, name: str, password: str, address: str, now: float) -> str | None:
        """The user's name as it was set, if the password is right."""
        with self._lock:
            while self._failures and self._failures[0][0] < now - LOCKOUT_S:
                self._failures.popleft()
            key = name.strip().casefold()[:64]
            users = read_users(self._state)
            user = find_user(users, name)
            hashed = users[user] if user else None
            matches = [
                (who == key, where == address)
                for _, who, where, against in self._failures
                if who != key or against == hashed  # A new password ends a lock-out.
            ]
            if (
                matches.count((True, True)) >= TRIES_PER_NAME_AND_ADDRESS
                or sum(who for who, _ in matches) >= TRIES_PER_NAME
                or sum(where for _, where in matches) >= TRIES_PER_ADDRESS
            ):
                raise LockedOutError("Too many wrong passwords. Try again in 15 minutes.")
            if _hasher.verify(password, hashed or _decoy()):
                return user
            self._failures.append((now, key, address, hashed))
            return None


def open_session(db: Database, person: str, password_hash: str | None, now: float) -> str:
    """A new token. A session from the one-time link has no password behind it."""
    token = secrets.token_urlsafe(32)
    stamp = password_hash and _digest(password_hash)
    sessions.add(db, _digest(token), person, stamp, now, SESSION_S)
    return token


def session_person(db: Database, state: Path, token: str, now: float) -> str | None:
    """A session ends with its time, its user, or its password."""
    if session := sessions.find(db, _digest(token), now):
        person, stamp = session
        if stamp is None or stamp == _digest(read_users(state).get(person, "")):
            return person
    return None


def close_session(db: Database, token: str) -> None:
    sessions.remove(db, _digest(token))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class OneTimeLink:
    """What `run` and `demo` print in place of a password. Each link logs in one browser."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._key = ""
        self._lock = threading.Lock()

    def issue(self, words: str = "Open") -> None:
        self._key = secrets.token_urlsafe(24)
        # In one write, so that no other thread's line can land inside it.
        print(f"{words} {self._address}/login?key={self._key}\n", end="", flush=True)

    def redeem(self, key: str) -> bool:
        with self._lock:
            right = bool(self._key) and secrets.compare_digest(key.encode(), self._key.encode())
            if right:
                self.issue("That link is used up. For another browser, open")
            return right
