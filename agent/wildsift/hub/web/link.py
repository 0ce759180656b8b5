"""The link that `run` and `demo` print in place of a password."""

import secrets
import threading


class OneTimeLink:
    """Logs in one browser, and prints a new link for the next."""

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
