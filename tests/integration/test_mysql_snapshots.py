"""Loads from MySQL and MariaDB while commits are in the binlog that snapshots do not see yet."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.waiting import wait_until
from support import mirror
from test_mysql_source import NO_GTIDS, assert_same, table_in
from workloads import repeating

LEAST_RIGHTS = "SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.*"
WRITERS = 3


def writing(stack, source, statement):
    """Each writer has a number, and counts its transactions."""
    for writer in range(WRITERS):
        session, numbers = stack.enter_context(source.session()), itertools.count()

        def write(session=session, writer=writer, numbers=numbers):
            session.sql(statement.format(writer=writer, n=next(numbers)))

        stack.enter_context(repeating(write, pause=0.001))


def assert_each_once(sqlite, table):
    counts = f"SELECT count(*), count(DISTINCT n), max(n) + 1 FROM {table_in(sqlite, table)} GROUP BY writer"
    assert [len(set(row)) for row in sqlite.rows(counts)] == [1] * WRITERS


def await_writers(source, table):
    wait_until(lambda: source.value(f"SELECT count(DISTINCT writer) FROM {table}") == WRITERS, "the writers")


@pytest.mark.parametrize("settings", [{}, NO_GTIDS], ids=["GTIDs", "no GTIDs"])
@pytest.mark.parametrize("flavor", ["mysql"])
@pytest.mark.long
def test_server_that_never_pauses(settings, private_mysql, sqlite, relog):
    server = private_mysql(binlog_group_commit_sync_delay="5000", **settings)
    source = server.create_database()
    source.sql(
        "CREATE TABLE keyed (writer int, n int, PRIMARY KEY (writer, n))",
        "CREATE TABLE keyless (writer int, n int)",
        "CREATE TABLE still (n int); INSERT INTO still VALUES (1), (1)",
    )
    relog.configure(source.url_as(server.create_user(LEAST_RIGHTS)), sqlite.url)
    with contextlib.ExitStack() as stack:
        # The server counts this session as one that is committing.
        owned = "ANONYMOUS" if settings else "11111111-1111-1111-1111-111111111111:1"
        stack.enter_context(source.session()).sql(f"SET gtid_next = '{owned}'")
        add = "INSERT INTO {} VALUES ({{writer}}, {{n}})"
        writing(stack, source, f"BEGIN; {add.format('keyed')}; {add.format('keyless')}; COMMIT")
        await_writers(source, "keyed")
        relog.start("run")
        for _ in range(3):
            relog.wait()
            assert_each_once(sqlite, "keyed")
            assert_each_once(sqlite, "keyless")
            relog.run("refresh", "replica")
        relog.wait()
    relog.wait()
    for table in ("keyed", "keyless", "still"):
        assert assert_same(source, sqlite, table) > 0


@pytest.mark.parametrize("flavor", ["mysql"])
@pytest.mark.long
def test_unfinished_commits_without_gtids(private_mysql, sqlite, relog):
    server = private_mysql(**NO_GTIDS)
    source = server.create_database()
    source.sql(
        "CREATE TABLE payments (id int PRIMARY KEY)",
        "INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'",
    )
    user = server.create_user(LEAST_RIGHTS)
    relog.configure(source.url_as(user), sqlite.url)
    source.sql("SET GLOBAL rpl_semi_sync_source_timeout = 3600000, GLOBAL rpl_semi_sync_source_enabled = ON")
    with source.session() as writer, ThreadPoolExecutor(1) as pool:
        payment = pool.submit(writer.sql, "INSERT INTO payments VALUES (1)")
        try:
            waiting = "SHOW STATUS LIKE 'Rpl_semi_sync_source_wait_sessions'"
            wait_until(lambda: source.rows(waiting)[0][1] == "1", "the commit to wait")
            relog.start("run")
            wait_until(lambda: "semi-synchronous replica" in relog.transcript(), "the warning")
        finally:
            source.sql("SET GLOBAL rpl_semi_sync_source_enabled = OFF")
        payment.result()
    relog.wait()
    assert assert_same(source, sqlite, "payments") == 1

    # With commits in no order, only a moment without any would do.
    assert "binlog_order_commits" not in relog.run("check").stdout
    source.sql("SET GLOBAL binlog_order_commits = OFF")
    assert "SET PERSIST binlog_order_commits = ON" in relog.run("check").stdout
    with source.session() as committing:
        committing.sql("SET gtid_next = 'ANONYMOUS'")
        relog.run("refresh", "replica")
        wait_until(lambda: "Turn binlog_order_commits" in relog.transcript(), "the warning")
        source.sql(f"GRANT LOCK TABLES ON *.* TO {user}")
        relog.wait()
    assert assert_same(source, sqlite, "payments") == 1


@pytest.mark.parametrize("flavor", ["mysql"])
def test_alterations_that_the_catalog_shows_after_the_binlog(private_mysql, sqlite, relog):
    source = private_mysql(binlog_group_commit_sync_delay="0", sync_binlog="0").create_database()
    source.sql(
        "CREATE TABLE people (id int PRIMARY KEY, age int, secret int); INSERT INTO people VALUES (1, 2, 3)"
    )
    mirror(source, sqlite, relog, exclude_columns=["people.secret"])
    process = relog.start("run")
    relog.wait()
    source.sql("SET GLOBAL binlog_group_commit_sync_delay = 300000")
    source.sql(
        "ALTER TABLE people RENAME COLUMN age TO years, RENAME COLUMN secret TO hidden",
        "RENAME TABLE people TO persons",
    )
    relog.wait()
    assert "read 1 rows" not in process.stderr
    source.sql("INSERT INTO persons VALUES (4, 5, 6)")
    relog.wait()
    assert sqlite.rows(f"SELECT * FROM {table_in(sqlite, 'persons')} ORDER BY id") == [(1, 2), (4, 5)]


@pytest.mark.every_flavor
def test_refresh_after_an_alteration_that_the_binlog_lacks(mysql_source, sqlite, relog):
    mysql_source.sql("CREATE TABLE notes (id int PRIMARY KEY, views int); INSERT INTO notes VALUES (1, 2)")
    mirror(mysql_source, sqlite, relog)
    mysql_source.sql(
        "SET sql_log_bin = 0", "ALTER TABLE notes RENAME COLUMN views TO hits", "SET sql_log_bin = 1"
    )
    relog.run("refresh", "replica")
    relog.once()
    assert assert_same(mysql_source, sqlite) == 1


PAY = "XA START 'pay'; INSERT INTO payments VALUES (1); XA END 'pay'; XA PREPARE 'pay'"


@contextlib.contextmanager
def stalled_xa_commit(source):
    """The binlog has the commit, and the engine still holds the transaction as prepared."""
    with source.session() as session:
        session.sql(PAY, "XA COMMIT 'pay'", "SET sql_log_bin = 0", "DELETE FROM payments WHERE id = 1", PAY)
        try:
            yield
        finally:
            session.sql("XA COMMIT 'pay'")


@pytest.mark.parametrize("flavor", ["mariadb"])
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["keyed", "keyless"])
def test_xa_commit_that_stalls(key, mysql_source, sqlite, relog):
    mysql_source.sql(f"CREATE TABLE payments (id int {key})")
    mirror(mysql_source, sqlite, relog)
    with stalled_xa_commit(mysql_source):
        relog.run("refresh", "replica")
        relog.start("run")
        wait_until(lambda: "XA RECOVER" in relog.transcript(), "the warning")
    relog.wait()
    assert assert_same(mysql_source, sqlite, "payments") == 1


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_xa_commit_that_stalls_from_before_the_first_run(mysql_source, sqlite, relog):
    mysql_source.sql("CREATE TABLE payments (id int PRIMARY KEY)")
    with stalled_xa_commit(mysql_source):
        mirror(mysql_source, sqlite, relog)
    relog.once()
    assert assert_same(mysql_source, sqlite, "payments") == 1


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_keyless_table_that_xa_transactions_keep_writing(mysql_source_server, mysql_source, sqlite, relog):
    mysql_source.sql("CREATE TABLE payments (writer int, n int)")
    relog.configure(mysql_source.url_as(mysql_source_server.create_user(LEAST_RIGHTS)), sqlite.url)
    name = "'{writer}.{n}'"
    with contextlib.ExitStack() as stack:
        writing(
            stack,
            mysql_source,
            f"XA START {name}; INSERT INTO payments VALUES ({{writer}}, {{n}}); XA END {name};"
            f" XA PREPARE {name}; DO sleep(0.02); XA COMMIT {name}",
        )
        await_writers(mysql_source, "payments")
        relog.start("run")
        for _ in range(2):
            relog.run("refresh", "replica")
            relog.wait()
    relog.wait()
    assert assert_same(mysql_source, sqlite, "payments") > 0
