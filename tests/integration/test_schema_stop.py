"""`on_schema_change: stop`."""

import pytest

from harness.compare import assert_equal
from support import NOTES, add_notes, mapped

TAGS = "CREATE TABLE tags (id int PRIMARY KEY)"


@pytest.mark.parametrize(
    ("change", "explanation"),
    [
        ("ADD stars int DEFAULT 3", "column stars (integer) is added"),
        ("DROP body", "column body (text) is dropped"),
        ("RENAME body TO words", "column body is renamed to words"),
        ("ALTER views TYPE bigint", "column views was integer and is bigint"),
        ("DROP CONSTRAINT notes_pkey, ADD PRIMARY KEY (id, views)", "its key was (id) and is (id, views)"),
    ],
    ids=["add", "drop", "rename", "retype", "key"],
)
def test_stops_at_the_change(change, explanation, source, sqlite, relog):
    source.sql(NOTES, add_notes(1, 3))
    mapped(source, sqlite, relog, on_schema_change="stop")
    definition = sqlite.rows("SELECT sql FROM sqlite_master")
    source.sql(
        add_notes(4, 4), f"{add_notes(5, 5)}; ALTER TABLE notes {change}; DELETE FROM notes WHERE id = 1"
    )
    for _ in range(2):
        message = relog.once(expect=1).stderr
        assert f"table public.notes has changed: {explanation}" in message
        assert "`relog refresh replica public.notes`" in message
        assert "`on_schema_change: apply`" in message
        assert sqlite.column("SELECT id FROM notes ORDER BY id") == [1, 2, 3, 4]
        assert sqlite.rows("SELECT sql FROM sqlite_master") == definition

    relog.run("refresh", "replica", "public.notes")
    relog.once()
    assert assert_equal(source, sqlite) == 4


def test_refresh_accepts_one_table_once(source, target, relog):
    source.sql(NOTES, TAGS, add_notes(1, 3))
    mapped(source, target, relog, on_schema_change="stop")
    process = relog.start("run")

    def stopped_by(text):
        process.until(lambda: text in process.stderr, "the stop")

    source.sql("ALTER TABLE notes ALTER body TYPE text USING upper(body)", "DELETE FROM notes WHERE id = 3")
    stopped_by("public.notes has changed: its rows have to be read again")
    assert target.column("SELECT body FROM notes ORDER BY id") == ["note 1", "note 2", "note 3"]
    source.sql("ALTER TABLE tags ADD label text", "INSERT INTO tags VALUES (1)")
    relog.run("refresh", "replica", "notes")
    stopped_by("public.tags has changed")
    relog.run("refresh", "replica", "tags")
    process.until(lambda: target.count("tags"), "the subscription to go on")
    relog.wait()
    assert assert_equal(source, target) == 3

    source.sql("ALTER TABLE notes DROP views", "DELETE FROM notes")
    stopped_by("column views (integer) is dropped")
    assert target.count("notes") == 2


def test_apply_goes_on_without_a_refresh(source, target, relog):
    source.sql("CREATE TYPE mood AS ENUM ('calm')", NOTES, "ALTER TABLE notes ADD mood mood", add_notes(1, 3))
    mapped(source, target, relog, {"table": "notes", "on_schema_change": "stop"})
    target.sql("UPDATE notes SET views = -1 WHERE id = 1")
    source.sql("ALTER TYPE mood ADD VALUE 'glad'", "UPDATE notes SET mood = 'glad' WHERE id = 2")
    assert "type mood gains 'glad'" in relog.once(expect=1).stderr

    relog.amend("subscriptions", "replica", mappings=[{"table": "notes", "on_schema_change": "apply"}])
    relog.once()
    assert target.rows("SELECT views, mood FROM notes WHERE id < 3 ORDER BY id") == [(-1, None), (0, "glad")]


def test_changes_that_the_target_does_not_see_pass(source, sqlite, relog):
    source.sql(NOTES, TAGS, add_notes(1, 3))
    mappings = (
        {"table": "notes", "exclude_columns": ["body*"]},
        {"table": "tags", "on_schema_change": "apply"},
    )
    mapped(source, sqlite, relog, *mappings, on_schema_change="stop")
    source.sql("ALTER TABLE notes ADD body_size int", "CREATE INDEX ON notes (views)", add_notes(4, 4))
    source.sql(
        "ALTER TABLE tags ADD label text", TAGS.replace("tags", "marks"), "INSERT INTO marks VALUES (1)"
    )
    relog.once()
    assert sqlite.count("notes") == 4
    assert assert_equal(source, sqlite, "tags", "marks") == 1


def test_renamed_dropped_and_recreated_table(source, target, relog):
    source.sql(NOTES, add_notes(1, 3))
    mapped(source, target, relog, on_schema_change="stop")
    for change, explanation in [
        ("ALTER TABLE notes RENAME TO tags", "it is renamed to public.tags"),
        ("DROP TABLE tags", "it is dropped"),
        (f"{TAGS}; INSERT INTO tags VALUES (9)", "it is new, and would replace the rows"),
    ]:
        source.sql(change)
        message = relog.once(expect=1).stderr
        assert explanation in message
        assert "`relog refresh replica public.tags`" in message
        assert target.count("notes") + target.count("tags") == 3
        relog.run("refresh", "replica", "public.tags")
        relog.once()
    assert assert_equal(source, target) == 1
