"""The listener's streams: where they start, what they show, and how they end."""

import contextlib
import http.client
import signal
import socket

import pytest

from harness.listener import HOST, SOURCE, Listener, changes_path, self_signed
from harness.waiting import PATIENCE_SECONDS
from support import JSON_LOG, NOTES, ORDERS, add_notes, add_orders, capture_only, messages, noise


@pytest.fixture
def listener(source, relog):
    source.sql(NOTES, ORDERS)
    capture_only(source, relog)
    return Listener(relog, tls=True, users={"etl": {}})


def ids(lines):
    return [line["key"]["id"] for line in lines if "key" in line]


def test_a_batch_is_what_read_prints_from_every_kind_of_place(source, listener, relog):
    listener.start()
    source.sql(add_notes(1, 3))
    source.sql(add_notes(4, 5))
    end = listener.catch_up()
    everything = relog.read()
    assert ids(everything) == [1, 2, 3, 4, 5]
    assert listener.lines() == listener.lines("earliest") == everything
    assert ids(listener.lines(everything[-4]["token"])) == [3, 4, 5]
    assert ids(listener.lines(everything[-1]["commit_time"])) == [4, 5]
    assert listener.lines("now") == listener.lines(end) == []
    first, *_, last = listener.call("GET", changes_path(everything[-4]["token"])).lines
    assert first == {"op": "heartbeat", "token": everything[-4]["token"], "end": end}
    assert last == {"op": "heartbeat", "token": end, "end": end}
    blocks = listener.call("GET", changes_path(format="blocks"))
    assert blocks.headers["Content-Type"] == "application/octet-stream"
    assert b"notes" in blocks.body


def test_tables_and_columns_are_selected_on_the_server(source, listener, relog):
    listener.start()
    start = listener.catch_up()
    source.sql(f"{add_orders(1, 1)}; {add_notes(2, 2)}")
    listener.catch_up()

    def shown(**query):
        return [(line["table"], list(line["after"]), line["last"]) for line in listener.lines(start, **query)]

    assert shown(tables="orders", columns="orders.total") == [("public.orders", ["id", "total"], True)]
    assert shown(exclude_tables="orders", exclude_columns="body,id") == [
        ("public.notes", ["id", "views"], True)
    ]
    assert [table for table, *_ in shown(tables="notes,public.ord*")] == ["public.orders", "public.notes"]
    (table,) = listener.call("GET", f"{SOURCE}/tables?tables=notes&exclude_columns=views").json["tables"]
    assert [(column["name"], column["type"]) for column in table["columns"]] == [
        ("id", "integer"),
        ("body", "text"),
    ]
    assert table["key_columns"] == ["id"]
    blocks = listener.call("GET", changes_path(format="blocks", tables="orders")).body
    assert b"orders" in blocks
    assert b"notes" not in blocks


def test_a_follower_gets_changes_heartbeats_and_why_it_ends(source, listener, relog):
    process = listener.start(*JSON_LOG)
    start = listener.catch_up()
    with listener.follow("now", tables="notes", consumer="audit") as stream:
        assert stream.next()["token"] == start
        source.sql(add_notes(1, 2), add_orders(1, 1))
        end = listener.catch_up()
        assert ids(stream.until(lambda line: line.get("token") == end)) == [1, 2]
        process.stop()
        assert stream.until(lambda line: line["op"] == "error")[-1]["error"]["code"] == "unavailable"
        assert stream.next() is None
    logged = {message["event"]: message["message"] for message in messages(process)}
    for event, token in (("stream_start", start), ("stream_stop", end)):
        for part in (token, "user etl", "consumer audit", "tables notes"):
            assert part in logged[event]


@pytest.mark.parametrize("encoding", ["json", "blocks"])
def test_a_batch_leaves_out_what_is_written_while_it_is_read(source, listener, relog, encoding):
    listener.start()
    source.sql(add_notes(1, 12_000, noise(1500)))  # more than the sockets hold
    listener.catch_up()
    with listener.open(changes_path(format=encoding)) as response:
        source.sql(add_notes(12_001, 24_000, noise(1500)))
        listener.catch_up()
        first = len(response.read())
    assert 0.45 < first / len(listener.call("GET", changes_path(format=encoding)).body) < 0.55


def test_a_place_that_the_log_lacks_is_a_gap(source, relog):
    source.sql(NOTES)
    capture_only(source, relog, retention={"max_size": "2MB"})
    listener = Listener(relog)
    process = listener.start()
    source.sql(add_notes(0, 0))
    old = listener.catch_up()
    source.sql(*(add_notes(n + 1, n + 50, noise(1500)) for n in range(0, 3000, 50)))
    sequence, epoch = listener.catch_up().split("-")
    process.until(
        lambda: listener.call("GET", "/v1/sources").json["sources"][0]["earliest"] > old, "retention"
    )
    for token, cause in (
        (old, "retention has dropped"),
        (f"{sequence}-{'1' * 16}", "another change log"),
        (f"{int(sequence, 16) + 1:016x}-{epoch}", "beyond the end"),
    ):
        for answer in (
            listener.call("GET", changes_path(token, consumer="late")),
            listener.call("GET", changes_path(token, format="blocks")),
            listener.call("PUT", f"{SOURCE}/consumers/late", {"token": token}),
        ):
            assert answer.refusal == (410, "gap")
            assert cause in answer.json["error"]["message"]
            assert answer.json["error"]["remedy"]
    assert listener.call("GET", changes_path("2001-01-01")).refusal == (410, "gap")
    assert listener.call("GET", f"{SOURCE}/consumers").json == {"consumers": []}


