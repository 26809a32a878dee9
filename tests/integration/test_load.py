"""The initial load: consistent with the stream, resumed after a kill, and no burden on writers."""

import contextlib
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from gate import Gate
from harness.compare import assert_equal
from harness.terminal import run_on_terminal
from harness.waiting import wait_until
from support import EXTERNAL_BODY, NOTES, add_notes, mirror

pytestmark = pytest.mark.long_on_others

ROWS = 10_000
# So small that relog, which reads some hundreds of chunks ahead of a target, stops well short of the end.
CHUNK_ROWS = 15


def start_held_load(source, postgres, relog, row):
    source.sql(NOTES, EXTERNAL_BODY, add_notes(1, ROWS), "ANALYZE notes")
    gate = Gate(postgres, row)
    relog.configure(source.url, postgres.url, chunk_rows=CHUNK_ROWS)
    process = relog.start("run")
    gate.wait_for(process)
    return gate, process


def assert_last_rows_unread(relog):
    """Otherwise a test changes no row ahead of the cursor. A token begins with the count of logged rows."""
    assert int(relog.source_status()["token"][:16], 16) < 9000


@contextlib.contextmanager
def invisible_commit(database, statements):
    """A commit that waits for a standby that is not there: it is in the WAL, but no snapshot sees it."""
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND pid = %s"
    with database.session() as writer, ThreadPoolExecutor(1) as pool:
        pid = writer.value("SELECT pg_backend_pid()")
        commit = pool.submit(writer.sql, "SET synchronous_commit = on", statements)
        try:
            wait_until(lambda: database.rows(waiting, pid), "the commit to wait for its standby")
            yield
        finally:
            database.rows("SELECT pg_cancel_backend(%s)", pid)
        commit.result()


def test_killed_load_is_resumed(source, postgres, relog):
    gate, process = start_held_load(source, postgres, relog, row=4200)
    process.kill()
    assert_last_rows_unread(relog)
    gate.open()
    assert 0 < postgres.count("notes") < ROWS

    # A load that started again would put this row right.
    postgres.sql("UPDATE notes SET views = -1 WHERE id = 1")
    source.sql("UPDATE notes SET views = 5 WHERE id IN (2, 9999)", "DELETE FROM notes WHERE id IN (3, 9998)")
    relog.once()
    assert postgres.column("UPDATE notes SET views = 0 WHERE views = -1 RETURNING id") == [1]
    assert assert_equal(source, postgres) == ROWS - 2


@pytest.mark.long
def test_status_shows_the_load(source, postgres, relog):
    gate, process = start_held_load(source, postgres, relog, row=4200)
    status = process.until(lambda: (now := relog.subscription_status())["load"] and now, "load progress")
    assert status["state"] == "loading"
    load = status["load"]
    assert (load["tables_done"], load["tables_total"]) == (0, 1)
    assert load["rows_done"] < ROWS
    relog.run("wait", "replica", "--timeout", "1s", expect=1)

    gate.open()
    relog.wait()
    assert postgres.count("notes") == ROWS
    process.until(lambda: relog.subscription_status()["state"] == "streaming", "the state to change")
    assert relog.subscription_status()["load"] is None


@pytest.mark.every_version
def test_changes_on_both_sides_of_the_cursor(source, postgres, relog):
    gate, _ = start_held_load(source, postgres, relog, row=1000)
    source.sql(
        "SET lock_timeout = '60s'",
        "UPDATE notes SET body = id || repeat('x', 9000) WHERE id % 1000 < 3",
        "UPDATE notes SET views = 1 WHERE id % 1000 = 0",
        "UPDATE notes SET id = -id WHERE id % 1000 = 1",
        f"UPDATE notes SET id = id + {ROWS} WHERE id % 1000 = 2",
        "DELETE FROM notes WHERE id % 1000 = 4",
    )
    assert_last_rows_unread(relog)
    gate.open()
    relog.wait()
    assert assert_equal(source, postgres) == ROWS - 10


def test_large_value_moves_behind_the_cursor(source, postgres, relog):
    """The update logs no body, and no later chunk holds the row."""
    source.sql(NOTES, EXTERNAL_BODY, add_notes(1, ROWS - 1), add_notes(ROWS, ROWS, "repeat('x', 9000)"))
    gate = Gate(postgres, 1000)
    relog.configure(source.url, postgres.url, chunk_rows=CHUNK_ROWS)
    process = relog.start("run")
    gate.wait_for(process)
    source.sql(f"UPDATE notes SET id = 0 WHERE id = {ROWS}")
    process.until(relog.row_changes, "the move to be logged")
    assert_last_rows_unread(relog)
    process.kill()
    gate.open()
    relog.once()
    assert assert_equal(source, postgres) == ROWS


