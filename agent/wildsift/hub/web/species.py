"""The species list, with how often the model's names have proved right."""

from typing import Annotated

from fastapi import APIRouter, Body, Form, Response, UploadFile
from pydantic import Field, StringConstraints

from wildsift.core.errors import WildsiftError
from wildsift.core.names import fold
from wildsift.core.terms import Medium
from wildsift.formats.read.species import MAX_NAME_LENGTH, read_species
from wildsift.hub.db import frames, species, species_list, visits
from wildsift.hub.labelling import cards, visit_cards
from wildsift.hub.web import uploads
from wildsift.hub.web.context import Context, RequestContext, see
from wildsift.hub.web.labelling import SpeciesName

router = APIRouter()

RECENT = 20

Typed = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME_LENGTH), Form()]


@router.get("/species")
def species_page(ctx: Context) -> Response:
    return _listing(ctx)


@router.post("/species")
def edit_species(
    ctx: Context,
    old: Annotated[str, Form()] = "",
    name: Typed = "",
    common: Typed = "",
    merge: Annotated[bool, Form()] = False,
) -> Response:
    """Adds a species, or with `old` renames one. A merge cannot be undone, so it is asked twice."""
    name, common = " ".join(name.split()), " ".join(common.split())
    if not (name or common):
        return _listing(ctx, 422, problem="Give a scientific name, a common name or both.")
    name, common = name or common, common if name else ""
    with ctx.writing() as db:
        old = species.current(db, old)
        others = {
            fold(spelling): row.name
            for row in species.rows(db)
            for spelling in (row.common, row.name)
            if spelling and row.name != old
        }
        if not old:
            species_list.add(db, {name: common or None}, by_person=True)
        elif not (other := others.get(fold(name)) or others.get(fold(common))):
            species_list.edit(db, old, name, common or None)
        elif merge:
            species_list.rename(db, old, other)
        else:
            return _listing(ctx, merging={"old": old, "name": other})
    return see("/species")


@router.post("/species/table")
def load_table(ctx: Context, table: UploadFile) -> Response:
    with uploads.saved(table) as (path, name):
        try:
            names = read_species(path)
        except WildsiftError as error:
            return _listing(ctx, 422, problem=str(error).replace(str(path), name))
    with ctx.writing() as db:
        species_list.add(db, names, by_person=True)
    return _listing(ctx, done=f"Read {len(names):,} species from {name}.")


@router.post("/api/species/{medium}/near")
def near_misses(
    ctx: Context,
    medium: Medium,
    names: Annotated[list[SpeciesName], Field(max_length=30), Body(embed=True)],
) -> dict[str, str]:
    return species.near_misses(ctx.db, medium, names)


def _listing(ctx: RequestContext, status_code: int = 200, **notes: object) -> Response:
    from wildsift.learning.species.checks import precision  # SciPy is slow to load.

    db = ctx.db
    seen, checks = species_list.frames_by_species(db), visits.checks(db)
    listed = {row.name for row in species.rows(db) if row.uses > 0 or row.listed}
    titles = {name: species.common_name(db, name) for name in listed | seen.keys() | checks.keys()}
    recent = ((cards.key(row), row, frames.record_of(db, row)) for row in visits.recent(db, RECENT))
    return ctx.page(
        "species.html",
        status_code=status_code,
        titles=dict(sorted(titles.items(), key=lambda item: item[1].casefold())),
        seen=seen,
        unconfirmed=visits.count_unconfirmed(db),
        checks={name: (one, precision(*one)) for name, one in checks.items()},
        recent=[
            {"key": key, "row": row, "taken": cards.when(record), "said": said}
            for key, row, record in recent
            if (said := visit_cards.naming_words(db, record.naming))
        ],
        notes=notes,
    )
