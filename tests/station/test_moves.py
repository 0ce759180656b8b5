"""A power cut before any step of any move, then any move again: each picture is there once."""

import errno
import itertools
import os

import pytest

from testkit.frames import sha
from wildsift.station.quarantine.moves import Move, bring_back, move_to_quarantine

FRAME, NEWER = b"the frame", b"a newer picture of the same name"


class PowerCut(BaseException):
    pass


class Disk:
    """Cuts the power at a chosen step, and can act as two drives or as FAT."""

    def __init__(self, monkeypatch, two_drives, links):
        self.steps_left = -1
        for name in ("rename", "link", "unlink", "fsync", "mkdir"):
            monkeypatch.setattr(os, name, self._wrap(name, getattr(os, name), two_drives, links))

    def _wrap(self, name, call, two_drives, links):
        def step(*arguments, **options):
            if self.steps_left == 0:
                raise PowerCut
            self.steps_left -= 1
            if name == "link" and not links:
                raise PermissionError(errno.EPERM, "no links")
            if name == "rename" and two_drives and arguments[0].parent != arguments[1].parent:
                raise OSError(errno.EXDEV, "another drive")
            return call(*arguments, **options)

        return step


@pytest.mark.parametrize("newer", [False, True])
@pytest.mark.parametrize("links", [False, True])
@pytest.mark.parametrize("two_drives", [False, True])
@pytest.mark.parametrize("then", [move_to_quarantine, bring_back])
@pytest.mark.parametrize("first", [move_to_quarantine, bring_back])
def test_an_interrupted_move_loses_nothing(
    tmp_path, monkeypatch, first, then, two_drives, links, newer
):
    disk = Disk(monkeypatch, two_drives, links)
    for steps in itertools.count():
        root = tmp_path / str(steps)
        root.mkdir()
        move = Move(sha(FRAME), root / "a.jpg", root / "shelves/day/a.jpg")
        move.home.write_bytes(FRAME)
        if first is bring_back:
            move_to_quarantine(move)
        disk.steps_left, finished = steps, True
        try:
            first(move)
        except PowerCut:
            finished = False
        disk.steps_left = -1
        wrote_newer = newer and not move.home.exists()
        if wrote_newer:
            move.home.write_bytes(NEWER)

        outcome = then(move)
        where = move.shelf if then is move_to_quarantine else outcome
        assert outcome and where.read_bytes() == FRAME
        files = sorted(path.read_bytes() for path in root.rglob("*") if path.is_file())
        assert files == sorted([FRAME] + [NEWER] * wrote_newer)
        assert not wrote_newer or move.home.read_bytes() == NEWER
        if finished:
            assert steps > 3
            return
