"""Many named consumers follow one change log over TLS, beside the pace at which it is written."""

import concurrent.futures
import contextlib
import http.client
import tempfile
import time
from pathlib import Path

from bench.appliers import Measurement
from bench.cases import Case
from bench.runner import Result
from harness.listener import Listener, changes_path
from harness.relog import Relog
from harness.server import Server

FOLLOWERS = 100
INSERT = b'"op":"insert"'


def _follow(stream: http.client.HTTPResponse, rows: int) -> None:
    """Counts the rows without parsing them, which would take more than the server does."""
    tail = b""
    while rows > 0:
        piece = stream.read1(1 << 20)
        if not piece:
            raise AssertionError(f"a stream ended {rows} rows early")
        text = tail + piece
        rows -= text.count(INSERT)
        tail = text[1 - len(INSERT) :]


def run_followers_case(case: Case, rows: int, version: int) -> Result:
    with (
        Server(version) as server,
        tempfile.TemporaryDirectory(prefix="relog-bench-") as directory,
        concurrent.futures.ThreadPoolExecutor(FOLLOWERS) as threads,
        contextlib.ExitStack() as connections,
        Relog(Path(directory)) as relog,
    ):
        source = server.create_database()
        case.define(source)
        relog.set_section("sources", {"source": {"url": source.url}})
        listener = Listener(relog, tls=True, users={"etl": {}})
        process = listener.start()
        paths = (changes_path("now", follow="true", consumer=f"follower{n}") for n in range(FOLLOWERS))
        streams = [connections.enter_context(listener.open(path)) for path in paths]
        followers = [threads.submit(_follow, stream, rows) for stream in streams]
        began = time.monotonic()
        case.write(source, rows)
        written = Measurement(time.monotonic() - began)
        for follower in followers:
            follower.result()
        return Result(rows, Measurement(time.monotonic() - began, process.peak_memory()), written)
