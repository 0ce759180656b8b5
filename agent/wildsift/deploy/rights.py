"""Letting the service's user into folders that stay their owner's."""

import os
import pwd
import shutil
import stat
import subprocess
from pathlib import Path
from typing import Any

from wildsift.core.errors import WildsiftError
from wildsift.deploy import layout
from wildsift.deploy.needs import Need
from wildsift.system.folders import QUARANTINE

_SYSTEM = ("/boot", "/dev", "/etc", "/proc", "/sys", "/usr")


def account(user: str) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(user)
    except KeyError:
        return None


def check_harmless(folder: Path) -> None:
    """Rights are given to all that lies below, and SSH refuses keys that others may write."""
    system = any(folder.is_relative_to(part) for part in _SYSTEM)
    above = any(part.is_relative_to(folder) for part in (layout.STATE, Path("/home"), Path("/tmp")))
    if system or above or (folder / ".ssh").exists():
        raise WildsiftError(f"{folder} holds more than a camera's files. Give it its own folder.")


def grant(need: Need, user: pwd.struct_passwd) -> None:
    """Add access lists, also for files yet to come. A FAT drive has none: check afterwards."""
    folder = need.path.resolve()
    owner = folder.stat().st_uid
    if owner == user.pw_uid or not shutil.which("setfacl"):
        return
    entry = f"u:{user.pw_uid}:{'rwX' if need.write else 'rX'}"
    # The owner's entry keeps the quarantine, which the service creates, open to them.
    entries = f"{entry},d:{entry},d:u:{owner}:rwX"
    subprocess.run(["setfacl", "-RP", "-m", entries, folder], capture_output=True)
    for parent in folder.parents:  # Only the right to pass through, not to look.
        if not parent.stat().st_mode & stat.S_IXOTH:
            subprocess.run(["setfacl", "-m", f"u:{user.pw_uid}:x", parent], capture_output=True)


def obstacle(need: Need, user: pwd.struct_passwd | None) -> Path | None:
    """The first path, at or below the needed one, that `user` (None: ourselves) cannot use."""
    path = need.path.resolve()
    # The service reaches into a home by a mount, so the folders above are no obstacle to it.
    mounted = user and layout.is_hidden(path)
    start = (path if path.is_dir() else path.parent) if mounted else Path("/")
    target = os.path.join(".", path.relative_to(start))
    others = f"( -name .* ! -name . ! -name {QUARANTINE} -o -name lost+found ) ! -samefile"
    closed = "! -readable -o -type d ! -executable" + " -o -type d ! -writable" * need.write
    search = ["find", target, *others.split(), target, "-prune", "-o", "!", "-type", "l"]
    search += ["(", *closed.split(), ")", "-print0", "-quit"]
    become: dict[str, Any] = {}
    if user and user.pw_uid != os.geteuid():
        groups = os.getgrouplist(user.pw_name, user.pw_gid)
        become = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": groups}
    found = subprocess.run(search, cwd=start, capture_output=True, **become)
    if found.stdout:
        return start / os.fsdecode(found.stdout.rstrip(b"\0"))
    return path if found.returncode else None


def explain(path: Path, need: Need, user: str) -> str:
    if not path.exists():
        return f"{path} does not exist. Check the path, or mount its drive."
    if need.write and os.statvfs(path).f_flag & os.ST_RDONLY:
        return f"{path} is on a read-only drive. Check the drive with fsck and mount it again."
    problem = f"The user {user} cannot {'read and change' if need.write else 'read'} {path}."
    if not shutil.which("setfacl"):
        return f"{problem} Run `sudo apt install acl`, then `sudo wildsift install` again."
    return (
        f"{problem} Allow it with setfacl, mount a FAT drive with uid={user},"
        " or give `wildsift install` its owner as --user."
    )
