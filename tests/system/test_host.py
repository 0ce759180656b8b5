"""What runs at a desk must have no reason to fail on Windows or macOS."""

import ast
import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from testkit.support import ROOT
from wildsift.core.errors import UnreadableError
from wildsift.media.sound.decode import read_blocks
from wildsift.system import host

SOURCE = ROOT / "agent/wildsift"
# Besides `install`, `doctor` and the service, only code that first asks which system this is.
MAY_NEED_LINUX = re.compile(
    r"deploy/(?!local|layout)|hub/access/broker|system/(systemd|host)|models/runtime|offline/runner"
)
NOT_EVERYWHERE = re.compile(
    r"(fcntl|pwd|grp|resource|termios|tty|pty|syslog)$"
    r"|os\.([gs]et\w*[ug]id|\w*groups|\w?chown|fchmod|fork\w*|killpg|nice|uname|f?statvfs|sync"
    r"|fdatasync|p(read|write)v?|sched_\w+|posix_\w+|\w+xattr|getloadavg|sysconf|mkfifo|lockf"
    r"|[gs]etpriority|O_(DIRECTORY|NOFOLLOW|CLOEXEC|NONBLOCK|D?SYNC|TMPFILE))$"
    r"|signal\.(SIG(HUP|KILL|ALRM|USR.|PIPE|QUIT|CHLD)|alarm|setitimer|pause)$"
    r"|socket\.AF_UNIX|mmap\.(MADV|MAP|PROT)_|time\.(tzset|clock_gettime)|shutil\.chown"
    r"|ctypes\.CDLL|.*\.(add_signal_handler|madvise)$"
)
UNPADDED_DATE = re.compile(r"%-[dmHI]")  # Windows' strftime refuses it.


def unportable(code):
    names = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Attribute):
            names.append(f"{getattr(node.value, 'id', '')}.{node.attr}")
    return [*filter(NOT_EVERYWHERE.match, names), *UNPADDED_DATE.findall(code)]


def test_linux_only_calls_stay_in_their_modules():
    files = {file.relative_to(SOURCE).as_posix(): file for file in SOURCE.rglob("*.py")}
    found = {name: unportable(file.read_text()) for name, file in files.items()}
    assert {"pwd", "os.geteuid"} <= set(found["system/host.py"])
    assert not {
        name: calls for name, calls in found.items() if calls and not MAY_NEED_LINUX.match(name)
    }


def test_only_install_and_doctor_import_what_needs_linux():
    importing = re.compile(r"wildsift\.deploy(?!\.local|\.layout)")
    users = {
        file.relative_to(SOURCE).as_posix()
        for file in SOURCE.rglob("*.py")
        if (file.parent.name != "deploy" or file.stem in ("local", "layout"))
        and importing.search(file.read_text())
    }
    assert users == {"cli/install.py", "cli/doctor.py"}


@pytest.mark.parametrize("windows", [False, True])
def test_a_folder_has_one_holder_at_a_time(tmp_path, monkeypatch, windows):
    monkeypatch.setattr(host, "IS_WINDOWS", windows)
    with host.locked(tmp_path), pytest.raises(host.LockedError), host.locked(tmp_path):
        pass
    with host.locked(tmp_path):
        assert len(list(tmp_path.iterdir())) == windows


def test_the_lock_also_keeps_out_a_station_from_before_the_upgrade(tmp_path):
    code = "import fcntl, os; fcntl.flock(os.open('.', 0), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    with host.locked(tmp_path):
        other = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert b"BlockingIOError" in other.stderr


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mp3"])
def test_recordings_read_the_same_in_the_way_of_windows(tmp_path, monkeypatch, name):
    soundfile.write(path := tmp_path / name, 0.3 * np.sin(np.arange(40_000) / 3), 16_000)
    usual = np.concatenate(list(read_blocks(path, 16_000)))
    monkeypatch.setattr("wildsift.media.sound.file.IS_WINDOWS", True)
    assert np.array_equal(np.concatenate(list(read_blocks(path, 16_000))), usual)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(UnreadableError):
        list(read_blocks(path, 16_000))
