"""The shipped systemd unit, fitted to one machine's paths."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from wildsift import SHIPPED
from wildsift.core.errors import WildsiftError
from wildsift.deploy import layout
from wildsift.deploy.needs import Need


def render_unit(role: layout.Role, user: str, needs: Iterable[Need]) -> str:
    unit = (SHIPPED / "systemd" / layout.unit_file(role).name).read_text()
    if re.search(r"""["'\\]""", sys.executable):
        raise WildsiftError(f"systemd cannot run {sys.executable}. Use a path without quotes.")
    config = _quote(layout.config_file(role)).replace("$", "$$")
    cache = f"WILDSIFT_CACHE={layout.cache()}", f"HF_HOME={layout.cache() / 'downloads'}"
    needs = list(dict.fromkeys(needs))
    drives = sorted({_mount_point(need.path) for need in needs} - {Path("/")})
    values = {
        "ExecStart": f"{_quote(sys.executable)} -P -m wildsift {role} --config {config}",
        "User": user,
        "Environment": " ".join(map(_quote, cache)),
        # Not RequiresMountsFor, which would stop it for good when a drive is unplugged.
        "After": " ".join(["network.target", *map(_mount_unit, drives)]),
    }
    unit = re.sub(
        rf"(?m)^({'|'.join(values)})=.*", lambda line: f"{line[1]}={values[line[1]]}", unit
    )
    return unit.replace("\n[Install]", "\n".join(["", *_views(needs), "", "[Install]"]))


def installed_user(role: layout.Role) -> str | None:
    file = layout.unit_file(role)
    line = re.search(r"(?m)^User=(.+)", file.read_text()) if file.is_file() else None
    return line[1] if line else None


def missing_views(role: layout.Role, needs: Iterable[Need]) -> list[Need]:
    """What was added to the config after the unit was written."""
    lines = set(layout.unit_file(role).read_text().splitlines())
    return [need for need in needs if need.path.exists() and not lines >= set(_views([need]))]


def _views(needs: Iterable[Need]) -> Iterator[str]:
    """The dash lets the service start while a drive is missing."""
    for need in needs:
        for path in dict.fromkeys([need.path, need.path.resolve()]):
            if layout.is_hidden(path):
                # A drive that is plugged in later shows up only at or below what is bound.
                if layout.is_hidden((drive := _mount_point(path)).parent):
                    path = drive
                yield f"{'BindPaths' if need.write else 'BindReadOnlyPaths'}={_quote(f'-{path}')}"
            elif need.write:
                yield f"ReadWritePaths={_quote(f'-{path}')}"


def _quote(value: object) -> str:
    text = str(value)
    if not text.isprintable():
        raise WildsiftError(f"systemd cannot name {text!r}. Rename it.")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _mount_point(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.path.ismount(folder))


def _mount_unit(drive: Path) -> str:
    """The name that systemd-escape gives it."""
    plain = os.fsencode(drive).strip(b"/")
    escaped = re.sub(rb"^\.|[^A-Za-z0-9:_./]", lambda byte: rb"\x%02x" % ord(byte[0]), plain)
    return escaped.decode().replace("/", "-") + ".mount"
