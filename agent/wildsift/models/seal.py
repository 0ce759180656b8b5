"""The last bytes of a built model: which edition it is, and a checksum of all before it.

TFLite ignores them. Without them a half-copied or bit-rotten file would load and judge wrongly.
"""

import hashlib
from pathlib import Path

_EDITION_BYTES, _DIGEST_BYTES = 12, 32


def sealed(model: bytes, edition: str) -> bytes:
    content = model + edition.encode().ljust(_EDITION_BYTES)
    return content + hashlib.sha256(content).digest()


def sealed_edition(path: Path) -> str | None:
    """None if the file is damaged or was not built by wildsift."""
    digest = hashlib.sha256()
    left = path.stat().st_size - _EDITION_BYTES - _DIGEST_BYTES
    with path.open("rb") as file:
        while left > 0 and (chunk := file.read(min(left, 2**18))):
            digest.update(chunk)
            left -= len(chunk)
        edition = file.read(_EDITION_BYTES)
        digest.update(edition)
        return edition.decode().strip() if file.read() == digest.digest() else None
