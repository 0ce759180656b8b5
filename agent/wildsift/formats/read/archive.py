"""The tables of a zipped Camtrap DP."""

import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from wildsift.core.errors import WildsiftError
from wildsift.system.tables import MAX_TABLE_BYTES


@contextmanager
def unpacked(package: Path, names: Sequence[str]) -> Iterator[Path]:
    """A folder with these tables. Errors name the package in its place."""
    with TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(package) as archive:
                for name in names:
                    member = _member(package, archive, name)
                    with archive.open(member) as source, Path(folder, name).open("wb") as copy:
                        shutil.copyfileobj(source, copy)
        except WildsiftError:
            raise
        except Exception as error:  # zipfile raises errors of many kinds on bad content.
            raise WildsiftError(f"Cannot unpack {package}: {error}. Check the file.") from error
        try:
            yield Path(folder)
        except WildsiftError as error:
            raise WildsiftError(str(error).replace(folder, str(package))) from None


def _member(package: Path, archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    # Some programs on Windows write backslashes.
    found = [one for one in archive.infolist() if re.split(r"[/\\]", one.filename)[-1] == name]
    if not found:
        raise WildsiftError(f"{package} is no Camtrap DP: it has no {name}.")
    if len(found) > 1:
        raise WildsiftError(
            f"{package} holds both {found[0].filename} and {found[1].filename}."
            " Unpack it, and give the folder that you mean."
        )
    if found[0].file_size > MAX_TABLE_BYTES:
        raise WildsiftError(f"{name} in {package} is over the limit of 1 GB. Split it.")
    return found[0]
