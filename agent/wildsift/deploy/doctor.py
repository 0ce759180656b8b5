"""Checks of the machine. They change nothing, and can run beside the service."""

import os
import pwd
import shutil
import statistics
import subprocess
import time
import timeit
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from wildsift import SHIPPED
from wildsift.core.errors import UnreadableError, WildsiftError
from wildsift.demo.simulator import draw_burst
from wildsift.deploy import layout, needs, rights
from wildsift.deploy.probe import check_link
from wildsift.deploy.results import Result
from wildsift.deploy.unit import installed_user, missing_views
from wildsift.media.picture.decode import read_picture
from wildsift.media.picture.detector import RECIPE as PERSON_DETECTOR
from wildsift.media.picture.embedder import InceptionEmbedder
from wildsift.media.sound.embedder import SEGMENT_S, SoundEmbedder
from wildsift.models.cache import PICTURE_MODELS, cached_path, is_intact
from wildsift.models.recipe import load_recipe
from wildsift.station.ingest.cameras import check_apart
from wildsift.station.quarantine.deletion import space_floor
from wildsift.station.settings import DiscardSettings, StationSettings
from wildsift.system.folders import is_clip, is_medium, nearest_existing, walk
from wildsift.system.settings import load_settings


def examine(
    role: layout.Role, config: Path | None, flags: Mapping[str, object]
) -> Iterator[Result]:
    """Without a config, the installed one. That is checked with the rights of its service."""
    own = layout.config_file(role)
    config = config or (own if own.exists() else None)
    name = installed_user(role) if config and config.resolve() == own.resolve() else None
    user = rights.account(name) if name else None
    if user and os.geteuid() not in (0, user.pw_uid):
        raise WildsiftError(f"The {role} runs as {name}. Check it with: sudo wildsift doctor")
    try:
        settings = load_settings(needs.KINDS[role], config, flags)
    except WildsiftError as error:
        yield Result("FAIL", "config", str(error))
        return
    yield _config(settings, config)
    if user:
        yield _service(role, settings)
    yield from _rights(settings, user)
    yield from _disks(settings)
    yield _clock()
    if isinstance(settings, StationSettings):
        yield from _models(settings, installed=bool(user))
    yield from check_link(settings)


def _config(settings: needs.Settings, file: Path | None) -> Result:
    if isinstance(settings, StationSettings):
        try:
            check_apart(settings)
        except WildsiftError as error:
            return Result("FAIL", "config", str(error))
    return Result("ok", "config", str(file or "no file, so the defaults hold"))


def _service(role: layout.Role, settings: needs.Settings) -> Result:
    unit = layout.unit_file(role).name
    if unseen := missing_views(role, [*needs.watched(settings), *needs.named_files(settings)]):
        cure = f"Run: sudo wildsift install {role}"
        return Result("FAIL", "service", f"{unit} does not know {unseen[0].path} yet. {cure}")
    if (state := _ask("systemctl", "is-active", unit)) != "active":
        return Result("FAIL", "service", f"{unit} is {state}. See why: journalctl -eu {unit}")
    return Result("ok", "service", f"{unit} runs")


def _rights(settings: needs.Settings, user: pwd.struct_passwd | None) -> Iterator[Result]:
    name = (user or pwd.getpwuid(os.geteuid())).pw_name
    own = [needs.Need(settings.state, write=True)] if settings.state.exists() else []
    if not own and not os.access(parent := nearest_existing(settings.state), os.W_OK):
        yield Result("FAIL", "rights", f"{name} cannot create a folder in {parent}. Change state.")
    for need in [*needs.watched(settings), *own, *needs.named_files(settings)]:
        if path := rights.obstacle(need, user):
            yield Result("FAIL", "rights", rights.explain(path, need, name))
        else:
            yield Result(
                "ok", "rights", f"{name} can {'write' if need.write else 'read'} {need.path}"
            )


