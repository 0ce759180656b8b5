"""The table `files`: what the watched folders held when last seen."""

import os

from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store


def is_unplugged(store: Store, folder: Folder) -> bool:
    """A bare mount point is writable, but what is put there vanishes under the drive."""
    try:
        with os.scandir(folder.path) as entries:
            bare = not any(entries)
    except OSError:
        return True
    return bare and bool(store.row("SELECT 1 FROM files WHERE folder = ?", folder.id))
