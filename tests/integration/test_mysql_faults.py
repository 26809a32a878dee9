"""MySQL and MariaDB as a source: purged binlogs, other servers, kills, and a random mix of faults."""

import itertools
import random
import signal
import time

import pymysql
import pytest

from harness.waiting import wait_until
from support import NOTES, mirror
from test_mysql_source import NO_GTIDS, assert_same, table_in
from workloads import repeating


def add(source, *ids):
    source.sql(*(f"INSERT INTO notes VALUES ({n}, 0, '')" for n in ids))


def purge(source):
    source.sql("FLUSH BINARY LOGS")

    def is_alone():
        source.sql(f"PURGE BINARY LOGS TO '{source.column('SHOW BINARY LOGS')[-1]}'")
        return len(source.rows("SHOW BINARY LOGS")) == 1

    wait_until(is_alone, "the purge")


@pytest.mark.every_flavor
def test_purged_binlog(private_mysql, sqlite, relog):
    source = private_mysql().create_database()
    source.sql(NOTES)
    mirror(source, sqlite, relog)
    add(source, 1)
    relog.once()
    purge(source)
    add(source, 2)
    relog.once()
    assert assert_same(source, sqlite) == 2

    add(source, 3)
    purge(source)
    assert "relog drop source source" in relog.once(expect=1).stderr
    assert "relog drop source source" in relog.run("check", expect=1).stdout
    relog.run("run", expect=1)
    assert (relog.source_status()["state"], relog.source_status()["health"]) == ("failed", "down")
    relog.run("drop", "source", "source")
    relog.run("refresh", "replica")
    relog.once()
    assert assert_same(source, sqlite) == 3


@pytest.mark.parametrize("flavor", ["mysql"])
def test_without_gtids(private_mysql, sqlite, relog):
    server = private_mysql(**NO_GTIDS)
    source = server.create_database()
    source.sql(NOTES, "CREATE TABLE readings (celsius int); INSERT INTO readings VALUES (1)")
    mirror(source, sqlite, relog)
    add(source, 1)
    server.restart()
    add(source, 2)
    relog.once()
    assert assert_same(source, sqlite) == 2
    purge(source)
    assert "it was purged" in relog.once(expect=1).stderr


@pytest.mark.every_flavor
def test_restored_server_that_has_written_on(private_mysql, sqlite, relog):
    server = private_mysql()
    source = server.create_database()
    source.sql(NOTES)
    mirror(source, sqlite, relog)
    server.back_up()
    add(source, 1)
    relog.once()
    second = int(time.time())
    wait_until(lambda: int(time.time()) > second, "binlog files to get another time")
    server.restore()
    add(source, 2, 3, 4)
    assert "relog drop source source" in relog.once(expect=1).stderr
    assert sqlite.count(table_in(sqlite, "notes")) == 1


def replicate(replica, primary):
    if replica.flavor == "mysql":
        words, end = "REPLICATION SOURCE", "SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1"
    else:
        words, end = "MASTER", "MASTER_SSL = 0, MASTER_USE_GTID = slave_pos"
    user = primary.url.split("/")[2].split("@")[0].split(":")
    keys = {"HOST": "'127.0.0.1'", "PORT": primary.port, "USER": f"'{user[0]}'", "PASSWORD": f"'{user[1]}'"}
    options = ", ".join(f"{words.split()[-1]}_{key} = {value}" for key, value in keys.items())
    replica.admin.sql(f"CHANGE {words} TO {options}, {end}", "START REPLICA")


@pytest.mark.every_flavor
def test_promoted_replica_and_another_server(private_mysql, flavor, sqlite, relog):
    primary, replica = private_mysql(), private_mysql(log_slave_updates="ON")
    source = primary.create_database()
    source.sql(NOTES)
    add(source, 1)
    mirror(source, sqlite, relog)
    before_8_4 = flavor == "mysql" and source.version < (8, 4)  # which has no tags in GTIDs
    if not before_8_4:
        source.sql("SET gtid_domain_id = 1" if flavor == "mariadb" else "SET gtid_next = 'AUTOMATIC:batch'")
    add(source, 2)
    source.close()
    add(source, 3)
    relog.once()

    stranger = replica.create_database()
    relog.amend("sources", "source", url=stranger.url)
    assert "another server" in relog.once(expect=1).stderr
    stranger.close()
    replica.admin.sql(
        f"DROP DATABASE {stranger.name}",
        "RESET MASTER" if flavor == "mariadb" or before_8_4 else "RESET BINARY LOGS AND GTIDS",
    )

    add(source, 4)
    replicate(replica, source)
    has_all = f"SELECT 1 FROM information_schema.tables WHERE table_schema = '{source.name}'"
    wait_until(lambda: replica.admin.rows(has_all) and stranger.count("notes") == 4, "the replica")
    primary.kill()
    replica.admin.sql("STOP REPLICA")
    add(stranger, 5)
    assert "read " not in relog.once().stderr
    add(stranger, 6)
    relog.once()
    assert assert_same(stranger, sqlite) == 6
    assert [change["key"]["id"] for change in relog.row_changes()] == [2, 3, 4, 5, 6]


def transfers(source, seed):
    """Keeps the sum of the balances equal to that of the keyless history."""
    rng = random.Random(seed)

    def step():
        amount, account = rng.randrange(100), rng.randrange(5000)
        try:
            source.sql(
                f"BEGIN; UPDATE accounts SET balance = balance + {amount} WHERE id = {account};"
                f" INSERT INTO history VALUES ({amount}); COMMIT"
            )
        except (pymysql.OperationalError, pymysql.InterfaceError):
            source.close()  # the server is restarting

    return repeating(step, pause=0.002)


