"""MariaDB and MySQL into each engine: every value is the same, whether it was loaded or streamed."""

import pytest

import mysql_values
from harness.compare import assert_equal, nulled_cells, user_tables
from harness.installations import FLAVORS, SAMPLES, mysql_server_program
from support import CHINOOK_ROWS, NOTES, mirror, require

pytestmark = pytest.mark.every_flavor


@pytest.fixture
def targets(shared_mysql, postgres, sqlite):
    """By engine. Without MySQL installed, only the tests that have it as their source are skipped."""
    servers = [shared_mysql("target", name) for name in FLAVORS if mysql_server_program(name)]
    yield {"postgres": postgres, "sqlite": sqlite} | {each.flavor: each.create_database() for each in servers}
    for server in servers:
        server.drop_databases()


def deliver_to_all(source, targets, relog, **subscription_keys):
    relog.configure(source.url, targets["sqlite"].url)
    relog.set_section("subscriptions", {})
    for name, target in targets.items():
        relog.subscribe(name, target.url, **subscription_keys)
    relog.once()


def test_chinook(mysql_source, targets, relog):
    path = SAMPLES / "chinook" / "Chinook_MySql.sql"
    require(path.exists(), f"{path} is absent")
    mysql_source.sql(path.read_text(encoding="utf-8-sig").split("USE `Chinook`;")[1].strip())
    deliver_to_all(mysql_source, targets, relog)
    for target in targets.values():
        assert assert_equal(mysql_source, target) == CHINOOK_ROWS

    mysql_source.sql("SET foreign_key_checks = 0")
    for table in user_tables(mysql_source):
        mysql_source.sql(
            f"""CREATE TEMPORARY TABLE spare SELECT * FROM {table.name}; TRUNCATE {table.name};
                INSERT INTO {table.name} SELECT * FROM spare; DROP TEMPORARY TABLE spare"""
        )
    mysql_source.sql("UPDATE Track SET UnitPrice = UnitPrice * 2, Name = reverse(Name)")
    mysql_source.sql("DELETE FROM PlaylistTrack WHERE TrackId = 1")
    relog.once()
    for target in targets.values():
        assert assert_equal(mysql_source, target) == CHINOOK_ROWS - 3


def test_every_type(mysql_source, targets, relog):
    mysql_values.create(mysql_source)
    mysql_values.fill(mysql_source)
    deliver_to_all(mysql_source, targets, relog, on_bad_value="set_null")
    mysql_source.sql("UPDATE extremes SET id = id + 100")
    for place, declaration in enumerate(mysql_values.columns(mysql_source)):
        if "UNIQUE" in declaration:
            mysql_source.sql(f"UPDATE extremes SET c{place} = NULL")
    mysql_values.fill(mysql_source)
    assert "column c" in relog.once().stderr

    dates = {"0000-00-00", "2020-00-01", "0000-00-00 00:00:00"}
    times = {"-838:59:59", "838:59:59", "-00:00:00.1", "-01:02:03.9", "-00:00:01.0001", "25:00:00.5"}
    beyond_postgres = dates | times | {"-838:59:58.999999", "-00:00:00.000001", "a\0b "}
    for name, target in targets.items():
        nulled = {value for _, value in nulled_cells(mysql_source, target)}
        assert nulled == (beyond_postgres if name == "postgres" else set())
        relog.run("verify", name)


def test_keyless_rows_of_every_type(mysql_source, mysql_target, relog):
    mysql_values.create(mysql_source)
    mysql_source.sql("ALTER TABLE extremes DROP PRIMARY KEY")
    count = mysql_values.fill(mysql_source)
    mirror(mysql_source, mysql_target, relog)
    mysql_source.sql("UPDATE extremes SET id = -id", "DELETE FROM extremes WHERE id = -1")
    relog.once()
    assert assert_equal(mysql_source, mysql_target) == count - 1


