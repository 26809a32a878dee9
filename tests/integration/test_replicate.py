"""`relog replicate`: from two URLs to a copy that follows its source."""

import pytest

from harness.compare import assert_equal
from harness.database import PASSWORD
from support import NOTES, add_notes


@pytest.mark.every_version
def test_loads_then_follows(source, target, relog):
    source.sql(NOTES, add_notes(1, 100))
    process = relog.start("replicate", source.url, target.url)
    process.until(lambda: target.count("notes") == 100, "the load")

    source.sql("UPDATE notes SET views = id WHERE id < 50", "DELETE FROM notes WHERE id > 90")
    source.sql(add_notes(201, 220))
    process.until(lambda: target.count("notes") == 110, "the changes")
    assert assert_equal(source, target) == 110
    assert process.stop().stdout == ""


def test_once_goes_on_where_it_left_off(source, target, relog):
    source.sql(NOTES, add_notes(1, 10))
    command = ("replicate", source.url, target.url, "--once", "--data-dir", "state")
    relog.run(*command)
    assert assert_equal(source, target) == 10

    source.sql(add_notes(11, 20))
    relog.run(*command)
    assert assert_equal(source, target) == 20
    assert len(source.slots()) == 1
    assert "replica" in relog.run("status", "-c", "state/relog.yaml").stdout


def test_tables_limits_what_is_copied(source, target, relog):
    source.sql(NOTES, add_notes(1, 3), "CREATE TABLE tags (id int PRIMARY KEY); INSERT INTO tags VALUES (1)")
    source.sql("CREATE TABLE scratch (no_key int)")
    relog.run("replicate", source.url, target.url, "--once", "--tables", "public.notes,public.tags")
    assert assert_equal(source, target, "notes", "tags") == 4
    assert not target.has_table("scratch")


def test_keyless_option(source, sqlite, relog):
    source.sql("CREATE TABLE readings (celsius int); INSERT INTO readings VALUES (1), (1)")
    relog.run("replicate", source.url, sqlite.url, "--once", "--keyless", "full")
    assert assert_equal(source, sqlite) == 2


def test_printed_configuration_runs(source, sqlite, relog):
    source.sql(NOTES, add_notes(1, 5))
    relog.environment["PGPASSWORD"] = PASSWORD
    url = source.url.replace(f":{PASSWORD}", "")
    relog.config_file.write_text(relog.run("replicate", url, sqlite.url, "--print-config").stdout)
    assert source.slots() == []
    assert not sqlite.path.exists()

    relog.once()
    assert assert_equal(source, sqlite) == 5


def test_printed_configuration_hides_the_password(source, postgres, relog):
    printed = relog.run("replicate", source.url, postgres.url, "--print-config").stdout
    assert f"127.0.0.1:{source.port}" in printed
    assert PASSWORD not in printed