@pytest.mark.chaos
@pytest.mark.parametrize(
    ("flavor", "settings", "target"),
    [
        pytest.param("mariadb", {}, "sqlite", id="mariadb to sqlite"),
        pytest.param("mariadb", {}, "mysql_target", id="mariadb to mariadb"),
        pytest.param("mysql", {}, "postgres", id="mysql to postgres"),
        pytest.param("mysql", {}, "mysql_target", id="mysql to mysql"),
        pytest.param("mysql", NO_GTIDS, "sqlite", id="no GTIDs"),
    ],
    indirect=["target"],
)
def test_kills_and_restarts(settings, rng, request, private_mysql, target, relog):
    server = private_mysql(**settings)
    source = server.create_database()
    source.sql("CREATE TABLE accounts (id int PRIMARY KEY, balance int); CREATE TABLE history (amount int)")
    source.sql("INSERT INTO accounts VALUES " + ", ".join(f"({n}, 0)" for n in range(5000)))
    relog.configure(source.url, target.url, chunk_rows=50)
    with source.session() as writer, transfers(writer, rng.random()):
        for number in range(request.config.getoption("rounds")):
            process = relog.start("run")
            time.sleep(rng.uniform(0, 0.6))
            if number % 8 == 3:
                server.restart(signal.SIGKILL)
            if number % 8 == 5:
                relog.wait()
                relog.run("refresh", "replica", "history")
                relog.wait()
                accounts, history = table_in(target, "accounts"), table_in(target, "history")
                assert (
                    target.value(
                        f"SELECT (SELECT sum(balance) FROM {accounts}) - (SELECT sum(amount) FROM {history})"
                    )
                    == 0
                )
            process.kill()
    relog.once()
    assert assert_same(source, target, "accounts") == 5000
    assert assert_same(source, target, "history") > 0


def random_statement(rng, source, serial):
    table = rng.choice(source.column("SHOW TABLES"))
    columns = [name for name in source.column(f"SHOW COLUMNS FROM {table}") if name != "id"]
    column, key = rng.choice(columns), rng.randrange(60)
    rows = ", ".join(f"({rng.randrange(60)}, {rng.randrange(100)})" for _ in range(8))
    changes = [
        f"REPLACE INTO {table} (id, {column}) VALUES {rows}",
        f"UPDATE {table} SET {column} = {rng.randrange(100)} WHERE id % 3 = {key % 3}",
        f"UPDATE IGNORE {table} SET id = {rng.randrange(60)} WHERE id = {key}",
        f"DELETE FROM {table} WHERE id BETWEEN {key} AND {key + 3}",
    ]
    alterations = [
        f"ALTER TABLE {table} ADD c{serial} int" + rng.choice(["", " DEFAULT 7", " FIRST"]),
        f"ALTER TABLE {table} RENAME COLUMN {column} TO c{serial}",
        f"ALTER TABLE {table} MODIFY {column} {rng.choice(['int', 'bigint', 'varchar(9)'])}",
        f"ALTER TABLE {table} DROP {column}, ADD {rng.choice([column, f'c{serial}'])} int",
        f"RENAME TABLE {table} TO t{serial}",
        f"CREATE TABLE n LIKE {table}; INSERT INTO n SELECT * FROM {table} WHERE id > 9;"
        f" RENAME TABLE {table} TO o, n TO {table}; DROP TABLE o",
        f"TRUNCATE {table}",
    ]
    return rng.choice(alterations if rng.random() < 0.25 else changes)


@pytest.mark.chaos
@pytest.mark.every_flavor
@pytest.mark.parametrize("target", ["sqlite", "postgres", "mysql_target"], indirect=True)
def test_random_changes_alterations_refreshes_and_kills(rng, request, mysql_source, target, relog):
    mysql_source.sql(*(f"CREATE TABLE {name} (id int PRIMARY KEY, a int, b int)" for name in ("one", "two")))
    mirror(mysql_source, target, relog, chunk_rows=7)
    for number in range(request.config.getoption("rounds")):
        process = relog.start("run") if rng.random() < 0.7 else None
        for step in range(20):
            mysql_source.sql(random_statement(rng, mysql_source, f"{number}_{step}"))
            time.sleep(rng.choice([0, 0, 0.03]))
        if rng.random() < 0.3:
            relog.run("refresh", "replica")
        if process:
            process.kill()
        if rng.random() < 0.5:
            relog.once()
    for table in mysql_source.column("SHOW TABLES"):
        mysql_source.sql(f"REPLACE INTO {table} (id) VALUES (99)")
    relog.once()
    for table in mysql_source.column("SHOW TABLES"):
        assert assert_same(mysql_source, target, table) > 0


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["keyed", "keyless"])
@pytest.mark.parametrize("flavor", ["mariadb"])
def test_load_while_xa_transactions_commit(key, mysql_source, sqlite, relog):
    mysql_source.sql(f"CREATE TABLE payments (id int {key})")
    mirror(mysql_source, sqlite, relog)
    relog.start("run")
    numbers = itertools.count()

    def pay():
        n = next(numbers)
        writer.sql(
            f"XA START 'p{n}'; INSERT INTO payments VALUES ({n}); XA END 'p{n}';"
            f" XA PREPARE 'p{n}'; XA COMMIT 'p{n}'"
        )

    with mysql_source.session() as writer, repeating(pay, pause=0.005):
        for _ in range(2):
            relog.run("refresh", "replica")
            relog.wait()
            assert (
                sqlite.value(
                    f"SELECT coalesce(max(id) + 1, 0) - count(*) FROM {table_in(sqlite, 'payments')}"
                )
                == 0
            )
    relog.wait()
    assert assert_same(mysql_source, sqlite, "payments") > 0