def test_a_zero_date_stops_postgres(mysql_source, postgres, relog):
    mysql_source.sql(
        "CREATE TABLE days (id int PRIMARY KEY, born date); INSERT INTO days VALUES (7, '0000-00-00')"
    )
    relog.configure(mysql_source.url, postgres.url)
    assert "table days, row (id=7): column born cannot hold" in relog.once(expect=1).stderr


def test_schema_changes_and_keys_of_a_like_engine(mysql_source, targets, relog):
    mysql_source.sql(
        "CREATE TABLE words (word varchar(9) PRIMARY KEY, kind enum('a', 'b') NOT NULL, n int)",
        "CREATE TABLE prefixed (word text, n int, PRIMARY KEY (word(3)))",
        "INSERT INTO prefixed VALUES ('abcd', 1)",
        "INSERT INTO words VALUES ('one', 'a', 1), ('two', 'b', 2)",
    )
    deliver_to_all(mysql_source, targets, relog)
    for change in (
        "UPDATE words SET word = upper(word); UPDATE prefixed SET word = 'ABC!'",
        "ALTER TABLE words MODIFY kind enum('c', 'b', 'a'); INSERT INTO words VALUES ('3', 'c', 3)",
        "ALTER TABLE words ADD price decimal(5, 2) DEFAULT 1.5, RENAME COLUMN n TO m",
        "UPDATE words SET m = m + 1",
        "ALTER TABLE words DROP PRIMARY KEY, ADD PRIMARY KEY (m); RENAME TABLE words TO terms",
    ):
        mysql_source.sql(change)
        relog.once()
        for target in targets.values():
            assert assert_equal(mysql_source, target) >= 3, change


def test_the_source_is_refused_as_its_own_target(mysql_source_server, mysql_source, relog):
    mysql_source.sql(NOTES)
    copy = mysql_source_server.create_database()
    relog.configure(mysql_source.url, copy.url)
    capture = relog.start("run")
    mysql_source.sql("INSERT INTO notes VALUES (1, 0, '')")
    capture.until(lambda: copy.count("notes"), "a copy in another database")
    relog.subscribe("circle", mysql_source.url)
    assert "the target is the source itself" in relog.once("--only", "circle", expect=1).stderr


@pytest.mark.parametrize("remedy", ["repair", "fire_triggers"])
def test_remedies_for_cascades_that_the_binlog_lacks(mysql_source, postgres, relog, remedy):
    tables = (
        "CREATE TABLE shelves (id int PRIMARY KEY)",
        "CREATE TABLE books (id int PRIMARY KEY, shelf int,"
        " FOREIGN KEY (shelf) REFERENCES shelves (id) ON DELETE CASCADE)",
    )
    postgres.sql(*tables)
    mysql_source.sql(
        *tables, "INSERT INTO shelves VALUES (1), (2)", "INSERT INTO books VALUES (1, 1), (2, 2)"
    )
    relog.configure(mysql_source.url, postgres.url)
    relog.amend("targets", "target", fire_triggers=remedy == "fire_triggers")
    relog.once()
    mysql_source.sql("DELETE FROM shelves WHERE id = 1")
    relog.once()
    if remedy == "repair":
        assert "1 extra" in relog.run("verify", "replica", "--repair", expect=1).stdout
        relog.once()
    assert postgres.rows("SELECT * FROM books") == [(2, 2)]


def test_generated_columns_that_are_excluded_need_not_be_logged(mysql_source, sqlite, relog):
    mysql_source.sql(
        "CREATE TABLE wheels (id int PRIMARY KEY, width int AS (id * 2) VIRTUAL, note text,"
        " area int AS (id * id) STORED, spokes int)",
        "INSERT INTO wheels (id, spokes) VALUES (1, 8), (2, 9)",
    )
    mirror(mysql_source, sqlite, relog, exclude_columns=["wheels.width", "wheels.area"])
    mysql_source.sql("UPDATE wheels SET id = 3, spokes = 7 WHERE id = 1", "DELETE FROM wheels WHERE id = 2")
    relog.once()
    assert sqlite.rows("SELECT * FROM wheels") == [(3, None, 7)]
