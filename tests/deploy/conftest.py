"""A scratch root, and stand-ins for the programs that would change this machine."""

import os
import pwd
import shlex

import pytest
from typer.testing import CliRunner

from testkit.support import missing, program
from wildsift.cli import app
from wildsift.deploy import layout

REPLIES = {"systemctl": "active", "timedatectl": "yes", "useradd": ""}


class Machine:
    def __init__(self, root):
        self.root = root
        self.log = root / "commands"
        self.log.touch()
        (root / "bin").mkdir()
        for name, reply in REPLIES.items():
            self.stand_in(name, f"echo {reply}")

    def stand_in(self, name, script):
        file = self.root / "bin" / name
        file.write_text(f'#!/bin/sh\necho {name} "$@" >> {shlex.quote(str(self.log))}\n{script}\n')
        file.chmod(0o755)

    def commands(self):
        return self.log.read_text().splitlines()

    def wildsift(self, *arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    (root := tmp_path / "root").mkdir()
    machine = Machine(root)
    for name in ("CONFIG", "STATE", "UNITS", "COMMAND"):
        monkeypatch.setattr(layout, name, root / getattr(layout, name).relative_to("/"))
    monkeypatch.setenv("PATH", f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for name in [name for name in os.environ if name.startswith("WILDSIFT_")]:
        monkeypatch.setenv(name, os.environ[name])  # Install drops them; this brings them back.
    monkeypatch.setattr("logging.disable", lambda: None)
    real = pwd.getpwnam

    def getpwnam(name):
        """The user that the stand-in for useradd makes is nobody."""
        if name != layout.USER:
            return real(name)
        if not any(line.startswith("useradd") for line in machine.commands()):
            raise KeyError(name)
        return real("nobody")

    monkeypatch.setattr(pwd, "getpwnam", getpwnam)
    return machine


@pytest.fixture
def camera(tmp_path):
    """Another user's private folder, with a name that needs quoting. Only root can install."""
    if os.geteuid():
        missing("installing needs root")
    program("setfacl")
    folder = tmp_path / 'ridge: 100% "wet" é'
    (folder / "DCIM").mkdir(parents=True)
    (folder / "DCIM/old.jpg").write_bytes(b"not a picture")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, 4242, 4242)
        path.chmod(0o700 if path.is_dir() else 0o600)
    return folder
