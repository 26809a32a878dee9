"""Schema changes in MariaDB and MySQL, where they cannot be part of a batch, with and without kills."""

import itertools
import time

import pytest

from harness.compare import assert_equal
from harness.waiting import wait_until
from support import JSON_LOG, NOTES, ORDERS, add_notes, add_orders, events, mapped, mirror

TOUCH = "UPDATE notes SET id = id WHERE id = (SELECT min(id) FROM notes)"

WITHOUT_REFRESH = [
    "ALTER TABLE notes ADD tag text NOT NULL DEFAULT E'it''s \\\\ é'",
    "ALTER TABLE notes ADD price numeric(6, 2) DEFAULT 1.5, ADD at timestamptz DEFAULT '2020-01-01 0:0+2'",
    "ALTER TABLE notes RENAME views TO hits",
    "ALTER TABLE notes RENAME body TO spare; ALTER TABLE notes RENAME tag TO body",
    "ALTER TABLE notes ALTER title TYPE text",
    "ALTER TABLE notes ALTER title DROP NOT NULL; INSERT INTO notes (id) VALUES (100)",
    "ALTER TABLE notes ADD done boolean DEFAULT true",
]
WITH_REFRESH = [
    "ALTER TABLE notes DROP price; ALTER TABLE notes ADD price date",
    "ALTER TABLE notes ALTER spare TYPE int USING length(spare)",
    "ALTER TABLE notes ALTER id TYPE bigint",
    "ALTER TABLE notes ADD code serial",
    "UPDATE notes SET title = id; ALTER TABLE notes DROP CONSTRAINT notes_pkey, ADD PRIMARY KEY (title)",
    "ALTER TABLE notes DROP CONSTRAINT notes_pkey, ADD other serial PRIMARY KEY",
    "UPDATE notes SET title = repeat('long', 300)",
]


@pytest.mark.every_flavor
def test_each_kind_of_change(source, mysql_target, relog):
    source.sql(NOTES, add_notes(1, 20), "ALTER TABLE notes ADD title varchar(5) NOT NULL DEFAULT 't'")
    mirror(source, mysql_target, relog)
    for change in WITHOUT_REFRESH + WITH_REFRESH:
        source.sql(change, TOUCH)
        loads = "load" in events(relog.once(*JSON_LOG))
        assert assert_equal(source, mysql_target) >= 20, change
        assert not (loads and change in WITHOUT_REFRESH), change
    source.sql("ALTER TABLE notes RENAME TO memos")
    relog.once()
    assert assert_equal(source, mysql_target) == 21
    assert not mysql_target.has_table("notes")
    assert mysql_target.count("relog_pending") == 0


@pytest.mark.every_flavor
def test_a_column_keeps_its_default_and_comment(source, mysql_target, relog):
    source.sql(
        "CREATE TABLE notes (id int PRIMARY KEY, title varchar(9) NOT NULL)",
        "INSERT INTO notes VALUES (1, '')",
    )
    mysql_target.sql(
        "CREATE TABLE notes (id int PRIMARY KEY, title varchar(9) NOT NULL DEFAULT 'a' COMMENT 'b,')"
    )
    mirror(source, mysql_target, relog)
    source.sql("ALTER TABLE notes ALTER title TYPE varchar(20), ALTER title DROP NOT NULL", TOUCH)
    relog.once()
    column = mysql_target.rows("SHOW FULL COLUMNS FROM notes LIKE 'title'")[0]
    assert (column[1], column[3], column[5], column[8]) == ("varchar(20)", "YES", "a", "b,")


def test_an_alteration_whose_batch_fails_is_taken_back(source, mysql_target, relog):
    source.sql(NOTES, add_notes(1, 3), ORDERS)
    mirror(source, mysql_target, relog)
    mysql_target.sql("INSERT INTO notes (id) VALUES (5)")
    source.sql(
        add_notes(4, 4),
        f"""{add_orders(1, 1)};
            ALTER TABLE notes RENAME views TO hits; ALTER TABLE notes RENAME body TO views;
            INSERT INTO notes VALUES (5, 1, 'five')""",
    )
    assert "cannot insert row (id=5)" in relog.once(expect=1).stderr
    assert (mysql_target.count("notes"), mysql_target.count("orders")) == (5, 0)

    mysql_target.sql("DELETE FROM notes WHERE id = 5")
    assert "load" not in events(relog.once(*JSON_LOG))
    assert assert_equal(source, mysql_target) == 6
    assert mysql_target.column("SHOW COLUMNS FROM notes") == ["id", "hits", "views"]


