"""Installed away from the checkout, into a clean environment, it runs its whole loop."""

import json
import os
import re
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest

from testkit.support import ROOT, missing, program, wait_for
from wildsift.demo.simulator import draw_burst


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    """build makes the wheel from the sdist, so this checks both."""
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT)
    return next(folder.glob("dist/*.whl"))


def git_url(_folder):
    program("git")
    if not (ROOT / ".git").exists():
        missing("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("source", [wheel, git_url])
def test_installed_copy_runs_the_loop(source, tmp_path, model_file, browser):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/python", "-m", "pip", "install", "--no-compile", source(tmp_path))
    (package,) = venv.glob("lib/*/site-packages/wildsift")
    for folder in ("config", "models", "systemd"):
        assert files_in(package / "shipped" / folder) == files_in(ROOT / folder) != set()

    (camera := tmp_path / "camera").mkdir()
    rng = np.random.default_rng(0)
    for burst in range(4):
        start = datetime(2026, 5, 1, 8) + timedelta(hours=burst)
        for number, frame in enumerate(draw_burst(rng, start, night=False, animal=burst % 2)):
            (camera / f"{burst}-{number}.jpg").write_bytes(frame.data)

    variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    variables |= {"WILDSIFT_STATE": str(tmp_path / "state"), "PYTHONUNBUFFERED": "1"}
    away = {"cwd": tmp_path, "env": variables}
    command, log = venv / "bin/wildsift", tmp_path / "log"
    with log.open("w") as output:
        loop = [command, "run", "camera", "--port", "0"]
        process = subprocess.Popen(loop, stdout=output, **away)
    try:
        link = wait_for(lambda: re.search(r"http://\S+key=\S+", log.read_text()))[0]
        with browser.new_page() as page:
            page.goto(link)
            page.wait_for_selector("#viewer[data-key]", timeout=90_000)
            page.wait_for_selector("#stage img")
            page.keyboard.press("e")
            wait_for(lambda: json.loads(run(command, "status", "--json", **away))["labels"])
    finally:
        process.terminate()
        process.wait()
    assert process.returncode == 0
    run(command, "export", "--format", "csv", "--out", "out.csv", **away)
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").count(",person,") == 1
