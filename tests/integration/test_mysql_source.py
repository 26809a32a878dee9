"""MySQL and MariaDB as a source: values, and what else the binlog can hold. The target is SQLite."""

import json

import pytest

import mysql_values
from harness.database import PASSWORD, Database
from harness.mysql import MysqlDatabase
from support import NOTES, assert_misspelt_exclusion_is_reported, mirror

NO_GTIDS = {"gtid_mode": "OFF", "enforce_gtid_consistency": "OFF"}


def table_in(target, name):
    if isinstance(target, MysqlDatabase):
        return name
    if isinstance(target, Database):
        return target.value("SELECT schemaname || '.' || tablename FROM pg_tables WHERE tablename = %s", name)
    (found,) = target.column(
        "SELECT name FROM sqlite_master WHERE name = ? OR name GLOB 'db*_' || ?", name, name
    )
    return found


def assert_same(source, target, table="notes"):
    """For tables of integers and text."""
    names = ", ".join(f"`{name}`" for name in source.column(f"SHOW COLUMNS FROM {table}"))
    rows = sorted(source.rows(f"SELECT {names} FROM {table}"), key=repr)
    if isinstance(target, Database):
        names = names.replace("`", '"')
    assert sorted(target.rows(f"SELECT {names} FROM {table_in(target, table)}"), key=repr) == rows
    return len(rows)


@pytest.mark.every_flavor
def test_every_type_loaded_and_streamed(mysql_source, sqlite, relog):
    mysql_values.create(mysql_source)
    count = mysql_values.fill(mysql_source)
    relog.configure(mysql_source.url, sqlite.url, chunk_rows=3)
    declarations = list(mysql_values.columns(mysql_source))
    relog.amend("subscriptions", "replica", mappings=[{"table": "extremes", "as": "copy"}])
    relog.once()
    loaded = sqlite.rows("SELECT * FROM copy ORDER BY id")

    mysql_source.sql("SET time_zone = '-05:00'", "DELETE FROM extremes", "SET time_zone = '+00:00'")
    mysql_values.fill(mysql_source)
    relog.once()
    streamed = sqlite.rows("SELECT * FROM copy ORDER BY id")
    assert len(loaded) == len(streamed) == count
    for was, now, row in zip(loaded, streamed, mysql_values.rows(mysql_source), strict=True):
        for declaration, a, b, (_, text) in zip(declarations, was[1:], now[1:], row, strict=True):
            assert a == b, declaration
            if isinstance(b, float):
                assert b == float(text), declaration
            else:
                assert (f"\\x{b.hex()}" if isinstance(b, bytes) else b if b is None else str(b)) == text, (
                    declaration
                )
    assert [line["op"] for line in relog.read()].count("schema") == 1, "the catalog and the binlog disagree"
    relog.run("verify", "replica")


@pytest.mark.parametrize(
    ("declaration", "values"),
    [
        ("bigint unsigned", ["0", "9223372036854775808", "18446744073709551615"]),
        ("varchar(5) collate utf8mb4_general_ci", ["'a'", "'B'", "'é'", "'Z'"]),
        ("varchar(5) character set sjis", ["'あ'", "'日'", "'\\\\'", "'a'"]),
        ("enum('z', 'a', 'm')", ["'z'", "'a'", "'m'"]),
        ("set('z', 'a')", ["''", "'z'", "'a'", "'z,a'"]),
        ("enum('😁', 'a', '😀', 'b😎', '?') collate utf8mb4_bin", ["'😁'", "'a'", "'😀'", "'b😎'", "'?'"]),
        ("set('😁', 'a', '😀') collate utf8mb4_bin", ["'😁'", "'😁,a'", "'😀'", "'😁,😀'", "'a,😀'"]),
        ("binary(2)", ["X'00'", "X'0001'", "X'ff'"]),
        ("float", ["0.1", "0.2", "0.3"]),
        ("timestamp(1)", ["'2020-01-01 00:00:00.5'", "'2020-01-01 00:00:01'", "0"]),
        ("decimal(30,1)", ["-1", "12345678901234567890.1", "12345678901234567890.2"]),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) else "",
)
@pytest.mark.every_flavor
def test_keys_across_chunks(declaration, values, mysql_source, sqlite, relog):
    mysql_source.sql(f"CREATE TABLE pairs (a {declaration}, b int, PRIMARY KEY (a, b))")
    mysql_source.sql("INSERT INTO pairs VALUES " + ", ".join(f"({a}, {b})" for a in values for b in (1, 2)))
    relog.configure(mysql_source.url, sqlite.url, chunk_rows=1)
    assert f"read {2 * len(values)} rows" in relog.once().stderr
    assert sqlite.count(table_in(sqlite, "pairs")) == 2 * len(values)


