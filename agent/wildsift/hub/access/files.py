"""Small files that commands write while the hub runs, which keeps hub.db to one writer."""

import os
import tempfile
from pathlib import Path

from wildsift.system.host import give_to_folder_owner


def write_private(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    """Replace a file in one step. It belongs to its folder's owner, even under sudo."""
    make_folder(path.parent)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
    os.chmod(file.name, mode)
    give_to_folder_owner(Path(file.name))
    os.replace(file.name, path)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o750)
        give_to_folder_owner(folder)
