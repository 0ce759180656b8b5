"""Filters, which travel in a page's address."""

from datetime import date
from typing import Annotated
from urllib.parse import urlencode

from pydantic import BaseModel, BeforeValidator, Field

Blank = BeforeValidator(lambda text: None if text == "" else text)  # As a form sends no value.
Day = Annotated[date | None, Blank]


class Filter(BaseModel):
    def url(self, path: str, **changes: object) -> str:
        query = self.model_dump(exclude_defaults=True) | changes
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{path}?{urlencode(given)}" if given else path


class ListFilter(Filter):
    species: str = ""
    camera: str = ""
    start: Day = None
    end: Day = None
    by: str = ""
    page: Annotated[int, Field(ge=1, le=1_000_000)] = 1
