"""Checks every request before it is routed, so that a new route needs a login by default."""

import ipaddress
import socket
import time
from urllib.parse import quote, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wildsift.hub.access.accounts import session_person
from wildsift.hub.db.store import reading
from wildsift.hub.web.context import Hub, referring_page, see
from wildsift.mqtt.settings import is_loopback

MAX_BODY_BYTES = 64_000

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src 'self'; media-src blob:; connect-src 'self'; form-action 'self';"
    " frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class Guard:
    """Refuses unknown hosts, other sites' forms and strangers, and adds the security headers."""

    def __init__(self, app: ASGIApp, hub: Hub) -> None:
        self._app = app
        self._hub = hub
        settings = hub.settings
        self._names = {"localhost", settings.host.lower(), urlsplit(settings.url or "").hostname}
        if not is_loopback(settings.host):
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine}.local"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        static = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A picture that turns out to show a person must not stay in a browser's cache.
                caching = {"Cache-Control": "no-cache" if static else "no-store"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        request = Request(scope)
        refusal = self._check_host(request) or self._check_change(request)
        if not (refusal or static or scope["path"] == "/login"):
            refusal = await run_in_threadpool(self._check_login, request)
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _check_host(self, request: Request) -> Response | None:
        """Against DNS rebinding, which needs a host name: any IP address is safe."""
        try:
            name = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
            if name not in self._names:
                ipaddress.ip_address(name)
        except ValueError:
            return PlainTextResponse("The hub does not know this name. Set its url setting.", 400)
        return None

    def _check_change(self, request: Request) -> Response | None:
        """Browsers name the page that a POST comes from, and no page can forge that."""
        if request.method in ("GET", "HEAD"):
            return None
        own = f"{request.scope['scheme']}://{request.headers['host']}"
        if request.headers.get("origin", "") not in (own, self._hub.settings.url):
            return PlainTextResponse(
                "This request did not come from the dashboard. Behind a proxy, set the hub's url.",
                403,
            )
        length = request.headers.get("content-length", "0")
        if "transfer-encoding" in request.headers or int(length) > MAX_BODY_BYTES:
            return PlainTextResponse(f"Send a Content-Length of at most {MAX_BODY_BYTES}.", 413)
        return None

    def _check_login(self, request: Request) -> Response | None:
        state, path = self._hub.settings.state, request.scope["path"]
        with reading(state) as db:
            token = request.cookies.get(self._hub.cookie, "")
            request.state.person = session_person(db, state, token, time.time())
        if request.state.person:
            return None
        if path.startswith(("/api/", "/media/")):
            return JSONResponse({"detail": "Your login has ended."}, 401)
        if path == "/logout":
            return see("/login")
        if request.method != "GET":
            return see(f"/login?unsaved=1&then={quote(referring_page(request) or '/')}")
        query = request.scope["query_string"]
        then = path.encode() + (b"?" + query if query else b"")
        return see("/login" if then == b"/" else f"/login?then={quote(then)}")