@pytest.mark.every_flavor
def test_a_kill_inside_a_transaction_that_writes_and_alters(source, mysql_target, relog):
    source.sql("CREATE TABLE heap (a int); ALTER TABLE heap REPLICA IDENTITY FULL")
    mirror(source, mysql_target, relog)
    source.sql(
        "INSERT INTO heap VALUES (1)",
        "INSERT INTO heap VALUES (2); ALTER TABLE heap RENAME a TO b; INSERT INTO heap VALUES (3)",
    )
    altering = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'ALTER%'"
    with mysql_target.session() as reader:
        reader.sql("BEGIN; SELECT * FROM heap")
        process = relog.start("run")
        process.until(lambda: mysql_target.rows(altering), "the alteration to wait")
        process.kill()
    wait_until(lambda: not mysql_target.rows(altering), "the alteration to end")
    assert mysql_target.count("heap") == 1
    relog.once()
    assert assert_equal(source, mysql_target) == 3


MIGRATIONS = {
    "added": "ALTER TABLE notes ADD tag varchar(5) NOT NULL DEFAULT 'old'",
    "renamed": "ALTER TABLE notes RENAME views TO hits",
    "dropped": "ALTER TABLE notes DROP body",
    "retyped": "ALTER TABLE notes ALTER body TYPE int USING length(body)",
}


@pytest.mark.every_flavor
@pytest.mark.parametrize("kind", MIGRATIONS)
def test_a_migration_commits_whole(kind, source, mysql_target, relog):
    source.sql(NOTES, add_notes(1, 5), ORDERS, "CREATE TABLE scrap (id int PRIMARY KEY)")
    mirror(source, mysql_target, relog)
    mysql_target.sql("INSERT INTO orders (id) VALUES (9)")
    source.sql(
        f"""{add_orders(1, 1)}; {add_notes(6, 7)}; UPDATE notes SET views = 7 WHERE id = 1;
            INSERT INTO scrap VALUES (1); DROP TABLE scrap; {MIGRATIONS[kind]};
            DELETE FROM notes WHERE id = 3; INSERT INTO notes (id) VALUES (8); {add_orders(9, 9)}"""
    )
    assert "cannot insert row (id=9)" in relog.once(expect=1).stderr
    assert [mysql_target.count(table) for table in ("notes", "orders", "scrap")] == [5, 1, 0]

    mysql_target.sql("DELETE FROM orders")
    loads = "load" in events(relog.once(*JSON_LOG))
    assert assert_equal(source, mysql_target) == 9
    assert mysql_target.has_table("scrap")
    assert not (loads and kind == "renamed")


KEEPING = {
    "audit": {"mode": "audit"},
    "soft_delete": {"mode": "soft_delete"},
    "no deletes": {"operations": ["insert", "update"]},
}


def fail_at_the_end(source, target, relog, statements):
    """Runs one transaction whose last row the target refuses, and returns what the target then shows."""
    target.sql("INSERT INTO orders (id) VALUES (9)")
    source.sql(f"{add_orders(1, 1)}; {statements}; {add_orders(9, 9)}")
    assert "cannot insert row (id=9)" in relog.once(expect=1).stderr
    target.sql("DELETE FROM orders WHERE id = 9")
    return [target.count(table) for table in ("notes", "orders")]


@pytest.mark.every_flavor
@pytest.mark.parametrize("keeping", KEEPING)
def test_dropped_columns_keep_their_last_values_and_commit_whole(keeping, source, mysql_target, relog):
    source.sql(NOTES, "ALTER TABLE notes REPLICA IDENTITY FULL, ALTER views SET NOT NULL", ORDERS)
    mapped(source, mysql_target, relog, {"table": "public.notes", **KEEPING[keeping]})
    mysql_target.sql("ALTER TABLE notes MODIFY body longtext NOT NULL")
    migration = """
        INSERT INTO notes VALUES (1, 10, 'one'); ALTER TABLE notes DROP body, ADD brief int;
        INSERT INTO notes VALUES (2, 20, 2); ALTER TABLE notes DROP views;
        INSERT INTO notes VALUES (3, 3)"""
    assert fail_at_the_end(source, mysql_target, relog, migration) == [0, 0]

    source.sql("INSERT INTO notes VALUES (4)")
    relog.once()
    changes = "WHERE relog_op = 'insert'" if keeping == "audit" else ""
    rows = mysql_target.rows(f"SELECT id, views, body, brief FROM notes {changes} ORDER BY id")
    assert rows == [(1, 10, "one", None), (2, 20, None, 2), (3, None, None, 3), (4, None, None, None)]
    assert mysql_target.count("orders") == 2


