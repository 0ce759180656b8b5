"""The quick commands are quick because of what they leave unloaded."""

import os

import pytest

from testkit.support import wildsift
from wildsift.station.db.store import Store


@pytest.mark.parametrize("command", ["--help", "status"])
def test_a_quick_command_loads_no_heavy_library(tmp_path, command):
    Store(tmp_path, "north").close()
    settings = {"PYTHONPROFILEIMPORTTIME": "1", "WILDSIFT_STATE": str(tmp_path)}
    done = wildsift(command, env=os.environ | settings)
    assert done.returncode == 0, done.stderr
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert loaded & {"typer", "numpy", "pydantic", "PIL", "rich"} == {"typer"}
