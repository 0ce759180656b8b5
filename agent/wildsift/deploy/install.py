"""Setting a service up, as steps that can be shown, and repeated without harm."""

import os
import pwd
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from wildsift.core.errors import WildsiftError
from wildsift.deploy import layout, needs, rights
from wildsift.deploy.config import Config
from wildsift.deploy.unit import installed_user, render_unit
from wildsift.models.cache import ensure_model, is_intact
from wildsift.models.recipe import SIDE_FILES, load_recipe
from wildsift.station.ingest.cameras import check_apart
from wildsift.station.settings import StationSettings
from wildsift.system.folders import check_folder


class Step(NamedTuple):
    description: str
    run: Callable[[], object]


def installation(config: Config, user: str | None) -> list[Step]:
    """Making the list changes nothing, and raises for what can be seen to be wrong."""
    role, settings = config.role, config.settings
    user = _choose_user(role, user)
    folders = needs.watched(settings)
    for folder in folders:
        check_folder(folder.path)
        rights.check_harmless(folder.path.resolve())
    if isinstance(settings, StationSettings):
        check_apart(settings)
    state = needs.Need(settings.state, write=True)
    if settings.state != layout.STATE:
        rights.check_harmless(settings.state.resolve())
    everything = [*folders, state, *needs.named_files(settings), *needs.program()]
    unit = render_unit(role, user, everything)

    def steps() -> Iterator[Step]:
        if not rights.account(user):
            options = "--system --user-group --no-create-home --shell /usr/sbin/nologin"
            yield _command("useradd", *options.split(), "--home-dir", layout.STATE, user)
        for target, source in config.copies.items():
            yield Step(f"Copy {source} to {target}", partial(_copy, source, target, user))
        file = layout.config_file(role)
        yield Step(f"Write {file}", partial(_write, file, config.text.encode(), user))
        if isinstance(settings, StationSettings):
            yield from _model_steps(settings, user)
        for own in dict.fromkeys([layout.STATE, settings.state]):
            yield Step(f"Give {own} to {user}", partial(_hand_over, own, user))
        for folder in folders:
            verb = "read and move" if folder.write else "read"
            yield Step(f"Let {user} {verb} files in {folder.path}", partial(_grant, folder, user))
        yield Step(f"Check that {user} reaches all it needs", partial(_verify, everything, user))
        command = Path(sys.executable).with_name("wildsift")
        if command.exists() and not layout.COMMAND.exists():
            yield Step(f"Link {layout.COMMAND} to {command}", partial(_link, command))
        file = layout.unit_file(role)
        yield Step(f"Write {file}", partial(_write, file, unit.encode(), None))
        yield _command("systemctl", "daemon-reload")
        yield _command("systemctl", "enable", file.name)
        yield _command("systemctl", "restart", file.name, cure=f"See journalctl -eu {file.name}")

    return list(steps())


def removal(role: layout.Role) -> list[Step]:
    """Only the unit goes. The user stays too, since it owns the data."""
    file = layout.unit_file(role)
    if not file.exists():
        return []
    return [
        _command("systemctl", "disable", "--now", file.name),
        Step(f"Remove {file}", file.unlink),
        _command("systemctl", "daemon-reload"),
    ]


def require_systemd_and_root() -> None:
    if not shutil.which("systemctl"):
        raise WildsiftError("This machine has no systemd. Start `wildsift station` another way.")
    if os.geteuid():
        raise WildsiftError("Installing needs root. Run it with sudo, or look with --dry-run.")


def _choose_user(role: layout.Role, wanted: str | None) -> str:
    other = installed_user("hub" if role == "station" else "station")
    user = wanted or installed_user(role) or other or layout.USER
    if other and other != user:
        raise WildsiftError(f"Station and hub share their state, so use --user {other} here too.")
    known = rights.account(user)
    if not known and user != layout.USER:
        raise WildsiftError(f"There is no user {user!r}. Check --user.")
    if known and known.pw_uid == 0:
        raise WildsiftError("The service does not run as root. Leave --user out.")
    return user


def _model_steps(settings: StationSettings, user: str) -> Iterator[Step]:
    for recipe, file in needs.models(settings).items():
        target = layout.model_file(recipe)
        if not file and not is_intact(load_recipe(recipe), target):
            yield Step(f"Fetch {recipe} to {target}", partial(_fetch, recipe, target, user))


def _fetch(recipe: str, target: Path, user: str) -> None:
    """By way of root's own cache, which the service cannot tamper with."""
    try:
        model = ensure_model(recipe)
    except WildsiftError as error:
        raise WildsiftError(f"{error} Here that is --model or --sound-model.") from error
    for side_file in filter(Path.is_file, map(model.with_suffix, SIDE_FILES)):
        _copy(side_file, target.with_suffix(side_file.suffix), user)
    _copy(model, target, user)


def _command(*words: str | Path, cure: str = "Mend that and run this again") -> Step:
    line = shlex.join(map(str, words))

    def run() -> None:
        done = subprocess.run(words, capture_output=True, text=True)
        if done.returncode:
            cause = done.stderr.strip().partition("\n")[0].rstrip(".")
            raise WildsiftError(f"`{line}` failed: {cause}. {cure}.")

    return Step(f"Run {line}", run)


def _write(file: Path, content: bytes, reader: str | None) -> None:
    """Root's file, whole or not at all. With a `reader`, nobody else may read it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent, prefix=".", delete=False) as staged:
        staged.write(content)
        staged.flush()
        os.fchown(staged.fileno(), 0, pwd.getpwnam(reader).pw_gid if reader else 0)
        os.fchmod(staged.fileno(), 0o640 if reader else 0o644)
        os.fsync(staged.fileno())
    os.replace(staged.name, file)


def _copy(source: Path, target: Path, reader: str) -> None:
    _write(target, source.read_bytes(), reader)


def _hand_over(folder: Path, user: str) -> None:
    owner = pwd.getpwnam(user)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o750)
    _command("chown", "-R", f"{owner.pw_uid}:{owner.pw_gid}", folder.resolve()).run()


def _grant(need: needs.Need, user: str) -> None:
    rights.grant(need, pwd.getpwnam(user))


def _verify(wanted: list[needs.Need], user: str) -> None:
    for need in wanted:
        if path := rights.obstacle(need, pwd.getpwnam(user)):
            raise WildsiftError(rights.explain(path, need, user))


def _link(command: Path) -> None:
    layout.COMMAND.parent.mkdir(parents=True, exist_ok=True)
    layout.COMMAND.unlink(missing_ok=True)  # One that leads to an environment that is gone.
    layout.COMMAND.symlink_to(command)