def omits_generated(source):
    return source.flavor == "mariadb" and source.version >= (11, 8, 9)


def test_generated_columns_are_never_stale(mysql_source, sqlite, relog):
    mysql_source.sql(
        "CREATE TABLE wheels (id int PRIMARY KEY, radius int,"
        " width int AS (radius * 2) VIRTUAL, area int AS (radius * radius) STORED)",
        "INSERT INTO wheels (id, radius) VALUES (1, 1), (2, 2)",
    )
    mirror(mysql_source, sqlite, relog)
    mysql_source.sql("INSERT INTO wheels (id, radius) VALUES (3, 3)", "DELETE FROM wheels WHERE id = 2")
    relog.once()
    assert assert_same(mysql_source, sqlite, "wheels") == 2
    mysql_source.sql("UPDATE wheels SET radius = 5 WHERE id = 1")
    if omits_generated(mysql_source):
        assert "Add wheels.width, wheels.area to" in relog.run("check", expect=1).stdout
        assert "without its generated column width" in relog.once(expect=1).stderr
        relog.amend("sources", "source", exclude_columns=["wheels.width", "wheels.area"])
    assert "generated" not in relog.run("check").stdout
    relog.once()
    columns = "radius" if omits_generated(mysql_source) else "radius, width, area"
    query = f"SELECT {columns} FROM %s ORDER BY id"
    assert sqlite.rows(query % table_in(sqlite, "wheels")) == mysql_source.rows(query % "wheels")


@pytest.mark.every_flavor
def test_keyless_invisible_and_generated(mysql_source, sqlite, relog):
    mysql_source.sql(
        "CREATE TABLE readings (celsius int, place text)",
        "CREATE TABLE wheels (radius int NOT NULL UNIQUE, hidden int DEFAULT 7 INVISIBLE,"
        " width int AS (radius * 2) VIRTUAL, area int AS (radius * radius) STORED)",
        "INSERT INTO readings VALUES (1, NULL), (1, NULL); INSERT INTO wheels (radius) VALUES (1), (2)",
    )
    if mysql_source.flavor == "mysql":
        mysql_source.sql("CREATE INDEX functional ON wheels ((radius + 1))")
    if omits_generated(mysql_source):
        mysql_source.sql("ALTER TABLE wheels DROP width, DROP area")
    mirror(mysql_source, sqlite, relog)
    mysql_source.sql(
        "UPDATE readings SET celsius = 2 LIMIT 1", "UPDATE wheels SET radius = 5 WHERE radius = 1"
    )
    mysql_source.sql("INSERT INTO wheels (radius) VALUES (3)", "DELETE FROM wheels WHERE radius = 2")
    assert "read " not in relog.once().stderr
    assert assert_same(mysql_source, sqlite, "readings") == assert_same(mysql_source, sqlite, "wheels") == 2
    assert relog.row_changes("--tables", "wheels")[0]["key"] == {"radius": 1}


