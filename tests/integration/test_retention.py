"""The change log's size: what is dropped, and what happens when undelivered changes fill it."""

from harness.compare import assert_equal
from support import NOTES, add_notes, mirror, noise

MAX_SIZE = 4_000_000
ROWS = 8000


def write_notes(source, after, last):
    source.sql(*(add_notes(n + 1, n + 50, noise(1500)) for n in range(after, last, 50)))


def write_three_times_the_limit(source):
    write_notes(source, 0, ROWS)


def log_size(relog):
    return relog.source_status()["log_bytes"]


def two_subscriptions(source, sqlite, postgres, relog, when_full):
    source.sql(NOTES)
    relog.configure(source.url, sqlite.url, retention={"max_size": "4MB", "when_full": when_full})
    relog.subscribe("slow", postgres.url)
    relog.once()


def test_delivered_changes_make_room(source, sqlite, relog):
    source.sql(NOTES)
    mirror(source, sqlite, relog, retention={"max_size": "4MB"})
    first_token = relog.source_status()["token"]
    write_three_times_the_limit(source)
    process = relog.start("run")
    relog.wait()
    process.until(lambda: 0 < log_size(relog) <= 1.1 * MAX_SIZE, "the log to shrink")
    process.stop()
    assert assert_equal(source, sqlite) == ROWS
    assert len(relog.row_changes()) < ROWS / 2
    assert relog.run("read", "source", "--from", first_token, expect=1).stdout == ""
    relog.run("fsck")


def test_old_changes_go_once_delivered(source, sqlite, relog):
    source.sql(NOTES, add_notes(1, 1))
    mirror(source, sqlite, relog, retention={"keep": "1s"})
    oldest = relog.segments()[0]
    process = relog.start("run")

    def dropped():
        source.sql("UPDATE notes SET views = views + 1")
        return not oldest.exists()

    process.until(dropped, "the oldest segment to go")
    relog.wait()
    assert assert_equal(source, sqlite) == 1


def test_pause_holds_capture_and_loses_nothing(source, sqlite, postgres, relog):
    two_subscriptions(source, sqlite, postgres, relog, "pause")
    write_three_times_the_limit(source)
    process = relog.start("run", "--only", "source,replica")
    status = process.until(lambda: (now := relog.source_status())["state"] == "paused" and now, "the pause")
    assert status["warning"]
    assert status["log_bytes"] < 2 * MAX_SIZE
    assert sqlite.count("notes") < ROWS
    process.stop()

    relog.once()
    assert assert_equal(source, sqlite) == assert_equal(source, postgres) == ROWS


def test_evict_gives_up_the_furthest_behind(source, sqlite, postgres, relog):
    two_subscriptions(source, sqlite, postgres, relog, "evict")
    # In steps, or capture could outrun the running subscription by max_size too.
    for done in range(0, ROWS, 1000):
        write_notes(source, done, done + 1000)
        relog.once("--only", "source,replica")
    assert assert_equal(source, sqlite) == ROWS

    assert "relog refresh slow" in relog.once(expect=1).stderr
    assert postgres.count("notes") == 0
    relog.run("refresh", "slow")
    relog.once()
    assert assert_equal(source, postgres) == ROWS


def test_table_and_transaction_larger_than_the_limit(source, target, relog):
    source.sql(NOTES, add_notes(1, 4000, noise(1500)))
    mirror(source, target, relog, retention={"max_size": "4MB"})
    source.sql(add_notes(4001, 8000, noise(1500)), add_notes(8001, 8001))
    relog.once()
    assert assert_equal(source, target) == 8001