def _disks(settings: needs.Settings) -> Iterator[Result]:
    limits = settings.discard if isinstance(settings, StationSettings) else DiscardSettings()
    folders = [*(need.path for need in needs.watched(settings)), nearest_existing(settings.state)]
    for folder in {f.stat().st_dev: f for f in reversed(folders) if os.path.isdir(f)}.values():
        usage = shutil.disk_usage(folder)
        text = f"{usage.free / 1e9:.1f} of {usage.total / 1e9:.1f} GB free at {folder}"
        if usage.free < space_floor(limits, usage.total):
            yield Result("FAIL", "disk", f"Only {text}. Move files off it, or use a larger drive.")
        else:
            yield Result("ok", "disk", text)


def _clock() -> Result:
    now = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    cure = "Run `sudo timedatectl set-ntp true`, or fit a real-time clock."
    if time.time() < SHIPPED.stat().st_mtime:
        return Result("FAIL", "clock", f"It says {now}, before wildsift was installed. {cure}")
    if _ask("timedatectl", "show", "--property=NTPSynchronized", "--value") != "yes":
        return Result("warn", "clock", f"It says {now}, unconfirmed by a time server. {cure}")
    return Result("ok", "clock", f"{now}, synchronized")


def _models(settings: StationSettings, installed: bool) -> Iterator[Result]:
    for recipe, file in needs.models(settings).items():
        cached = layout.model_file(recipe) if installed else cached_path(load_recipe(recipe))
        cure = "sudo wildsift install station" if installed else f"wildsift model fetch {recipe}"
        if recipe in PICTURE_MODELS[1:]:
            if not any(is_intact(load_recipe(recipe), path) for path in (file or cached, cached)):
                if file:
                    cure = f"wildsift model fetch --out FOLDER, and copy its files to {file.parent}"
                if recipe == PERSON_DETECTOR and settings.withhold_people:
                    yield Result("FAIL", recipe, f"Without it no picture is sent. Run: {cure}")
                else:
                    yield Result("warn", recipe, f"It is missing or damaged. Run: {cure}")
            continue
        if not (file or is_intact(load_recipe(recipe), cached)):
            yield Result("FAIL", "model", f"{recipe} is missing or damaged. Run: {cure}")
            continue
        try:
            if recipe == "inception-v3":
                speed = _time_frame(InceptionEmbedder(file or cached), settings.cameras)
            else:
                speed = _time_segment(SoundEmbedder(recipe, file or cached))
        except WildsiftError as error:
            yield Result("FAIL", "model", str(error))
        else:
            yield Result("ok", "model", str(file or cached))
            yield Result("ok", "speed", speed)


def _time_frame(embedder: InceptionEmbedder, cameras: list[Path]) -> str:
    for name, data in _samples(cameras):
        try:
            features = embedder.embed(data)
        except UnreadableError:
            continue
        seconds = _median_seconds(partial(embedder.embed, data))
        return (
            f"{seconds * 1000:.0f} ms for {name} ({features.width} x {features.height}) on one core"
        )
    raise WildsiftError("The model can look at no picture. Run `wildsift model fetch` again.")


def _samples(cameras: list[Path]) -> Iterator[tuple[str, bytes]]:
    """The camera's own pictures come first, since their size decides the time."""
    files = (entry for folder in cameras for entry in walk(folder, on_error=lambda _: None))
    pictures = (one for one in files if is_medium(one.name, "picture") and not is_clip(one.name))
    for entry in islice(pictures, 5):
        with suppress(OSError, UnreadableError):
            yield entry.name, read_picture(Path(entry.path))
    burst = draw_burst(np.random.default_rng(0), datetime.now(), night=False, animal=True)
    yield "a simulated frame", burst[0].data


def _time_segment(embedder: SoundEmbedder) -> str:
    noise = np.random.default_rng(0).normal(0, 0.1, SEGMENT_S * embedder.rate).astype(np.float32)
    seconds = _median_seconds(partial(embedder.run, noise))
    return f"{seconds * 1000:.0f} ms for {SEGMENT_S} s of sound on one core"


def _median_seconds(work: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=3))


def _ask(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=10).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return "unknown"