@pytest.mark.every_flavor
def test_compressed_and_very_large(private_mysql, flavor, sqlite, relog):
    compression = "binlog_transaction_compression" if flavor == "mysql" else "log_bin_compress"
    source = private_mysql(**{compression: "ON"}, max_allowed_packet="128M").create_database()
    source.sql("CREATE TABLE notes (id int PRIMARY KEY, body longtext)")
    mirror(source, sqlite, relog)
    source.sql(f"ALTER TABLE notes ADD views int /* {'long ' * 100} */")
    source.sql(
        "BEGIN", *(f"INSERT INTO notes VALUES ({n}, repeat('{n}', 100000), 0)" for n in range(60)), "COMMIT"
    )
    source.sql("UPDATE notes SET views = 1 WHERE id < 3", "DELETE FROM notes WHERE id > 50")
    source.sql(f"SET GLOBAL {compression} = OFF")
    source.close()
    source.sql("INSERT INTO notes VALUES (100, repeat('x', 40000000), 0)")
    assert "read " not in relog.once().stderr
    assert assert_same(source, sqlite) == 52


@pytest.mark.parametrize("flavor", ["mysql"])
def test_partial_updates_of_json(mysql_source, sqlite, relog):
    document = json.dumps({"price": 2, "list": [1, "two", {"a b": 3}], "pad": "x" * 500, "é": "long enough"})
    mysql_source.sql("CREATE TABLE notes (id int PRIMARY KEY, other json, body json)")
    mirror(mysql_source, sqlite, relog)
    mysql_source.rows("INSERT INTO notes VALUES (1, NULL, %s), (2, '[1]', %s)", document, document)
    mysql_source.sql("SET binlog_row_value_options = PARTIAL_JSON")
    for edit in (
        "JSON_REPLACE(body, '$.price', 1.50)",
        "JSON_SET(body, '$.list[2].\"a b\"', JSON_ARRAY(1), '$.new', true,"
        " '$.list[9]', 9, '$.\"é\"', 'short')",
        "JSON_REMOVE(body, '$.list[0]', '$.price')",
        "JSON_REPLACE(body, '$.list[last]', 0)",
        "JSON_SET(body, '$.zzzzzz', NULL)",
    ):
        mysql_source.sql(f"UPDATE notes SET body = {edit}")
        relog.once()
        assert assert_same(mysql_source, sqlite) == 2
    assert "Update_rows_partial" in [event[2] for event in mysql_source.rows("SHOW BINLOG EVENTS")]


@pytest.mark.every_flavor
def test_xa(mysql_source, sqlite, relog):
    def prepare(name, row):
        with mysql_source.session() as session:
            session.sql(
                f"XA START {name}; INSERT INTO notes VALUES ({row}, 0, ''); XA END {name}; XA PREPARE {name}"
            )
            number = session.value("SELECT connection_id()")
        while mysql_source.rows("SELECT 1 FROM information_schema.processlist WHERE id = %s", number):
            pass

    mysql_source.sql(NOTES)
    prepare("'early'", 1)
    mirror(mysql_source, sqlite, relog)
    prepare("'pay', 'Branch', 7", 2)
    prepare("'void'", 3)
    mysql_source.sql(
        "XA START 'one'; INSERT INTO notes VALUES (4, 0, ''); XA END 'one'; XA COMMIT 'one' ONE PHASE"
    )
    relog.once()
    assert assert_same(mysql_source, sqlite) == 1

    mysql_source.sql("XA COMMIT 'pay', 'Branch', 7", "XA ROLLBACK 'void'")
    assert "read " not in relog.once().stderr
    assert [change["key"]["id"] for change in relog.row_changes()] == [4, 2]
    assert not list(relog.data_dir.rglob("*.prepared"))

    mysql_source.sql("XA COMMIT 'early'")
    relog.once()
    assert assert_same(mysql_source, sqlite) == 3


