"""Servers and URLs that are set up in unusual ways."""

import socket

import pytest

from harness.compare import assert_equal
from harness.database import PASSWORD, SUPERUSER
from harness.waiting import wait_until
from support import JSON_LOG, NOTES, add_notes, events, mirror, only_error

every_version = pytest.mark.every_version


@every_version
def test_source_is_refused_as_its_own_target(source, relog):
    source.sql("CREATE TABLE clicks (at int)")
    relog.configure(source.url, source.url, keyless="inserts_only")
    assert "the source itself" in only_error(relog.once(*JSON_LOG, expect=1))
    assert "the source itself" in relog.run("check", expect=1).output
    source.sql("INSERT INTO clicks VALUES (1)")
    relog.run("refresh", "replica")
    relog.once(expect=1)
    assert source.count("clicks") == 1


def test_target_in_the_same_server_may_be_a_source_too(source_server, source, relog):
    target = source_server.create_database()
    target.sql(
        NOTES,
        "CREATE PUBLICATION onward FOR TABLE notes",
        "SELECT pg_create_logical_replication_slot('onward', 'pgoutput')",
    )
    source.sql(NOTES, add_notes(1, 10))
    mirror(source, target, relog)
    assert assert_equal(source, target) == 10


@pytest.mark.parametrize("side", ["source", "postgres"])
def test_read_only_default(side, source, postgres, relog):
    source.sql(NOTES, add_notes(1, 10))
    database = source if side == "source" else postgres
    database.sql(f"ALTER DATABASE {database.name} SET default_transaction_read_only = on")
    relog.configure(source.url, postgres.url)
    remedy = "SET default_transaction_read_only = off"
    assert remedy in relog.run("check", expect=1).output
    assert remedy in only_error(relog.once(*JSON_LOG, expect=1))
    database.sql(f"ALTER ROLE {SUPERUSER} IN DATABASE {database.name} {remedy}")
    relog.run("check")
    relog.once()
    assert assert_equal(source, postgres) == 10


def test_host_that_does_not_answer_is_passed_over(source, postgres, relog):
    source.sql(NOTES, add_notes(1, 10))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = f"127.0.0.1:{silent.getsockname()[1]},127.0.0.1:{postgres.port}"
        url = f"postgres://{SUPERUSER}:{PASSWORD}@{hosts}/{postgres.name}?connect_timeout=2"
        relog.configure(source.url, url)
        relog.once()
    assert assert_equal(source, postgres) == 10


def set_standby_names(database, names):
    database.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'", "SELECT pg_reload_conf()")
    wait_until(lambda: database.value("SHOW synchronous_standby_names") == names, "the reload")


def test_server_that_would_take_relog_for_a_standby(private_server, sqlite, relog):
    source = private_server().create_database()
    source.sql(NOTES)
    relog.configure(source.url, sqlite.url)
    set_standby_names(source, "ANY 1 (*)")
    assert "synchronous_standby_names" in only_error(relog.once(*JSON_LOG, expect=1))
    assert source.slots() == source.publications() == []
    set_standby_names(source, "standby1")
    assert "synchronous_standby_names" not in relog.once().stderr
    set_standby_names(source, "*")
    assert "synchronous_standby_names" in relog.once().stderr


@every_version
def test_short_wal_sender_timeout(source, sqlite, relog):
    source.sql(NOTES, f"ALTER DATABASE {source.name} SET wal_sender_timeout = '200ms'")
    relog.configure(source.url, sqlite.url)
    process = relog.start("run", *JSON_LOG)
    outlived = "SELECT 1 FROM pg_stat_replication WHERE reply_time > backend_start + interval '2s'"
    process.until(lambda: source.rows(outlived) or "retry" in events(process), "the stream to last")
    assert "retry" not in events(process)


def test_text_that_the_server_cannot_convert(source_server, sqlite, relog):
    source = source_server.create_database("TEMPLATE template0 ENCODING 'SQL_ASCII'")
    source.sql(NOTES)
    mirror(source, sqlite, relog)
    assert "SQL_ASCII" in relog.run("check").output
    source.sql(r"INSERT INTO notes VALUES (1, 0, E'caf\xe9')")
    assert "relog drop source" in only_error(relog.once(*JSON_LOG, expect=1))


@every_version
def test_key_whose_operators_are_outside_the_search_path(source, postgres, relog):
    schema = (
        "CREATE SCHEMA extensions; CREATE EXTENSION ltree SCHEMA extensions;"
        "CREATE EXTENSION citext SCHEMA extensions;"
        "CREATE TABLE nodes (path extensions.ltree PRIMARY KEY, name extensions.citext UNIQUE, size int)"
    )
    postgres.sql(schema)
    source.sql(
        schema,
        "INSERT INTO nodes SELECT ('a.' || n)::extensions.ltree, 'n' || n, n FROM generate_series(1, 9) n",
    )
    mirror(source, postgres, relog, chunk_rows=4)
    source.sql(
        "DELETE FROM nodes WHERE size = 1",
        "UPDATE nodes SET path = 'b' WHERE size = 2",
        "UPDATE nodes SET size = size + 10",
    )
    relog.once()
    assert assert_equal(source, postgres) == 8
    # Only the index's own = finds that this stale row is in the way of 'n3'.
    postgres.sql("UPDATE nodes SET path = 'stale', name = 'N3' WHERE size = 13")
    relog.run("refresh", "replica")
    relog.once()
    assert assert_equal(source, postgres) == 8