@pytest.mark.memory
def test_a_stalled_client_costs_little_delays_nobody_and_learns_of_its_gap(source, relog):
    source.sql(NOTES)
    capture_only(source, relog, retention={"max_size": "4MB"})
    listener = Listener(relog, idle_timeout="5m")
    process = listener.start()
    with listener.follow("now") as stalled, listener.follow("now") as lively:
        before = process.peak_memory()
        for done in range(0, 40_000, 500):  # 60 MB
            source.sql(add_notes(done + 1, done + 500, noise(1500)))
            assert len(ids(lively.until(lambda line: line.get("last")))) == 500
        assert process.peak_memory() - before < 20e6
        lines = stalled.until(lambda line: line["op"] == "error")
        assert lines[-1]["error"]["code"] == "gap"
        assert ids(lines) == list(range(1, len(ids(lines)) + 1))
        assert stalled.next() is None


def test_idle_and_stalled_connections_are_closed_and_quiet_streams_are_not(source, listener, relog):
    listener.amend(idle_timeout="3s")
    process = listener.start()
    source.sql(add_notes(1, 12_000, noise(1500)))
    listener.catch_up()
    with (
        listener.follow("now", tables="orders") as quiet,
        listener.follow("earliest"),
        socket.create_connection((HOST, listener.port), PATIENCE_SECONDS) as idle,
    ):
        while idle.recv(100):  # a TLS alert, then the end
            pass
        process.until(lambda: "stopped reading" in process.stderr, "the stalled stream's end")
        source.sql(add_orders(1, 1))
        assert ids(quiet.until(lambda line: line.get("last"))) == [1]


def test_streams_and_connections_are_limited(listener, relog):
    listener.amend(max_connections=6)
    process = listener.start()

    def admitted(held, opening):
        # The server may still count a connection that has just been closed.
        with contextlib.suppress(OSError, http.client.HTTPException):
            return held.enter_context(opening())

    def status(path):
        with contextlib.ExitStack() as held:
            response = admitted(held, lambda: listener.open(path))
            return response and response.status

    with contextlib.ExitStack() as held:
        for _ in range(3):
            process.until(lambda: admitted(held, listener.follow), "a stream")
        assert process.until(lambda: status(changes_path()), "an answer") == 429
        assert process.until(lambda: status("/v1/sources"), "an answer") == 200
        for _ in range(3):
            process.until(lambda: admitted(held, lambda: listener.open("/v1/sources")), "a connection")
        assert status("/v1/sources") is None
    process.until(lambda: status(changes_path()) == 200, "room for a stream")


def test_a_source_without_a_log_is_unavailable(relog):
    relog.set_section("sources", {"source": {"url": "postgres://nobody@127.0.0.1/unused"}})
    listener = Listener(relog)
    listener.listen("--only", "listen")
    answer = listener.call("GET", changes_path())
    assert answer.refusal == (503, "unavailable")
    assert answer.headers["Retry-After"] == "1"
    assert listener.call("GET", "/v1/sources").json["sources"] == [
        {"name": "source", "earliest": None, "end": None}
    ]


def test_a_log_without_a_site_is_unavailable(source, relog):
    relog.set_section("sources", {"source": {"url": source.url + "_missing"}})
    listener = Listener(relog)
    relog.once(expect=1)
    assert relog.segments()
    listener.listen("--only", "listen")
    assert listener.call("GET", changes_path(format="blocks")).refusal == (503, "unavailable")


def test_only_and_once_decide_whether_it_listens(source, listener, relog):
    assert "listening" not in relog.once().stderr
    assert "nothing listens" in relog.once("--only", "listen", expect=2).stderr
    capture = relog.start("run", "--only", "source")
    listener.start("--only", "listen")
    source.sql(add_notes(1, 1))
    listener.catch_up()
    assert ids(listener.lines()) == [1]
    assert "listening" not in capture.stderr
    assert "Stop the program that has that port" in relog.run("run", "--only", "listen", expect=1).stderr


def test_sighup_restarts_the_listener_only_if_it_has_changed(source, listener, relog):
    process = listener.start()

    def reload(outcome="reloaded"):
        before = process.stderr.count(outcome)
        process.send(signal.SIGHUP)
        process.until(lambda: process.stderr.count(outcome) > before, outcome)

    with listener.follow("now") as stream:
        relog.amend("sources", "second", url=source.url, capture=False)
        reload()
        assert len(listener.call("GET", "/v1/sources").json["sources"]) == 2
        good = listener.settings["tls"]
        listener.amend(tls=good | {"key": self_signed(relog.directory, "other")["key"]})
        reload("is not the key of")
        source.sql(add_notes(1, 1))
        assert ids(stream.until(lambda line: line.get("last"))) == [1]

        listener.amend(tls=self_signed(relog.directory))  # renewed, under the same names
        reload()
        stream.until(lambda line: line["op"] == "error")
    assert ids(listener.lines()) == [1]

    with socket.create_server((HOST, 0)) as taken:
        listener.amend(address=f"{HOST}:{taken.getsockname()[1]}")
        reload("going on with the old configuration: cannot listen")
    assert ids(listener.lines()) == [1]
    relog.set_section("listen", None)
    reload()
    with pytest.raises(ConnectionRefusedError):
        listener.lines()
