import shutil
import sqlite3

import pytest

from tests.station.rig import Rig


@pytest.fixture
def rig(tmp_path, embedder):
    return Rig(tmp_path, embedder)


@pytest.fixture(scope="session")
def season(tmp_path_factory, embedder):
    """A station that has earned the right to delete, and has moved nothing yet."""
    root = tmp_path_factory.mktemp("season")
    rig = Rig(root, embedder, **{"discard.dry_run": True, "questions.per_day": 0})
    labels, unlabelled = {}, {}
    for number in range(70):
        frames = rig.put_burst(number, animal=number % 2 == 1)
        if number < 56:
            labels |= [next(iter(frames.items()))]
        else:
            unlabelled |= frames
    rig.catch_up()
    rig.answer(labels)
    rig.work()
    rig.store.close()
    return root, unlabelled


@pytest.fixture
def trained(season, tmp_path, embedder):
    """Builds a copy of that station, with discarding on. `truth` has its unlabelled bursts."""
    source, unlabelled = season

    def build(root=tmp_path, **flags):
        shutil.copytree(source / "camera", root / "camera", dirs_exist_ok=True)
        shutil.copytree(source / "state", root / "state", dirs_exist_ok=True)
        with sqlite3.connect(root / "state/station.db") as db:
            db.execute("UPDATE folders SET path = ?", (bytes(root / "camera"),))
        db.close()
        rig = Rig(root, embedder, **{"questions.per_day": 0} | flags)
        rig.now = 1000.0
        rig.truth = unlabelled
        return rig

    return build
