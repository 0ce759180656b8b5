"""JSON files that other tools have written."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from wildsift.errors import WildsiftError
from wildsift.tables import read_text

Document = TypeVar("Document", bound=BaseModel)


def read_json(path: Path, kind: type[Document], title: str, cure: str) -> Document:
    try:
        return kind.model_validate_json(read_text(path))
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"])) or "file"
        raise WildsiftError(f"{path} is not {title} ({field}: {problem['msg']}). {cure}") from None
