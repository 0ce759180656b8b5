"""JSON files that other tools have written, read an entry at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from wildsift.core.errors import WildsiftError
from wildsift.system.tables import MAX_ROW_LENGTH, open_text

Model = TypeVar("Model", bound=BaseModel)

_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


class Entry(NamedTuple):
    """A member of the file's top object or, if that member is a list, one of its items."""

    key: str
    number: int  # From 1.
    value: object


class Document(NamedTuple):
    path: Path
    title: str  # What it should be.
    cure: str

    def entries(self, required: Sequence[str]) -> Iterator[Entry]:
        absent = set(required)
        with open_text(self.path) as file:
            text = _Text(file)
            try:
                for _ in text.items("{", "}"):
                    absent.discard(key := str(text.value()))
                    text.expect(":")
                    numbers = text.items("[", "]") if text.peek() == "[" else [1]
                    yield from (Entry(key, number, text.value()) for number in numbers)
                text.expect("")
            except json.JSONDecodeError as error:
                raise self._refusal("file", error.msg) from None
            except RecursionError:
                raise self._refusal("file", "nested too deeply") from None
        if absent:
            raise self._refusal(next(key for key in required if key in absent), "missing")

    def parse(self, entry: Entry, kind: type[Model]) -> Model:
        try:
            return kind.model_validate(entry.value)
        except ValidationError as error:
            problem = error.errors()[0]
            where = " ".join(map(str, [entry.key, entry.number, *problem["loc"]]))
            raise self._refusal(where, problem["msg"]) from None

    def _refusal(self, where: str, problem: str) -> WildsiftError:
        return WildsiftError(f"{self.path} is not {self.title} ({where}: {problem}). {self.cure}")


class _Text:
    """A window that moves through JSON text. ijson would refuse the NaN that Python tools write."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._window, self._at, self._passed = file, "", 0, 0

    def peek(self) -> str:
        """The next character that is no space, or "" at the end."""
        while True:
            if len(self._window) - self._at < MAX_ROW_LENGTH and (
                more := self._file.read(MAX_ROW_LENGTH)
            ):
                self._passed += self._at
                self._window, self._at = self._window[self._at :] + more, 0
            if not (character := self._window[self._at : self._at + 1]).isspace():
                return character
            self._at = _SPACE.match(self._window, self._at).end()  # type: ignore[union-attr]

    def expect(self, character: str) -> None:
        if self.peek() != character:
            raise self._error(f"expected {character or 'the end'}")
        self._at += 1

    def value(self) -> object:
        self.peek()
        try:
            value, self._at = _DECODER.raw_decode(self._window, self._at)
        except ValueError:
            raise self._error("invalid JSON, or over 1 MB, in the entry") from None
        return value

    def items(self, opening: str, closing: str) -> Iterator[int]:
        """Stops before each item, for the caller to read it."""
        self.expect(opening)
        count = 0
        while self.peek() != closing:
            if count:
                self.expect(",")
            yield (count := count + 1)
        self.expect(closing)

    def _error(self, problem: str) -> json.JSONDecodeError:
        return json.JSONDecodeError(
            f"{problem} at character {self._passed + self._at + 1:,}", "", 0
        )