def test_truncate_during_a_load(source, postgres, relog):
    gate, _ = start_held_load(source, postgres, relog, row=1000)
    source.sql("SET lock_timeout = '60s'", "TRUNCATE notes", add_notes(5, 6), add_notes(9000, 9001))
    gate.open()
    relog.wait()
    assert assert_equal(source, postgres) == 4


@pytest.mark.every_version
@pytest.mark.parametrize("killed", [False, True], ids=["running", "killed"])
def test_commit_that_is_logged_before_snapshots_see_it(killed, private_server, postgres, relog):
    source = private_server(synchronous_standby_names="absent", synchronous_commit="local").create_database()
    gate, process = start_held_load(source, postgres, relog, row=100)
    changes = f"""UPDATE notes SET views = 1 WHERE id = 9000; DELETE FROM notes WHERE id = 9001;
                  UPDATE notes SET id = 0 WHERE id = 9002; {add_notes(ROWS + 1, ROWS + 1)}"""
    with invisible_commit(source, changes):
        process.until(lambda: len(relog.row_changes()) == 4, "the commit to reach the change log")
        assert source.value("SELECT views FROM notes WHERE id = 9000") == 0
        assert_last_rows_unread(relog)
        if killed:
            process.kill()
            process = relog.start("run")
        gate.open()
        # Both are right: to load past those rows now, or to wait until the commit can be seen.
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: postgres.rows("SELECT 1 FROM notes WHERE id = 9500"), "the load", timeout=10)
    relog.wait()
    assert assert_equal(source, postgres) == ROWS


def test_writer_that_began_before_its_table_was_published(source, target, relog):
    source.sql(NOTES, "CREATE TABLE tags (id int PRIMARY KEY)")
    mirror(source, target, relog, tables=["public.notes"])
    relog.amend("sources", "source", tables=["public.*"])
    with source.session() as writer:
        writer.sql("BEGIN", "INSERT INTO tags VALUES (1)")
        process = relog.start("run")
        # relog may wait for the writer before or after it publishes the table.
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: target.has_table("tags"), "the table", timeout=2)
        source.sql("SET lock_timeout = '60s'", "INSERT INTO tags VALUES (2)")
        writer.sql("INSERT INTO tags VALUES (3)", "COMMIT")
    process.until(lambda: target.count("tags") >= 3, "the rows")
    assert assert_equal(source, target) == 3


@pytest.mark.parametrize(
    ("columns", "values"),
    [
        ("a int, b text, PRIMARY KEY (b, a)", "n % 7, n / 7"),
        ('a text COLLATE "und-x-icu" PRIMARY KEY', "(ARRAY['a', 'B', 'é', '''', '\\'])[n % 5 + 1] || n"),
        ("a uuid PRIMARY KEY", "md5(n::text)::uuid"),
        ("a bytea PRIMARY KEY", "int4send(n * 255)"),
        ("a float8 PRIMARY KEY", "1 + n * 3e-16::float8"),
        ("a timestamptz PRIMARY KEY", "'epoch'::timestamptz + n * interval '1 microsecond'"),
    ],
    ids=["composite", "collated", "uuid", "bytea", "float", "timestamptz"],
)
def test_chunks_follow_any_key(columns, values, source, target, relog):
    source.sql(f"CREATE TABLE keyed ({columns})")
    source.sql(f"INSERT INTO keyed SELECT {values} FROM generate_series(1, 100) n")
    mirror(source, target, relog, chunk_rows=9)
    assert assert_equal(source, target) == 100


def start_audit(private_server, sqlite, relog, rows):
    """Of a source that can have an invisible commit."""
    source = private_server(synchronous_standby_names="absent", synchronous_commit="local").create_database()
    source.sql(NOTES, "ALTER TABLE notes REPLICA IDENTITY FULL", add_notes(1, rows))
    relog.configure(source.url, sqlite.url)
    relog.amend("subscriptions", "replica", mode="audit")
    process = relog.start("run")
    relog.wait()
    return source, process


def test_a_refresh_of_an_audit_repeats_no_change_that_its_snapshot_missed(private_server, sqlite, relog):
    source, process = start_audit(private_server, sqlite, relog, rows=2)
    changes = f"UPDATE notes SET views = 7 WHERE id = 1; DELETE FROM notes WHERE id = 2; {add_notes(3, 3)}"
    with invisible_commit(source, changes):
        process.until(lambda: sqlite.count("notes") == 5, "the commit to be recorded")
        relog.run("refresh", "replica")
        process.until(lambda: sqlite.count("notes") > 5, "the refresh")
    relog.wait()
    assert sqlite.rows("SELECT relog_op, id, views FROM notes ORDER BY relog_token")[2:] == [
        ("update", 1, 7),
        ("delete", None, None),
        ("insert", 3, 0),
        ("load", 1, 7),
        ("load", 3, 0),
    ]