def test_a_deleted_row_outlasts_a_migration_that_calls_for_a_refresh(source, mysql_target, relog):
    source.sql(NOTES, ORDERS)
    mapped(source, mysql_target, relog, {"table": "public.notes", "mode": "soft_delete"})
    migration = f"""{add_notes(1, 2)}; DELETE FROM notes WHERE id = 1; ALTER TABLE notes ADD code serial;
                    INSERT INTO notes (id) VALUES (3)"""
    assert fail_at_the_end(source, mysql_target, relog, migration) == [0, 0]

    relog.once()
    rows = mysql_target.rows("SELECT id, body, code, deleted_at IS NULL FROM notes ORDER BY id")
    assert rows == [(1, "note 1", None, 0), (2, "note 2", 1, 1), (3, None, 2, 1)]


@pytest.mark.parametrize(
    "alteration", ["ADD code serial", "ADD tag int", "RENAME views TO hits", "DROP body"]
)
def test_a_new_table_without_a_load_commits_whole(alteration, source, mysql_target, relog):
    source.sql(ORDERS, "CREATE PUBLICATION everything FOR ALL TABLES")
    relog.configure(source.url, mysql_target.url, publication="everything")
    relog.amend("subscriptions", "replica", initial_load=False)
    relog.once()
    source.sql(add_orders(2, 2))
    migration = f"{NOTES}; {add_notes(1, 1)}; ALTER TABLE notes {alteration}; INSERT INTO notes VALUES (2)"
    assert fail_at_the_end(source, mysql_target, relog, migration) == [0, 1]

    relog.once()
    assert assert_equal(source, mysql_target) == 5


@pytest.mark.every_flavor
def test_a_child_table_is_altered_after_its_parent_was_written(source, mysql_target, relog):
    source.sql(NOTES, ORDERS)
    mirror(source, mysql_target, relog)
    mysql_target.sql("ALTER TABLE notes ADD FOREIGN KEY (views) REFERENCES orders (id)")
    source.sql(
        add_orders(1, 1),
        "ALTER TABLE notes ADD tag int",
        f"{add_orders(2, 2)}; INSERT INTO notes VALUES (1, 2, '', 1)",
    )
    relog.once()
    assert assert_equal(source, mysql_target) == 3


def random_migration(rng, columns, numbers):
    """Writes of `notes` among alterations that need no refresh. It keeps `columns` up to date."""
    for number in (next(numbers) for _ in range(8)):
        step = rng.choice(["add", "drop", "rename", "none"]) if columns else "add"
        if step == "add":
            columns.append(f"c{number}")
            yield f"ALTER TABLE notes ADD c{number} int {rng.choice(['', 'NOT NULL DEFAULT 777'])}"
        elif step == "drop":
            yield f"ALTER TABLE notes DROP {columns.pop(rng.randrange(len(columns)))}"
        elif step == "rename":
            yield f"ALTER TABLE notes RENAME {columns.pop(0)} TO c{number}"
            columns.append(f"c{number}")
        yield f"INSERT INTO notes VALUES ({', '.join([str(number)] * (len(columns) + 1))})"
        if columns:
            yield f"UPDATE notes SET {rng.choice(columns)} = -{number} WHERE id % 3 = {rng.randrange(3)}"
        yield f"DELETE FROM notes WHERE id = {rng.randrange(number + 1)}"


def run_allowing_a_split_once_stopped(relog, target):
    """Capture has to guess at columns that came and went, and may take two of them for rivals."""
    before = target.rows("SELECT * FROM notes ORDER BY id"), target.rows("SHOW CREATE TABLE notes")
    process = relog.start("run", "--once")
    wait_until(lambda: process.status is not None, "relog to end")
    if process.status == 0:
        return
    assert "on_split_transaction" in process.stderr
    assert (target.rows("SELECT * FROM notes ORDER BY id"), target.rows("SHOW CREATE TABLE notes")) == before
    relog.amend("subscriptions", "replica", on_split_transaction="allow")
    relog.once()
    relog.amend("subscriptions", "replica", on_split_transaction="stop")


