"""Every value is the same at the target as at the source, whether it was loaded or streamed."""

import pytest

import extremes
from harness.compare import assert_equal
from support import CHINOOK_ROWS, mirror


def test_chinook_loaded(chinook, source, target, relog):
    source.sql(*chinook)
    relog.run("replicate", source.url, target.url, "--once")
    assert assert_equal(source, target) == CHINOOK_ROWS


def test_chinook_streamed(chinook, source, target, relog):
    definitions, rows = chinook
    source.sql(definitions)
    mirror(source, target, relog)
    source.sql(rows)
    relog.once()
    assert assert_equal(source, target) == CHINOOK_ROWS

    source.sql("UPDATE track SET unit_price = unit_price * 2, name = reverse(name)")
    source.sql("DELETE FROM playlist_track WHERE track_id % 3 = 0")
    relog.once()
    assert assert_equal(source, target) < CHINOOK_ROWS


def test_chinook_into_its_own_schema_without_superuser(chinook, source, target_server, postgres, relog):
    definitions, rows = chinook
    source.sql(definitions, rows)
    owner = target_server.create_role()
    postgres.sql(f"ALTER DATABASE {postgres.name} OWNER TO {owner}")
    postgres.sql(f"SET ROLE {owner}", definitions, "RESET ROLE")
    relog.configure(source.url, postgres.url_as(owner), chunk_rows=500)
    relog.once()
    assert assert_equal(source, postgres) == CHINOOK_ROWS


@pytest.mark.every_version
def test_the_extremes_cover_every_built_in_type(source):
    extremes.create(source)
    rows = extremes.fill(source)
    assert source.count("extremes") == rows
    assert extremes.types_left_out(source) == []


@pytest.mark.every_version
def test_extremes_loaded_and_streamed(source, target, relog):
    extremes.create(source)
    rows = extremes.fill(source)
    mirror(source, target, relog, chunk_rows=3)
    assert assert_equal(source, target) == rows

    extremes.fill(source, first_id=101)
    relog.once()
    assert assert_equal(source, target) == 2 * rows

    extremes.rotate(source)
    relog.once()
    assert assert_equal(source, target) == 2 * rows
    assert len(relog.row_changes()) == 2 * rows


def test_extremes_identify_keyless_rows(source, target, relog):
    """Several of these types have no equality operator, or one that holds different values equal."""
    extremes.create(source)
    source.sql("ALTER TABLE extremes DROP CONSTRAINT extremes_pkey")
    rows = extremes.fill(source)
    mirror(source, target, relog, keyless="full")
    source.sql("UPDATE extremes SET id = -id", "DELETE FROM extremes WHERE id = -2")
    relog.once()
    assert assert_equal(source, target) == rows - 1


def test_database_defaults_change_no_value(source, target, relog):
    extremes.create(source)
    rows = extremes.fill(source)
    for setting in (
        "DateStyle = 'SQL, DMY'",
        "TimeZone = 'Asia/Kathmandu'",
        "IntervalStyle = sql_standard",
        "extra_float_digits = -10",
        "bytea_output = escape",
        "standard_conforming_strings = off",
        "search_path = nowhere",
    ):
        source.sql(f"ALTER DATABASE {source.name} SET {setting}")
    mirror(source, target, relog)
    extremes.fill(source, first_id=101)
    relog.once()
    assert assert_equal(source, target) == 2 * rows


@pytest.mark.every_version
def test_enums_and_domains_are_created(source, target, relog):
    source.sql(
        """CREATE SCHEMA kinds;
           CREATE TYPE kinds.mood AS ENUM ('sad', 'it''s fine', 'glücklich');
           CREATE DOMAIN positive AS int CHECK (VALUE > 0);
           CREATE DOMAIN kinds.small AS positive CHECK (VALUE < 10);
           CREATE TABLE people (id positive PRIMARY KEY, mood kinds.mood, moods kinds.mood[],
                                pets kinds.small);
           INSERT INTO people VALUES (1, 'it''s fine', '{sad,glücklich}', 9)"""
    )
    mirror(source, target, relog)
    source.sql("INSERT INTO people VALUES (2, 'glücklich', '{}', 1)")
    source.sql("UPDATE people SET mood = 'sad' WHERE id = 1")
    relog.once()
    assert assert_equal(source, target) == 2


def test_created_columns_keep_their_types(source, postgres, relog):
    extremes.create(source)
    source.sql("CREATE TYPE mood AS ENUM ('b', 'a'); CREATE DOMAIN positive AS int")
    source.sql("ALTER TABLE extremes ADD mood mood, ADD amount positive")
    mirror(source, postgres, relog)
    columns = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                 WHERE attrelid = 'extremes'::regclass AND attnum > 0 ORDER BY attnum"""
    assert postgres.rows(columns) == source.rows(columns)
    assert postgres.value("SELECT enum_range(NULL::mood)::text") == "{b,a}"


def test_large_row(source, target, relog):
    insert = "INSERT INTO files VALUES ({}, repeat(E'a\\\\\\n', 4000000), repeat('z', 9000000)::bytea)".format
    source.sql("CREATE TABLE files (id int PRIMARY KEY, words text, content bytea)", insert(1))
    mirror(source, target, relog)
    source.sql(insert(2))
    relog.once()
    assert assert_equal(source, target) == 2
