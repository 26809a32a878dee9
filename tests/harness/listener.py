"""Gives a relog a listener on a free port of loopback, and calls it."""

import base64
import contextlib
import functools
import http.client
import json
import socket
import ssl
import subprocess
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.database import PASSWORD
from harness.installations import relog_binary
from harness.relog import Json, Process, Relog
from harness.waiting import PATIENCE_SECONDS, wait_until

HOST = "127.0.0.1"
SOURCE = "/v1/sources/source"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@functools.cache
def password_hash(password: str = PASSWORD) -> str:
    command = [str(relog_binary()), "passwd"]
    return subprocess.run(command, input=password, text=True, capture_output=True, check=True).stdout.strip()


def self_signed(directory: Path, name: str = "listener", names: str = f"IP:{HOST},DNS:localhost") -> Json:
    """Makes a certificate that is its own authority, and returns the `tls` section for it."""
    cert, key = directory / f"{name}-cert.pem", directory / f"{name}-key.pem"
    command = ["openssl", "req", "-x509", "-nodes", "-days", "2"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-subj", f"/CN={name}", "-addext", f"subjectAltName={names}"]
    subprocess.run([*command, "-keyout", key, "-out", cert], capture_output=True, check=True)
    return {"cert": str(cert), "key": str(key)}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def lines(self) -> list[Json]:
        return [json.loads(line) for line in self.body.splitlines()]

    @property
    def refusal(self) -> tuple[int, str]:
        return self.status, self.json["error"]["code"]


class Stream:
    """A stream of JSON lines that is being followed."""

    def __init__(self, response: http.client.HTTPResponse) -> None:
        self._response = response

    def next(self) -> Json | None:
        line = self._response.readline()
        return json.loads(line) if line else None

    def until(self, is_last: Callable[[Json], object]) -> list[Json]:
        """The lines up to and with that one."""
        lines: list[Json] = []
        while not lines or not is_last(lines[-1]):
            line = self.next()
            if line is None:
                raise AssertionError(f"the stream ended early, after {lines[-3:]}")
            lines.append(line)
        return lines


class Listener:
    """Adds `listen:` to a relog that is configured. `users` gives each user's keys; all have PASSWORD, and
    calls are made as the first unless they say otherwise."""

    def __init__(
        self, relog: Relog, tls: bool = False, users: Mapping[str, Json] | None = None, **keys: object
    ) -> None:
        self.relog = relog
        self.port = free_port()
        self.settings: Json = {"address": f"{HOST}:{self.port}", **keys}
        self.user = next(iter(users)) if users else None
        self.ca: str | None = None
        if tls:
            self.settings["tls"] = self_signed(relog.directory)
            self.ca = self.settings["tls"]["cert"]
        if users:
            hashed = {"password_hash": password_hash()}
            self.settings["users"] = {name: hashed | rights for name, rights in users.items()}
        self.amend()

    def amend(self, **keys: object) -> None:
        self.settings.update(keys)
        self.relog.set_section("listen", self.settings)

    @property
    def url(self) -> str:
        return f"{'https' if self.ca else 'http'}://{HOST}:{self.port}"

    def as_source(self, user: str | None = None, port: int | None = None) -> Json:
        """The keys of another relog's source that reads this one's. `port` may be a proxy's."""
        user = user or self.user
        login = f"{user}:{urllib.parse.quote(PASSWORD, safe='')}@" if user else ""
        url = f"relog://{login}{HOST}:{port or self.port}/source"
        return {"url": url, "ca": self.ca} if self.ca else {"url": url, "tls": False}

    def listen(self, *arguments: str) -> Process:
        """Runs relog, and waits until it takes connections."""
        process = self.relog.start("run", *arguments)
        process.until(lambda: "listening on" in process.stderr, "the listener")
        return process

    def start(self, *arguments: str) -> Process:
        """Runs relog, and waits until the source can be read."""
        process = self.listen(*arguments)
        process.until(lambda: self.call("GET", f"{SOURCE}/tables").status == 200, "the change log")
        return process

    def connect(self) -> http.client.HTTPConnection:
        if not self.ca:
            return http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE_SECONDS)
        context = ssl.create_default_context(cafile=self.ca)
        return http.client.HTTPSConnection(HOST, self.port, timeout=PATIENCE_SECONDS, context=context)

    def login(self, user: str | None = None, password: str = PASSWORD) -> dict[str, str]:
        user = user or self.user
        credentials = base64.b64encode(f"{user}:{password}".encode()).decode()
        return {"Authorization": f"Basic {credentials}"} if user else {}

    def call(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Answer:
        """`headers` take the place of the first user's login. A body that is not bytes is sent as JSON."""
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, payload, self.login() if headers is None else headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def lines(self, start: str = "", **query: str) -> list[Json]:
        """One batch of the stream, without its heartbeats."""
        answer = self.call("GET", changes_path(start, **query))
        assert answer.status == 200, answer.body
        return [line for line in answer.lines if line["op"] != "heartbeat"]

    @contextlib.contextmanager
    def open(self, path: str) -> Iterator[http.client.HTTPResponse]:
        """An answer whose body has yet to be read."""
        with contextlib.closing(self.connect()) as connection:
            connection.request("GET", path, headers=self.login())
            with connection.getresponse() as response:
                yield response

    @contextlib.contextmanager
    def follow(self, start: str = "", **query: str) -> Iterator[Stream]:
        with self.open(changes_path(start, follow="true", **query)) as response:
            assert response.status == 200, response.read()
            yield Stream(response)

    def acknowledge(self, consumer: str, token: str) -> None:
        answer = self.call("PUT", f"{SOURCE}/consumers/{consumer}", {"token": token})
        assert answer.status == 204, answer.body

    def catch_up(self) -> str:
        """Waits until the change log has all that the source has committed, and returns its end."""
        ticket = self.call("POST", f"{SOURCE}/barriers").json["ticket"]
        wait_until(lambda: self.call("GET", f"{SOURCE}/barriers/{ticket}").json["reached"], "a barrier")
        sources = self.call("GET", "/v1/sources").json["sources"]
        return str(next(source["end"] for source in sources if source["name"] == "source"))


def changes_path(start: str = "", **query: str) -> str:
    return f"{SOURCE}/changes?{urllib.parse.urlencode({'from': start, **query})}"