def test_random_migrations_leave_what_they_leave_in_postgres(rng, source, postgres, mysql_target, relog):
    source.sql("CREATE TABLE notes (id int PRIMARY KEY)")
    keys = {"from": "source", "mode": "soft_delete"}
    relog.configure(source.url, mysql_target.url)
    relog.amend("targets", "peer", url=postgres.url)
    relog.amend("subscriptions", "replica", **keys)
    relog.amend("subscriptions", "peer", to="peer", **keys)
    relog.once()
    columns, numbers = [], itertools.count(1)
    for _ in range(4):
        source.sql("; ".join(random_migration(rng, columns, numbers)))
        run_allowing_a_split_once_stopped(relog, mysql_target)
        names = postgres.rows(
            "SELECT column_name FROM information_schema.columns"
            " WHERE (table_schema, table_name) = ('public', 'notes') AND column_name LIKE 'c%%'"
        )
        # A row that was deleted before a column came may get its default or NULL.
        values = ", ".join(
            f"nullif({name}, CASE WHEN deleted_at IS NOT NULL THEN 777 END)" for (name,) in names
        )
        query = f"SELECT id, deleted_at IS NULL, {values} FROM notes ORDER BY id"
        assert mysql_target.rows(query) == postgres.rows(query)


def test_a_filter_on_a_dropped_column_stops_before_the_transaction(source, mysql_target, relog):
    source.sql(NOTES, "ALTER TABLE notes REPLICA IDENTITY FULL")
    mapped(source, mysql_target, relog, {"table": "public.notes", "mode": "audit", "where": "body <> ''"})
    source.sql(f"{add_notes(1, 1)}; ALTER TABLE notes DROP body; INSERT INTO notes VALUES (2)")
    assert "body" in relog.once(expect=1).stderr
    assert mysql_target.count("notes") == 0


@pytest.mark.every_flavor
@pytest.mark.parametrize("alteration", ["DROP body, ADD body int", "ALTER body TYPE int USING length(body)"])
def test_a_migration_that_cannot_commit_whole_stops_until_allowed(alteration, source, mysql_target, relog):
    source.sql(NOTES, ORDERS)
    mapped(source, mysql_target, relog, {"table": "public.notes", "mode": "soft_delete"})
    source.sql(
        add_orders(1, 1),
        f"""{add_orders(2, 2)}; {add_notes(1, 1)}; ALTER TABLE notes {alteration};
            INSERT INTO notes VALUES (2, 0, 7)""",
    )
    for _ in range(2):
        stop = relog.once(expect=1).stderr
        assert "table public.notes is altered between this transaction's changes" in stop
        assert "Set `on_split_transaction: allow` on subscription replica" in stop
        assert [mysql_target.count(table) for table in ("notes", "orders")] == [0, 1]
        assert mysql_target.column("SHOW COLUMNS FROM notes") == ["id", "views", "body", "deleted_at"]

    relog.amend("subscriptions", "replica", on_split_transaction="allow")
    relog.once()
    assert mysql_target.rows("SELECT id, body_dropped_1 FROM notes ORDER BY id") == [(1, "note 1"), (2, None)]
    assert mysql_target.value("SELECT body FROM notes WHERE id = 2") == 7
    assert mysql_target.count("orders") == 2


def test_the_stop_comes_before_any_alteration_of_other_tables(source, mysql_target, relog):
    source.sql(NOTES, "CREATE TABLE codes (id text PRIMARY KEY); INSERT INTO codes VALUES ('a'), ('bb')")
    mapped(source, mysql_target, relog, {"table": "public.notes", "mode": "soft_delete"})
    source.sql(
        "INSERT INTO codes VALUES ('ccc')",
        f"""ALTER TABLE codes ALTER id TYPE int USING length(id); INSERT INTO codes VALUES (4);
            ALTER TABLE codes ADD name text; INSERT INTO codes VALUES (5); {add_notes(1, 1)};
            ALTER TABLE notes DROP body, ADD body int; INSERT INTO notes VALUES (2, 0, 7)""",
    )
    assert "table public.notes is altered between" in relog.once(expect=1).stderr
    assert mysql_target.rows("SELECT * FROM codes ORDER BY id") == [("a",), ("bb",), ("ccc",)]


def test_skip_passes_the_stop_after_transactions_for_others(source, mysql_target, relog):
    source.sql(NOTES, ORDERS)
    mapped(source, mysql_target, relog, mode="soft_delete", tables=["notes"])
    source.sql(*(add_orders(number, number) for number in range(1, 6)))
    source.sql(
        """ALTER TABLE notes ADD tag int; INSERT INTO notes VALUES (1);
            ALTER TABLE notes ALTER body TYPE int USING 0; INSERT INTO notes VALUES (2)"""
    )
    relog.once("--only", "source")
    assert "on_split_transaction" in relog.once(expect=1).stderr
    relog.run("skip", "replica")
    relog.once()
    assert mysql_target.column("SELECT id FROM notes ORDER BY id") == [1, 2]


