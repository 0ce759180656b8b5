"""Logging in and out."""

import getpass
import time
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from wildsift.hub.access import accounts
from wildsift.hub.web.context import Context, Hub, own_page, render, see

router = APIRouter()

Field = Annotated[str, Form()]

_UNSAVED = "Your login had ended, so that was not done. Log in, and do it again."


@router.get("/login")
def login_page(request: Request, key: str = "", then: str = "/", unsaved: bool = False) -> Response:
    hub: Hub = request.app.state.hub
    if not key:
        return _form(hub, then, _UNSAVED if unsaved else "")
    if hub.link and hub.link.redeem(key):
        return _enter(request, _local_name(), None, then)
    with hub.store.writing() as db:
        token = request.cookies.get(hub.cookie, "")
        if accounts.session_person(db, hub.settings.state, token, time.time()):
            return see("/")
    return _form(hub, then, "This link has been used, or is from an earlier run.", 403)


@router.post("/login")
def log_in(request: Request, name: Field = "", password: Field = "", then: Field = "/") -> Response:
    hub: Hub = request.app.state.hub
    users = accounts.read_users(hub.settings.state)
    address = request.client.host if request.client else ""
    try:
        person = hub.authenticator.check(name, password, address, time.monotonic())
    except accounts.LockedOutError as error:
        return _form(hub, then, str(error), 429, name)
    if person is None or person not in users:
        return _form(hub, then, "That name and password do not match.", 401, name)
    return _enter(request, person, users[person], then)


@router.post("/logout")
def log_out(ctx: Context) -> Response:
    with ctx.writing() as db:
        accounts.close_session(db, ctx.session)
    ctx.hub.queue.release(ctx.session)
    response = see("/login")
    response.delete_cookie(ctx.hub.cookie)
    return response


def _form(hub: Hub, then: str, error: str = "", status: int = 200, name: str = "") -> Response:
    users = bool(accounts.read_users(hub.settings.state))
    return render(
        "login.html", status, then=then, error=error, name=name, users=users, link=bool(hub.link)
    )


def _enter(request: Request, person: str, password_hash: str | None, then: str) -> Response:
    hub: Hub = request.app.state.hub
    with hub.store.writing() as db:
        token = accounts.open_session(db, person, password_hash, time.time())
    response = see(own_page(then) or "/")
    origin = request.headers.get("origin") or request.url.scheme
    response.set_cookie(
        hub.cookie,
        token,
        max_age=int(accounts.SESSION_S),
        httponly=True,
        secure=origin.startswith("https"),
    )
    return response


def _local_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "local"
