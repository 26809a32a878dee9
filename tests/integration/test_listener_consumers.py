"""Named consumers: their holds, their expiry and their refreshes, and the example that uses them."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.database import PASSWORD
from harness.listener import SOURCE, Listener
from harness.waiting import wait_until
from support import EXTERNAL_BODY, NOTES, add_notes, capture_only, noise

EXAMPLE = Path(__file__).parents[2] / "examples" / "consumer.py"


def serve(source, relog, **source_keys):
    source.sql(NOTES)
    capture_only(source, relog, **source_keys)
    return Listener(relog)


def consumers(relog):
    return {entry["name"]: entry for entry in json.loads(relog.run("status", "--json").stdout)["consumers"]}


def earliest(listener):
    return listener.call("GET", "/v1/sources").json["sources"][0]["earliest"]


def refresh(listener, *tables, consumer="etl"):
    answer = listener.call("POST", f"{SOURCE}/consumers/{consumer}/refreshes", {"tables": tables})
    assert answer.status == 200, answer.body
    return [entry["id"] for entry in answer.json["refreshes"]]


def until_refresh_ends(listener, start="", **query):
    with listener.follow(start, consumer="etl", **query) as stream:
        lines = stream.until(lambda line: line["op"] in ("refresh_end", "refresh_abort"))
    return [line for line in lines if line["op"] != "heartbeat"]


def chunk_files(relog):
    return sorted((relog.data_dir / "sources" / "source" / "chunks").iterdir())


def waiting_requests(listener, consumer="etl"):
    return len(listener.call("GET", f"{SOURCE}/consumers/{consumer}/refreshes").json["refreshes"])


def test_a_consumer_resumes_from_its_token_and_shows_in_status(source, relog):
    listener = serve(source, relog)
    process = listener.start()
    start = listener.catch_up()
    assert listener.lines("now", consumer="etl") == []
    source.sql(add_notes(1, 2), add_notes(3, 5))
    listener.catch_up()
    lines = listener.lines(consumer="etl")
    assert len(lines) == 5
    assert consumers(relog)["etl"]["token"] == start

    listener.acknowledge("etl", lines[1]["token"])
    process.kill()
    status = consumers(relog)["etl"]
    assert (status["source"], status["token"], status["lag_changes"]) == ("source", lines[1]["token"], 3)
    assert status["lag_seconds"] > 0
    assert f"consumer etl (of source)\n  token       {lines[1]['token']}" in relog.run("status").stdout
    listener.start()
    assert listener.lines(consumer="etl") == lines[2:]
    listener.acknowledge("etl", lines[-1]["token"])
    assert consumers(relog)["etl"]["lag_seconds"] == 0
    beyond = f"{'f' * 15}0-{lines[-1]['token'].split('-')[1]}"
    assert listener.call("PUT", f"{SOURCE}/consumers/etl", {"token": beyond}).refusal == (410, "gap")


@pytest.mark.parametrize("release", ["acknowledge", "delete", "drop"])
def test_a_consumer_holds_the_log_from_where_its_stream_began(source, relog, release):
    listener = serve(source, relog, retention={"max_size": "2MB"})
    process = listener.start()
    start = listener.catch_up()
    source.sql(add_notes(1, 500, noise(1500)))
    listener.acknowledge("etl", listener.catch_up())
    listener.lines(start, consumer="etl")
    source.sql(*(add_notes(n + 1, n + 50, noise(1500)) for n in range(500, 2000, 50)))
    process.until(lambda: relog.source_status()["state"] == "paused", "a full log")
    assert "@etl" in relog.source_status()["warning"]
    kept = listener.lines(start)
    assert kept[0]["key"] == {"id": 1}
    if release == "acknowledge":
        listener.acknowledge("etl", kept[-1]["token"])
    elif release == "delete":
        assert [listener.call("DELETE", f"{SOURCE}/consumers/etl").status for _ in range(2)] == [204, 204]
    else:
        relog.run("drop", "consumer", "etl")
    process.until(lambda: earliest(listener) > start, "the log to be released")
    assert list(consumers(relog)) == (["etl"] if release == "acknowledge" else [])


def test_dropping_ends_a_stream_and_asks_which_source_is_meant(source, relog):
    listener = serve(source, relog)
    relog.amend("sources", "second", url=source.url, capture=False)
    assert "no consumer" in relog.run("drop", "consumer", "etl", expect=2).stderr
    process = listener.start()
    process.until(
        lambda: listener.call("GET", "/v1/sources/second/changes?consumer=etl").status == 200, "a log"
    )
    with listener.follow(consumer="etl") as stream:
        assert "second/etl" in relog.run("drop", "consumer", "etl", expect=2).stderr
        relog.run("drop", "consumer", "source/etl")
        assert stream.until(lambda line: line["op"] == "error")[-1]["error"]["code"] == "not_found"
    assert consumers(relog)["etl"]["source"] == "second"
    process.stop()
    relog.run("drop", "source", "second")
    assert consumers(relog) == {}


def test_a_consumer_expires_but_not_while_it_streams(source, relog):
    listener = serve(source, relog)
    listener.amend(consumer_expiry="1s")
    process = listener.start()
    with listener.follow(consumer="present"):
        refresh(listener, "notes", consumer="absent")
        process.until(lambda: "consumer absent of source has expired" in process.stderr, "the expiry")
        assert list(consumers(relog)) == ["present"]
        assert waiting_requests(listener, "absent") == 0
        process.until(lambda: not chunk_files(relog), "its rows to go")
    process.until(lambda: not consumers(relog), "the other's expiry")


def test_a_refresh_reaches_only_who_asked_and_can_be_resumed_at_any_line(source, relog):
    listener = serve(source, relog, chunk_rows=4)
    source.sql(add_notes(1, 10))
    process = listener.start()
    listener.acknowledge("other", start := listener.catch_up())
    (request,) = refresh(listener, "notes")
    lines = until_refresh_ends(listener, exclude_columns="body")
    assert [line["op"] for line in lines] == ["refresh_begin", *["load"] * 10, "refresh_end"]
    assert [line["after"] for line in lines[1:-1]] == [{"id": n, "views": 0} for n in range(1, 11)]
    assert {(line["refresh"], line["scope"], line["whole"]) for line in (lines[0], lines[-1])} == {
        (request, "table", False)
    }
    for done, line in enumerate(lines, 1):
        assert listener.lines(line["token"], consumer="etl", exclude_columns="body") == lines[done:]
    assert listener.lines(start) == listener.lines(consumer="other") == []

    listener.acknowledge("etl", lines[4]["token"])
    assert lines[4]["last"]
    process.until(lambda: len(chunk_files(relog)) == 2, "the first chunk to go")
    assert waiting_requests(listener) == 1
    listener.acknowledge("etl", lines[-1]["token"])
    assert waiting_requests(listener) == 0


@pytest.mark.parametrize("rows", [0, 2])
def test_a_keyless_table_is_replaced_at_one_point(source, relog, rows):
    source.sql("CREATE TABLE bag (n int)", "ALTER TABLE bag REPLICA IDENTITY FULL")
    source.sql(f"INSERT INTO bag SELECT 7 FROM generate_series(1, {rows})")
    listener = serve(source, relog)
    listener.start()
    refresh(listener, "bag")
    lines = until_refresh_ends(listener)
    assert [line["op"] for line in lines] == ["refresh_begin", *["load"] * rows, "refresh_end"]
    assert [line["last"] for line in lines] == [False] * rows + [True, True]
    assert lines[0]["whole"]
    for done, line in enumerate(lines, 1):
        assert listener.lines(line["token"], consumer="etl") == lines[done:]


def test_a_refresh_that_lacks_rows_never_ends_well(source, relog):
    listener = serve(source, relog, chunk_rows=4)
    source.sql(add_notes(1, 10))
    process = listener.start()
    refresh(listener, "notes")
    lines = until_refresh_ends(listener)
    listener.acknowledge("etl", lines[4]["token"])
    process.until(lambda: len(chunk_files(relog)) == 2, "the first chunk to go")
    again = listener.lines(lines[0]["token"], consumer="etl")
    assert [line["op"] for line in again] == ["refresh_abort", "refresh_abort"]
    assert "no longer kept" in again[0]["reason"]
    assert listener.lines(again[0]["token"], consumer="etl") == again[1:]

    listener.acknowledge("etl", again[1]["token"])
    refresh(listener, "notes")
    assert len(until_refresh_ends(listener)) == 12


def test_a_refresh_that_capture_gives_up_says_why(source, relog):
    listener = serve(source, relog)
    process = listener.start()
    listener.acknowledge("etl", listener.catch_up())
    process.stop()
    source.sql("DROP TABLE notes")
    listener.start("--only", "listen")
    refresh(listener, "notes")
    relog.start("run", "--only", "source")
    last = until_refresh_ends(listener)[-1]
    assert (last["op"], last["table"]) == ("refresh_abort", "public.notes")
    assert last["reason"]


def test_a_relogs_requests_stay_until_they_are_replaced(source, relog):
    listener = serve(source, relog)
    source.sql(add_notes(1, 10))
    listener.start()
    path = f"{SOURCE}/consumers/etl/refreshes"
    assert listener.call("PUT", path, {"refreshes": []}).status == 204
    assert consumers(relog) == {}
    key_seven = "020337"
    request = {"id": "ab" * 8, "table_id": 1, "whole": False, "held": False, "scope": "", "keys": key_seven}
    assert listener.call("PUT", path, {"refreshes": [request]}).status == 204
    begin, row, end = until_refresh_ends(listener)
    assert (begin["refresh"], begin["scope"], row["key"]) == ("ab" * 8, "keys", {"id": 7})
    listener.acknowledge("etl", end["token"])
    assert waiting_requests(listener) == 1
    assert listener.call("PUT", path, {"refreshes": []}).status == 204
    assert waiting_requests(listener) == 0


def test_a_request_with_senseless_keys_does_not_harm_capture(source, relog):
    listener = serve(source, relog)
    source.sql(add_notes(1, 10))
    listener.start()
    for number, keys in enumerate(("020378", "00", "0100", "0403370337", "01ff"), 1):
        request = {"id": f"{number:016x}", "table_id": 1, "keys": keys}
        unknown_table = {"id": f"{number + 100:016x}", "table_id": 2**32 - 1}
        body = {"refreshes": [unknown_table, request]}
        assert listener.call("PUT", f"{SOURCE}/consumers/etl/refreshes", body).status == 204
        until_refresh_ends(listener)
    source.sql(add_notes(11, 11))
    listener.catch_up()
    assert listener.lines()[-1]["key"] == {"id": 11}
    assert relog.source_status()["error"] is None


@pytest.mark.chaos
def test_the_example_survives_kills_exactly_once(source, relog, rng, pytestconfig):
    source.sql(NOTES, EXTERNAL_BODY, add_notes(1, 2000, f"CASE WHEN n % 20 = 0 THEN {noise(3000)} END"))
    capture_only(source, relog, chunk_rows=20)
    listener = Listener(relog, tls=True, users={"etl": {"can_refresh": True}})
    server = listener.start()
    copy = relog.directory / "copy.db"
    expected = {"insert": 0, "update": 0, "delete": 0}

    @contextlib.contextmanager
    def example():
        environment = os.environ | {"RELOG_LOGIN": f"etl:{PASSWORD}", "SSL_CERT_FILE": listener.ca}
        with subprocess.Popen(
            [sys.executable, EXAMPLE, listener.url + SOURCE, "notes", copy], env=environment
        ) as process:
            try:
                yield
                assert process.poll() is None
            finally:
                process.kill()

    def stored(query):
        with (
            contextlib.closing(sqlite3.connect(copy)) as database,
            contextlib.suppress(sqlite3.OperationalError),
        ):
            return database.execute(query).fetchall()

    def bookmark():
        return (stored("SELECT token FROM bookmark") or [("",)])[0][0]

    def write():
        new = 10_000 + expected["insert"]
        # Of the new rows only the latest, or the changes would grow with the square of the rounds.
        some = (
            f"id % 20 = {rng.choice((0, 0, 1, 2))}"
            f" AND (id BETWEEN {rng.randrange(2000)} AND 2000 OR id > {new - 100})"
        )
        source.sql("BEGIN")
        for op, statement in (
            ("insert", add_notes(new, new + 9)),
            ("update", f"UPDATE notes SET views = views + 1 WHERE {some}"),
            ("update", f"UPDATE notes SET id = -id WHERE id = {rng.randrange(1, 100) * 20}"),
            ("delete", f"DELETE FROM notes WHERE id = {rng.randrange(2000)}"),
        ):
            expected[op] += len(source.rows(f"{statement} RETURNING 1"))
        source.sql("COMMIT")

    with example():
        wait_until(lambda: stored("SELECT 1 FROM rows"), "the first rows", interval=0.002)
    relog.run("drop", "consumer", "example")  # with the rest of its refresh
    for _ in range(pytestconfig.getoption("rounds") * 2):
        before = bookmark()
        with example():
            for _ in range(20):
                write()
            wait_until(lambda before=before: bookmark() != before, "progress", interval=0.002)
            time.sleep(rng.random() * 0.02)
            if rng.random() < 0.2:
                server.kill()
                server = listener.start()
    with example():
        wait_until(
            lambda: not stored("SELECT id FROM awaited") and bookmark() == listener.catch_up(), "the end"
        )
    rows = sorted(tuple(json.loads(data).values()) for (data,) in stored("SELECT data FROM rows"))
    assert rows == source.rows("SELECT * FROM notes ORDER BY id")
    assert dict(stored("SELECT op, count FROM counts WHERE op <> 'load'")) == expected
