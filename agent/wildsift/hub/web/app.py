"""Puts the dashboard together."""

import sqlite3
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from wildsift.core.errors import WildsiftError
from wildsift.hub.labelling.cards import LabelChangedError
from wildsift.hub.web import (
    alerts,
    browsing,
    deployments,
    downloads,
    history,
    labelling,
    login,
    naming,
    results,
    species,
    stations,
    visits,
)
from wildsift.hub.web.context import Hub, render
from wildsift.hub.web.guard import Guard


def create_app(hub: Hub) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.hub = hub
    answering = labelling, naming, species, history
    season = results, visits, deployments, alerts, downloads
    for module in (login, *answering, stations, browsing, *season):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for kind in (HTTPException, RequestValidationError, WildsiftError, sqlite3.OperationalError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, hub=hub)
    return app


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status, detail = error.status_code, error.detail
        case RequestValidationError():
            problem = error.errors()[0]
            status, detail = 422, f"{str(problem['loc'][-1]).replace('_', ' ')}: {problem['msg']}."
        case sqlite3.OperationalError():
            status, detail = 503, f"The hub cannot save: {error}. Check its disk."
        case _:
            status, detail = 409, str(error)
    if request.url.path.startswith(("/api/", "/media/")):
        stamp = {"stamp": error.stamp} if isinstance(error, LabelChangedError) else {}
        return JSONResponse({"detail": detail} | stamp, status)
    return render("error.html", status, code=status, detail=detail)
