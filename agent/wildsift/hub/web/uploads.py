"""Tables that people upload, for the readers that take a file."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastapi import UploadFile


@contextmanager
def saved(table: UploadFile) -> Iterator[tuple[Path, str]]:
    """A temporary copy, and the name by which its sender knows it."""
    name = Path(table.filename or "table").name
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table" + "".join(filter(str.isascii, Path(name).suffix[:5])))
        path.write_bytes(table.file.read())
        yield path, name
