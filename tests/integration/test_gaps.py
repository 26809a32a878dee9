"""Whatever breaks the chain from source to target stops it, with the remedy; the remedy then works."""

import shutil

import pytest

from harness.compare import assert_equal
from harness.sqlite import SqliteFile
from support import NOTES, add_notes, mirror


def start_afresh(relog):
    relog.run("drop", "source", "source")
    relog.run("refresh", "replica")
    relog.once()


@pytest.mark.every_version
@pytest.mark.parametrize("fault", ["dropped", "recreated", "advanced"])
def test_slot_that_skipped_changes(fault, source_server, source, sqlite, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, sqlite, relog)
    (slot,) = source.slots()
    source_server.wait_for_idle_slots()
    source.sql(add_notes(4, 4), "DELETE FROM notes WHERE id = 1")
    if fault == "advanced":
        source.rows("SELECT pg_replication_slot_advance(%s, pg_current_wal_lsn())", slot)
    else:
        source.rows("SELECT pg_drop_replication_slot(%s)", slot)
    if fault == "recreated":
        source.rows("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", slot)
    source.sql(add_notes(5, 5))

    for _ in range(2):
        message = relog.once(expect=1).stderr
        assert slot in message
        assert "relog drop source source" in message
    assert relog.source_status()["state"] == "failed"
    assert sqlite.column("SELECT id FROM notes ORDER BY id") == [1, 2, 3]

    start_afresh(relog)
    assert assert_equal(source, sqlite) == 4


@pytest.mark.every_version
def test_dropped_publication(source, sqlite, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, sqlite, relog)
    source.sql(*(f"DROP PUBLICATION {name}" for name in source.publications()), add_notes(4, 4))
    assert "publication" in relog.once(expect=1).stderr
    start_afresh(relog)
    assert assert_equal(source, sqlite) == 4


def test_restored_source(private_server, sqlite, relog):
    server = private_server()
    source = server.create_database()
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, sqlite, relog)
    server.back_up()
    source.sql(add_notes(4, 2000))
    relog.once()

    server.restore()
    source.sql(add_notes(3000, 3000))
    assert "relog drop source source" in relog.once(expect=1).stderr
    assert sqlite.count("notes") == 2000
    start_afresh(relog)
    assert assert_equal(source, sqlite) == 4


def test_url_that_now_names_another_database(source_server, source, sqlite, relog):
    other = source_server.create_database()
    source.sql(NOTES, add_notes(1, 3))
    other.sql(NOTES, add_notes(4, 5))
    mirror(source, sqlite, relog)
    relog.amend("sources", "source", url=other.url)
    relog.start("run", "--once").fail()
    assert other.slots() == []
    assert assert_equal(source, sqlite) == 3


def test_restored_target_catches_up_from_its_own_bookmark(source, private_server, relog):
    server = private_server()
    target = server.create_database()
    source.sql("CREATE TABLE readings (celsius int); INSERT INTO readings VALUES (1)")
    mirror(source, target, relog, keyless="full")
    server.back_up()
    source.sql("INSERT INTO readings VALUES (2)")
    relog.once()

    server.restore()
    assert target.count("readings") == 1
    source.sql("INSERT INTO readings VALUES (3)")
    relog.once()
    assert assert_equal(source, target) == 3


def test_target_restored_to_before_its_load(source, sqlite, tmp_path, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, sqlite, relog)
    empty = SqliteFile(tmp_path / "empty.db")
    relog.amend("targets", "target", url=empty.url)
    source.sql(add_notes(4, 4))
    relog.once()
    assert assert_equal(source, empty) == 4


def test_restored_data_directory(source, target, tmp_path, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, target, relog)
    shutil.copytree(relog.data_dir, tmp_path / "backup")
    source.sql(add_notes(4, 6))
    relog.once()

    shutil.rmtree(relog.data_dir)
    (tmp_path / "backup").rename(relog.data_dir)
    source.sql(add_notes(7, 20))
    assert "relog refresh" in relog.once(expect=1).stderr
    assert target.count("notes") == 6
    start_afresh(relog)
    assert assert_equal(source, target) == 20


def test_lost_data_directory(source, target, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, target, relog)
    shutil.rmtree(relog.data_dir)
    source.sql("DELETE FROM notes WHERE id = 1", add_notes(4, 5))
    assert "relog refresh replica" in relog.once(expect=1).stderr
    relog.run("refresh", "replica")
    relog.once()
    assert assert_equal(source, target) == 4
