"""A client of the dashboard's HTTP interface, for the fleet benchmark and the hub's tests."""

import json
from http.client import HTTPConnection, HTTPMessage
from typing import Any, NamedTuple
from urllib.parse import urlencode


class Reply(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Dashboard:
    """Behaves as a browser on the dashboard's own pages does, but follows no redirect."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.headers = {"Origin": f"http://127.0.0.1:{port}"}

    def log_in(self, name: str, password: str) -> Reply:
        reply = self.submit("/login", name=name, password=password)
        if cookie := reply.headers["Set-Cookie"]:
            self.headers["Cookie"] = cookie.split(";")[0]
        return reply

    def get(self, path: str) -> Reply:
        return self._request("GET", path, None, {})

    def post(self, path: str, **body: object) -> Reply:
        return self._request("POST", path, json.dumps(body), {"Content-Type": "application/json"})

    def submit(self, path: str, **fields: object) -> Reply:
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self._request("POST", path, urlencode(fields), form)

    def _request(self, method: str, path: str, body: str | None, headers: dict[str, str]) -> Reply:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, headers | self.headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()