@pytest.mark.every_flavor
def test_savepoints_and_other_statements(private_mysql, flavor, sqlite, relog):
    mysql_source = private_mysql(**NO_GTIDS if flavor == "mysql" else {}).create_database()
    mysql_source.sql(NOTES, "CREATE TABLE plain (id int PRIMARY KEY) ENGINE = MyISAM")
    mirror(mysql_source, sqlite, relog)
    # A write to a table without transactions makes the server keep in its log what was rolled back.
    mysql_source.sql(
        "BEGIN; INSERT INTO notes VALUES (1, 0, ''); SAVEPOINT `half way`",
        "INSERT INTO notes VALUES (2, 0, '')",
        "INSERT INTO plain VALUES (1); ROLLBACK TO `HALF way`; INSERT INTO notes VALUES (3, 0, ''); COMMIT",
        "BEGIN; INSERT INTO notes VALUES (4, 0, ''); INSERT INTO plain VALUES (2); ROLLBACK",
        "CREATE TABLE totals AS SELECT 1 amount",
        "CREATE VIEW seen AS SELECT * FROM notes; CREATE INDEX by_views ON notes (views)",
        "ANALYZE TABLE notes",
        "CREATE PROCEDURE wipe() DELETE FROM notes; FLUSH BINARY LOGS; OPTIMIZE TABLE notes",
    )
    assert "rows of " + mysql_source.name + ".notes" not in relog.once().stderr
    assert assert_same(mysql_source, sqlite) == assert_same(mysql_source, sqlite, "plain") == 2
    assert assert_same(mysql_source, sqlite, "totals") == 1

    mysql_source.sql("/* all */ truncate `notes`", "INSERT INTO notes VALUES (9, 0, '')")
    relog.once()
    assert assert_same(mysql_source, sqlite) == 1


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("binlog_format = STATEMENT", "logged as a statement"),
        ("binlog_row_image = MINIMAL", "binlog_row_image"),
    ],
    ids=["statement", "minimal"],
)
@pytest.mark.every_flavor
def test_a_change_without_its_rows_stops_capture(setting, cause, mysql_source, sqlite, relog):
    mysql_source.sql(
        NOTES, "INSERT INTO notes VALUES (1, 0, '')", "CREATE TABLE checks (id int PRIMARY KEY, n int)"
    )
    mirror(mysql_source, sqlite, relog, tables=["notes"])
    mysql_source.sql(
        f"SET {setting}", "INSERT INTO checks SELECT id, 0 FROM notes", "UPDATE checks SET n = 1"
    )
    relog.once()
    mysql_source.sql("UPDATE notes SET views = 1")
    stderr = relog.once(expect=1).stderr
    assert cause in stderr
    assert f"{mysql_source.name}.notes" in stderr


@pytest.mark.parametrize(
    ("statement", "is_refreshed"),
    [
        ("ALTER TABLE notes ADD stars int AFTER id", False),
        ("ALTER TABLE notes ADD stage varchar(9) NOT NULL DEFAULT 'a,b'", True),
        ("ALTER TABLE notes DROP COLUMN body, ADD INDEX (views)", False),
        ("ALTER TABLE notes RENAME COLUMN views TO body, RENAME COLUMN body TO views", False),
        ("ALTER TABLE notes ADD body int, DROP body", False),
        ("ALTER TABLE notes CHANGE views seen varchar(9)", True),
        ("ALTER TABLE notes DROP PRIMARY KEY, ADD PRIMARY KEY (views, id)", True),
        (
            "ALTER TABLE notes PARTITION BY HASH (id) PARTITIONS 2; ALTER TABLE notes TRUNCATE PARTITION p0",
            True,
        ),
        (
            "CREATE TABLE n LIKE notes; INSERT INTO n VALUES (7, 7, 7);"
            " RENAME TABLE notes TO was, n TO notes",
            True,
        ),
        ("DROP TABLE notes; CREATE TABLE notes (id int PRIMARY KEY, stars int)", True),
        ("SET sql_log_bin = 0; ALTER TABLE notes ADD stars int DEFAULT 5; SET sql_log_bin = 1", True),
    ],
    ids=lambda value: value[:32] if isinstance(value, str) else "",
)
@pytest.mark.every_flavor
def test_schema_changes(statement, is_refreshed, mysql_source, sqlite, relog):
    mysql_source.sql("CREATE TABLE notes (id int PRIMARY KEY, views int NOT NULL DEFAULT 0, body text)")
    mysql_source.sql("INSERT INTO notes VALUES (1, 1, 'a'), (2, 2, 'b')")
    mirror(mysql_source, sqlite, relog, tables=["notes"])
    mysql_source.sql("INSERT INTO notes VALUES (3, 3, 'c')", statement, "INSERT INTO notes (id) VALUES (4)")
    assert ("read " in relog.once().stderr) == is_refreshed
    assert assert_same(mysql_source, sqlite) > 0


