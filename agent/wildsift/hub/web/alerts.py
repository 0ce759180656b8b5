"""The page on which alerts are set up and tested."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response
from pydantic import ValidationError

from wildsift.core.names import fold
from wildsift.core.watchlist import Rules
from wildsift.core.words import some
from wildsift.hub.alerts import delivery, notices, raising
from wildsift.hub.alerts.notices import Notice
from wildsift.hub.db import alerts, sightings, species
from wildsift.hub.traits import TRAITS
from wildsift.hub.web.context import Context, RequestContext, see

router = APIRouter()

MAX_ADDRESSES = 20
_RECENT = 30


@router.get("/alerts")
def alerts_page(ctx: Context) -> Response:
    return _page(ctx)


@router.post("/alerts/rules")
def save_rules(
    ctx: Context,
    per_hour: Annotated[int, Form()],
    wanted: Annotated[str, Form(alias="species", max_length=5000)] = "",
    new_species: Annotated[bool, Form()] = False,
    any_animal: Annotated[bool, Form()] = False,
    digest_hour: Annotated[int | None, Form()] = None,
) -> Response:
    # A listed name may hold a comma, as in "Deer, red".
    listed = {fold(name) for medium in TRAITS for name in species.known(ctx.db, medium)}
    lines = ([one] if fold(one) in listed else re.split("[,;]", one) for one in wanted.splitlines())
    names = [name for parts in lines for part in parts if (name := " ".join(part.split()))]
    for medium in TRAITS:
        names = species.resolve(ctx.db, medium, names)
    try:
        rules = Rules(
            species=list(dict.fromkeys(names)),
            new_species=new_species,
            any_animal=any_animal,
            per_hour=per_hour,
            digest_hour=digest_hour,
        )
    except ValidationError as error:
        problem = error.errors()[0]
        return _page(ctx, f"Not saved. {problem['loc'][0]}: {problem['msg']}.")
    with ctx.writing() as db:
        if rules.digest_hour != alerts.rules(db).digest_hour:
            alerts.update_settings(db, digest_at=ctx.now)
        alerts.set_rules(db, rules)
    return _page(ctx, done="Saved.")


@router.post("/alerts/addresses")
def add_address(ctx: Context, url: Annotated[str, Form(max_length=2000)]) -> Response:
    if len(alerts.addresses(ctx.db)) >= MAX_ADDRESSES:
        return _page(ctx, f"There are {MAX_ADDRESSES} addresses already. Remove one first.")
    try:
        delivery.check_address(url.strip())
    except delivery.DeliveryError as error:
        return _page(ctx, str(error))
    with ctx.writing() as db:
        alerts.add_address(db, url.strip())
    return see("/alerts")


@router.post("/alerts/addresses/{address}/remove")
def remove_address(ctx: Context, address: int) -> Response:
    _url(ctx, address)
    with ctx.writing() as db:
        alerts.remove_address(db, address)
    return see("/alerts")


@router.post("/alerts/addresses/{address}/test")
def test_address(ctx: Context, address: int) -> Response:
    try:
        ctx.hub.sender.send(_url(ctx, address), notices.of_test(ctx.person))
    except delivery.DeliveryError as error:
        return _page(ctx, f"The test did not arrive. {error}")
    return _page(ctx, done="The service took the test. Check that it reached you.")


def _url(ctx: RequestContext, address: int) -> str | None:
    if address not in raising.recipients(ctx.db, ctx.hub.settings):
        raise HTTPException(404, "There is no such address.")
    return alerts.addresses(ctx.db).get(address)


def _page(ctx: RequestContext, problem: str = "", done: str = "") -> Response:
    db, rules = ctx.db, alerts.rules(ctx.db)
    known = [
        *sightings.species_seen(db),
        *(n for medium in TRAITS for n in species.known(db, medium)),
    ]
    spelled = set(map(fold, known)) if rules.species else set()
    return ctx.page(
        "alerts.html",
        None,
        422 if problem else 200,
        rules=rules,
        wanted=[species.common_name(db, name) for name in rules.species],
        unknown=some([name for name in rules.species if fold(name) not in spelled]),
        addresses={id_: delivery.describe(url) for id_, url in alerts.addresses(db).items()},
        webhook=bool(ctx.hub.settings.alerts.webhook),
        recent=[
            (alert, Notice.model_validate_json(alert.notice), deliveries)
            for alert, deliveries in alerts.recent(db, _RECENT)
        ],
        problem=problem,
        done=done,
    )
