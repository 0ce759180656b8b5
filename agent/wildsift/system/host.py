"""What differs between Linux, macOS and Windows: locks, flushing, cores, memory, and root."""

import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import lock_descriptor

IS_WINDOWS = sys.platform == "win32"


class LockedError(Exception):
    pass


@contextmanager
def locked(path: Path, wait: bool = False) -> Iterator[None]:
    """Hold a file or folder against other processes, until the block or this process ends.

    Locking a folder leaves no file that a command under sudo could take from the service.
    """
    if IS_WINDOWS and path.is_dir():  # It cannot open one.
        path /= ".lock"
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o666)
    try:
        if not lock_descriptor(descriptor, blocking=wait):
            raise LockedError(path)
        yield
    finally:
        os.close(descriptor)


def flush(path: Path) -> None:
    """Put a file, or the names in a folder, on disk. Windows has no such call for folders."""
    if IS_WINDOWS and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if IS_WINDOWS else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def core_count() -> int:
    """Those that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def release_pages(mapped: mmap.mmap) -> None:
    """Take a mapped file out of memory, until it is read again."""
    if sys.platform != "win32":
        mapped.madvise(mmap.MADV_DONTNEED)


def give_to_folder_owner(path: Path) -> None:
    """Under sudo, so that the service can still use what was created."""
    if sys.platform != "win32" and os.geteuid() == 0:
        owner = path.parent.stat()
        os.chown(path, owner.st_uid, owner.st_gid)


def become_owner(folder: Path) -> None:
    """Under sudo, act as the service does from now on."""
    if sys.platform != "win32" and os.geteuid() == 0 and (owner := folder.stat().st_uid):
        import pwd

        user = pwd.getpwuid(owner)
        os.initgroups(user.pw_name, user.pw_gid)
        os.setgid(user.pw_gid)
        os.setuid(owner)
