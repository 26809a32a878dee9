"""The listener's streams: where they start, what they show, and how they end."""

import signal
import threading

import pytest

from harness.listener import SOURCE, Listener, changes_path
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