def test_misspelt_exclusion(mysql_source, sqlite, relog):
    mysql_source.sql(NOTES)
    relog.configure(mysql_source.url, sqlite.url)
    assert_misspelt_exclusion_is_reported(relog, "notes.body", "notes.bdoy")


@pytest.mark.every_flavor
def test_renamed_table_and_excluded_column(mysql_source, sqlite, relog):
    mysql_source.sql(NOTES, "INSERT INTO notes VALUES (1, 0, 'secret')")
    mirror(mysql_source, sqlite, relog, exclude_columns=["body"])
    mysql_source.sql("SET NAMES latin1")
    mysql_source.connection.query("ALTER TABLE notes RENAME COLUMN body TO b, RENAME mémos".encode("latin1"))
    mysql_source.close()
    mysql_source.sql("INSERT INTO mémos VALUES (2, 0, 'secret')")
    assert "read " not in relog.once().stderr
    assert sqlite.rows(f"SELECT * FROM {table_in(sqlite, 'mémos')}") == [(1, 0), (2, 0)]


@pytest.mark.every_flavor
def test_check_and_least_rights(private_mysql, sqlite, relog):
    server = private_mysql(binlog_row_metadata="MINIMAL")
    source = server.create_database()
    source.sql(
        NOTES,
        "CREATE TABLE books (id int PRIMARY KEY, note int,"
        " FOREIGN KEY (note) REFERENCES notes (id) ON DELETE CASCADE)",
    )
    user = server.create_user(f"SELECT ON {source.name}.*")
    relog.configure(source.url_as(user), sqlite.url)
    assert "GRANT REPLICATION SLAVE, REPLICATION CLIENT" in relog.run("check", expect=1).stdout
    server.admin.sql(f"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {user}")
    assert "binlog_row_metadata = 'FULL'" in relog.run("check", expect=1).stdout
    assert "binlog_row_metadata = 'FULL'" in relog.once(expect=1).stderr

    server.admin.sql("SET GLOBAL binlog_row_metadata = 'FULL'")
    source.sql("INSERT INTO notes VALUES (1, 0, '')")
    relog.once()
    source.sql("INSERT INTO notes VALUES (2, 0, '')")
    relog.once()
    assert assert_same(source, sqlite) == 2
    relog.configure(source.url, sqlite.url)
    assert "books cascades" in relog.run("check").stdout


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_system_versioned_table_is_not_captured(mysql_source, sqlite, relog):
    mysql_source.sql(NOTES)
    mirror(mysql_source, sqlite, relog)
    mysql_source.sql(
        "CREATE TABLE past (id int PRIMARY KEY) WITH SYSTEM VERSIONING; INSERT INTO past VALUES (1)"
    )
    assert "past cannot be captured: it is system-versioned" in relog.once(expect=1).stderr
    assert relog.row_changes() == []


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE notes ADD stars int, ALTER stars SET DEFAULT 5",
        "ALTER TABLE notes ADD stars int DEFAULT 5; ALTER TABLE notes ADD IF NOT EXISTS stars int",
    ],
    ids=["later default", "added twice"],
)
@pytest.mark.parametrize("flavor", ["mariadb"])
def test_added_column_that_only_seems_null(statement, mysql_source, sqlite, relog):
    mysql_source.sql(NOTES, "INSERT INTO notes VALUES (1, 0, '')")
    mirror(mysql_source, sqlite, relog)
    mysql_source.sql(statement)
    relog.once()
    assert assert_same(mysql_source, sqlite) == 1


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_sequence_is_not_captured(mysql_source, sqlite, relog):
    mysql_source.sql(NOTES, "CREATE SEQUENCE numbers")
    mirror(mysql_source, sqlite, relog)
    mysql_source.sql("INSERT INTO notes VALUES (nextval(numbers), 0, '')")
    relog.once()
    assert [change["key"] for change in relog.row_changes()] == [{"id": 1}]