def test_an_allowed_split_repeats_nothing_after_a_stop_inside_it(source, mysql_target, relog):
    source.sql(NOTES, ORDERS)
    mapping = {"table": "public.notes", "mode": "soft_delete"}
    mapped(source, mysql_target, relog, mapping, on_split_transaction="allow")
    migration = (
        f"{add_notes(1, 1)}; ALTER TABLE notes DROP body, ADD body int; INSERT INTO notes VALUES (2, 0, 7)"
    )
    assert fail_at_the_end(source, mysql_target, relog, migration) == [1, 1]

    relog.once()
    rows = mysql_target.rows("SELECT id, body_dropped_1, body FROM notes ORDER BY id")
    assert rows == [(1, "note 1", None), (2, None, 7)]
    assert mysql_target.count("orders") == 2


REPLACEMENTS = {
    "retyped": "ALTER TABLE notes ALTER body TYPE int USING length(body)",
    "name taken": "ALTER TABLE notes DROP body, ADD body int",
    "table replaced": "DROP TABLE notes; CREATE TABLE notes (id int PRIMARY KEY, views int, body int)",
}


@pytest.mark.parametrize("kind", REPLACEMENTS)
def test_a_table_that_is_written_only_after_its_alteration_splits_nothing(kind, source, mysql_target, relog):
    source.sql(NOTES, ORDERS, "CREATE PUBLICATION everything FOR ALL TABLES")
    relog.configure(source.url, mysql_target.url, publication="everything")
    relog.amend("subscriptions", "replica", mappings=[{"table": "public.notes", "mode": "soft_delete"}])
    relog.once()
    # A trigger may write any table, so no table can be altered once this one is written.
    mysql_target.sql("CREATE TRIGGER touch BEFORE INSERT ON orders FOR EACH ROW SET @touched = 1")
    migration = f"{REPLACEMENTS[kind]}; INSERT INTO notes VALUES (2, 0, 7)"
    assert fail_at_the_end(source, mysql_target, relog, migration) == [0, 0]

    relog.once()
    assert mysql_target.rows("SELECT id, body FROM notes") == [(2, 7)]
    assert mysql_target.count("orders") == 2


@pytest.mark.chaos
def test_kills_among_changes_of_rows_and_columns(request, rng, source, private_mysql, relog):
    server = private_mysql()
    target = server.create_database()
    source.sql(
        "CREATE TABLE heap (id int); ALTER TABLE heap REPLICA IDENTITY FULL", NOTES, add_notes(1, 2000)
    )
    mirror(source, target, relog, chunk_rows=200)
    column = "views"
    bookmark = "SELECT token FROM relog_bookmarks"
    for turn in range(request.config.getoption("rounds")):
        for step in range(3):
            name = f"c{turn}_{step}"
            source.sql(
                f"""UPDATE notes SET {column} = {column} + 1 WHERE id % 7 = {rng.randrange(7)};
                    INSERT INTO heap SELECT generate_series(1, 50);
                    ALTER TABLE notes RENAME {column} TO {name};
                    ALTER TABLE notes ADD {column} int DEFAULT {turn};
                    UPDATE notes SET id = -id WHERE id % 97 = {rng.randrange(97)}""",
                f"ALTER TABLE notes DROP {column}; DELETE FROM heap WHERE id = {rng.randrange(50)}",
            )
            column = name
        if rng.random() < 0.3:
            relog.run("refresh", "replica", "notes")
        before = target.value(bookmark)
        process = relog.start("run")
        process.until(lambda before=before: target.value(bookmark) != before, "a commit", interval=0.002)
        if turn % 8 == 3:
            server.kill()
            server.start()
        else:
            time.sleep(rng.random() * 0.1)
        process.kill()
    relog.once()
    assert assert_equal(source, target) > 2000


@pytest.mark.every_flavor
def test_filling_a_new_column_leaves_on_update_columns_alone(source, mysql_target, relog):
    source.sql("CREATE TABLE notes (id int PRIMARY KEY, at timestamp(0))")
    source.sql("INSERT INTO notes VALUES (1, '2020-01-01'), (2, '2020-01-02')")
    mysql_target.sql("CREATE TABLE notes (id int PRIMARY KEY, at datetime ON UPDATE CURRENT_TIMESTAMP)")
    mirror(source, mysql_target, relog)
    source.sql("ALTER TABLE notes ADD tag text DEFAULT 'new'", TOUCH)
    relog.once()
    assert assert_equal(source, mysql_target) == 2