def test_an_audit_that_changes_much_during_its_refresh_gets_no_change_twice(private_server, sqlite, relog):
    source, process = start_audit(private_server, sqlite, relog, rows=40)
    with invisible_commit(source, "UPDATE notes SET views = 7, body = repeat('x', 1000000)"):
        process.until(lambda: sqlite.count("notes") == 80, "the commit to be recorded")
        relog.run("refresh", "replica")
        process.until(lambda: sqlite.count("notes") > 80, "the refresh")
    relog.wait()
    rows = sqlite.rows("SELECT relog_op, id, views, length(body) FROM notes ORDER BY relog_token")
    assert sorted(rows[80:]) == [("load", number, 7, 1000000) for number in range(1, 41)]


def test_a_refresh_of_a_keyless_table_passes_no_change_on_twice(private_server, relog):
    source = private_server(synchronous_standby_names="absent", synchronous_commit="local").create_database()
    source.sql("CREATE TABLE heap AS SELECT 1 AS n; ALTER TABLE heap REPLICA IDENTITY FULL")
    relog.configure(source.url, "file:out")
    relog.amend("targets", "target", max_age="1s")
    process = relog.start("run")
    relog.wait()

    def lines():
        texts = (path.read_text() for path in (relog.directory / "out").glob("*.jsonl"))
        found = [json.loads(line) for text in texts for line in text.splitlines()]
        return sorted((line["token"], line["op"], line["after"]["n"]) for line in found if "after" in line)

    with invisible_commit(source, "UPDATE heap SET n = 2; INSERT INTO heap VALUES (3), (4)"):
        process.until(lambda: len(lines()) == 4, "the commit to be passed on")
        relog.run("refresh", "replica")
        process.until(lambda: len(lines()) > 4, "the refresh")
    relog.wait()
    process.stop()
    assert [line[1:] for line in lines()[4:]] == [("load", 2), ("load", 3), ("load", 4)]
    assert len({line[0] for line in lines()}) == 7


def test_later_subscription_loads_alone(source, postgres, sqlite, relog):
    source.sql(NOTES, add_notes(1, 100))
    mirror(source, postgres, relog)
    postgres.sql("UPDATE notes SET views = -1 WHERE id = 1")
    source.sql(add_notes(101, 110))
    relog.subscribe("later", sqlite.url)
    relog.once()
    assert assert_equal(source, sqlite) == 110
    assert postgres.rows("SELECT count(*), min(views) FROM notes") == [(110, -1)]


def test_without_an_initial_load(source, target, relog):
    source.sql(NOTES, add_notes(1, 5))
    relog.configure(source.url, target.url)
    relog.amend("subscriptions", "replica", initial_load=False)
    relog.once()
    source.sql(add_notes(6, 7))
    relog.once()
    assert target.column("SELECT id FROM notes ORDER BY id") == [6, 7]


def test_progress_bar_on_a_terminal(source, postgres, relog):
    source.sql(NOTES, add_notes(1, ROWS), "ANALYZE notes")
    gate = Gate(postgres, 4200, 9000)
    relog.configure(source.url, postgres.url, chunk_rows=CHUNK_ROWS)
    with run_on_terminal(relog, "run", "--once") as (process, screen):
        process.until(lambda: re.search(r"\d+%", screen()), "a bar")
        gate.open()
        process.until(lambda: re.search(r"\r[^\n]*\d+%[^\n]*left", screen()), "a bar with the time left")
        gate.open()
        process.finish()
    assert assert_equal(source, postgres) == ROWS


@pytest.mark.long
def test_no_progress_bar_in_a_file(source, sqlite, relog):
    source.sql(NOTES, add_notes(1, ROWS))
    relog.configure(source.url, sqlite.url, chunk_rows=CHUNK_ROWS)
    assert "\x1b" not in relog.once().output


def test_many_tables_are_each_read_once_across_a_kill(source, postgres, relog):
    """So many that the requests of some are still stored after they have ended."""
    names = [f"t{number:02}" for number in range(70)]
    source.sql(";".join(f"CREATE TABLE {t} (id int PRIMARY KEY); INSERT INTO {t} VALUES (1)" for t in names))
    relog.configure(source.url, postgres.url)
    process = relog.start("run")
    process.until(lambda: postgres.count("t01"), "the first tables")
    process.kill()
    postgres.sql("UPDATE t00 SET id = 2")
    relog.once()
    assert postgres.column("UPDATE t00 SET id = 1 WHERE id = 2 RETURNING id") == [1]
    assert assert_equal(source, postgres) == len(names)
    assert relog.subscription_status()["load"] is None