def reader_of(source, *grants):
    user = f"reader_{source.name}"
    source.sql(f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}'")
    for grant in ("REPLICATION SLAVE, REPLICATION CLIENT ON *.*", *grants):
        source.sql(f"GRANT {grant} TO {user}")
    return user


@pytest.mark.every_flavor
def test_table_is_hidden_granted_and_revoked(mysql_source, sqlite, relog):
    mysql_source.sql(NOTES, "CREATE TABLE wages (id int PRIMARY KEY)")
    user = reader_of(mysql_source, "SELECT ON notes")
    relog.configure(mysql_source.url_as(user), sqlite.url)
    relog.once()
    process = relog.start("run")
    mysql_source.sql("INSERT INTO wages VALUES (1)")
    relog.wait()
    assert relog.row_changes() == []

    mysql_source.sql(f"GRANT SELECT ON wages TO {user}")
    relog.wait()
    mysql_source.sql("INSERT INTO wages VALUES (2)")
    relog.wait()
    assert assert_same(mysql_source, sqlite, "wages") == 2
    process.kill()

    mysql_source.sql(f"REVOKE SELECT ON wages FROM {user}")
    assert "wages cannot be loaded" in relog.once().stderr
    mysql_source.sql("INSERT INTO wages VALUES (3)")
    relog.once()
    assert assert_same(mysql_source, sqlite, "wages") == 3


@pytest.mark.every_flavor
def test_column_that_may_not_be_read(mysql_source, sqlite, relog):
    mysql_source.sql(NOTES)
    relog.configure(mysql_source.url_as(reader_of(mysql_source, "SELECT (id, views) ON notes")), sqlite.url)
    relog.once()
    mysql_source.sql("INSERT INTO notes VALUES (1, 0, '')")
    assert "may not read all of it" in relog.once(expect=1).stderr


@pytest.mark.parametrize(
    ("charset", "letters"), [("sjis", "a〜ｱ日−¢表"), ("big5", "a¢日Ё£功")], ids=["sjis", "big5"]
)
@pytest.mark.every_flavor
def test_letters_that_iconv_reads_otherwise(charset, letters, mysql_source, sqlite, relog):
    mysql_source.sql(f"CREATE TABLE notes (id varchar(9) COLLATE {charset}_bin PRIMARY KEY)")
    mysql_source.sql(*(f"INSERT INTO notes VALUES ('{letter}')" for letter in letters))
    mirror(mysql_source, sqlite, relog, chunk_rows=1)
    mysql_source.sql(f"INSERT INTO notes VALUES ('{letters}')")
    relog.once()
    assert assert_same(mysql_source, sqlite) == len(letters) + 1


@pytest.mark.every_flavor
def test_table_selected_while_xa_is_prepared(mysql_source, sqlite, relog):
    mysql_source.sql(
        NOTES, "CREATE TABLE wages (id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY KEY)"
    )
    mirror(mysql_source, sqlite, relog, tables=["notes"])
    with mysql_source.session() as session:
        session.sql("XA START 'pay'; INSERT INTO wages VALUES (1); INSERT INTO other VALUES (2)")
        session.sql("XA END 'pay'; XA PREPARE 'pay'")
        relog.once()
        relog.amend("sources", "source", tables=["notes", "wages"])
        relog.once()
        session.sql("XA COMMIT 'pay'")
    relog.once()
    assert assert_same(mysql_source, sqlite, "wages") == len(relog.row_changes()) == 1


def test_an_unreadable_table_with_the_name_of_relogs_notes(mysql_source, sqlite, relog):
    mysql_source.sql("CREATE TABLE relog_notes (a int, b int, c text COMPRESSED, d text)", NOTES)
    mirror(mysql_source, sqlite, relog)
    mysql_source.sql("INSERT INTO relog_notes VALUES (1, 2, 'c', 'd')", "INSERT INTO notes (id) VALUES (1)")
    relog.once()
    assert sqlite.count("notes") == 1
