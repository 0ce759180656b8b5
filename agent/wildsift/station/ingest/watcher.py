"""File events, as hints that spare a scan. Events can get lost, so timed scans go on."""

import logging
import os
import threading
from collections.abc import Iterable

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from wildsift.station.db.folders import Folder
from wildsift.station.ingest.intake import Hints
from wildsift.system.folders import is_skipped, stored_path

log = logging.getLogger(__name__)

_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class _Handler(events.FileSystemEventHandler):
    def __init__(self, folder: Folder, hints: Hints) -> None:
        self._folder = folder
        self._hints = hints

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._hints.rescan(self._folder)
            return
        for path in filter(None, (event.src_path, event.dest_path)):
            relative = os.path.relpath(os.fsdecode(path), self._folder.path)
            if any(map(is_skipped, relative.split(os.sep))):
                continue
            if event.is_directory:
                self._hints.rescan(self._folder)
            else:
                self._hints.add(self._folder, stored_path(relative))


class Watcher:
    """Watches each folder, and anew whenever another drive or directory takes its path."""

    def __init__(self, folders: Iterable[Folder], hints: Hints) -> None:
        self._hints = hints
        self._identities: dict[Folder, tuple[int, int] | None] = dict.fromkeys(folders)
        self._observers: dict[Folder, BaseObserver] = {}

    def refresh(self) -> None:
        for folder, known in self._identities.items():
            identity = _identity(folder)
            observer = self._observers.get(folder)
            if identity == known and (not observer or _alive(observer)):
                continue
            self._identities[folder] = identity
            if observer:
                self._observers.pop(folder).stop()
            if identity:
                self._watch(folder)
            self._hints.rescan(folder)

    def close(self) -> None:
        for observer in self._observers.values():
            observer.stop()

    def _watch(self, folder: Folder) -> None:
        observer = Observer()
        handler = _Handler(folder, self._hints)
        try:
            observer.schedule(handler, str(folder.path), recursive=True, event_filter=_KINDS)
            observer.start()
        except OSError as error:
            log.warning("New files in %s will wait for the timed scan: %s.", folder.path, error)
        else:
            self._observers[folder] = observer


def _alive(observer: BaseObserver) -> bool:
    threads: list[threading.Thread] = [observer, *observer.emitters]
    return all(thread.is_alive() for thread in threads)


def _identity(folder: Folder) -> tuple[int, int] | None:
    try:
        status = folder.path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
