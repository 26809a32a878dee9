"""A target table through its life: refreshed, renamed, dropped, taken over by another."""

from harness.compare import assert_equal
from support import NOTES, add_notes, mirror

TAGS = "CREATE TABLE tags (id int PRIMARY KEY, label text); INSERT INTO tags VALUES (1, 'a'), (2, 'b')"


def test_refresh_of_one_table_gets_past_a_conflict(source, target, relog):
    source.sql(NOTES, add_notes(1, 3), TAGS)
    mirror(source, target, relog)
    target.sql("DELETE FROM notes WHERE id = 2", "INSERT INTO notes VALUES (9, 0, 'stale')")
    target.sql("UPDATE tags SET label = 'mine' WHERE id = 1")
    source.sql(add_notes(4, 4), "UPDATE notes SET views = 1 WHERE id = 2")
    message = relog.once(expect=1).stderr
    assert "notes" in message
    assert relog.row_changes()[-1]["token"] in message
    assert target.column("SELECT id FROM notes ORDER BY id") == [1, 3, 4, 9]

    relog.run("refresh", "replica", "notes")
    relog.once()
    assert assert_equal(source, target, "notes") == 4
    assert target.value("SELECT label FROM tags WHERE id = 1") == "mine"


def test_refresh_while_running(source, target, relog):
    source.sql(NOTES, add_notes(1, 3), "CREATE TABLE readings (celsius int); INSERT INTO readings VALUES (1)")
    relog.configure(source.url, target.url, keyless="full")
    relog.start("run")
    relog.wait()
    target.sql("UPDATE notes SET views = -1", "INSERT INTO readings VALUES (1), (2)")
    relog.run("refresh", "replica")
    relog.wait()
    assert assert_equal(source, target) == 4


def test_refresh_of_an_unknown_table_is_refused(source, sqlite, relog):
    source.sql(NOTES)
    mirror(source, sqlite, relog)
    assert "nodes" in relog.run("refresh", "replica", "nodes", expect=2).stderr


def test_refresh_covers_no_later_table(source, target, relog):
    source.sql(NOTES, add_notes(1, 3))
    target.sql(NOTES, "INSERT INTO notes VALUES (9, 7, 'mine')", TAGS)
    relog.configure(source.url, target.url)
    relog.run("refresh", "replica")
    relog.once()
    assert assert_equal(source, target) == 3

    source.sql(TAGS, "DELETE FROM tags WHERE id = 1")
    assert "relog refresh replica" in relog.once(expect=1).stderr
    assert target.count("tags") == 2
    relog.run("refresh", "replica", "tags")
    relog.once()
    assert assert_equal(source, target) == 4


def test_recreated_table_is_loaded_into_the_old_one(source, target, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, target, relog)
    source.sql("DROP TABLE notes", "CREATE TABLE notes (body text, id int PRIMARY KEY, stars int)")
    source.sql("INSERT INTO notes VALUES ('new', 2, 5)")
    relog.once()
    assert assert_equal(source, target) == 1


def test_table_that_is_selected_again_is_refreshed(source, target, relog):
    source.sql(NOTES, add_notes(1, 3), TAGS)
    mirror(source, target, relog)
    relog.amend("subscriptions", "replica", exclude_tables=["tags"])
    source.sql("DELETE FROM tags WHERE id = 1")
    relog.once()
    assert target.count("tags") == 2

    relog.amend("subscriptions", "replica", exclude_tables=[])
    relog.once()
    assert assert_equal(source, target) == 4


def test_tables_trade_names(source, target, relog):
    source.sql(TAGS, TAGS.replace("tags", "marks"), "UPDATE marks SET id = id + 10")
    mirror(source, target, relog)
    source.sql(
        "ALTER TABLE tags RENAME TO was; ALTER TABLE marks RENAME TO tags; ALTER TABLE was RENAME TO marks",
        "INSERT INTO tags VALUES (13, 'c')",
        "INSERT INTO marks VALUES (3, 'c')",
    )
    relog.once()
    assert assert_equal(source, target) == 6


def test_rename_does_not_overwrite_a_strangers_table(source, target, relog):
    source.sql(TAGS)
    target.sql("CREATE TABLE labels (id int PRIMARY KEY, label text); INSERT INTO labels VALUES (9, 'mine')")
    mirror(source, target, relog)
    source.sql("ALTER TABLE tags RENAME TO labels", "INSERT INTO labels VALUES (3, 'c')")
    assert "relog refresh replica" in relog.once(expect=1).stderr
    assert target.column("SELECT label FROM labels") == ["mine"]

    relog.run("refresh", "replica", "labels")
    relog.once()
    assert assert_equal(source, target) == 3


def test_rewritten_column_is_refreshed(source, target, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, target, relog)
    source.sql(
        "ALTER TABLE notes ALTER views TYPE text USING 'seen ' || id", "DELETE FROM notes WHERE id = 1"
    )
    relog.once()
    assert assert_equal(source, target) == 2


def test_more_tables_than_one_commit_prepares(source, target, relog):
    source.sql("; ".join(TAGS.replace("tags", f"tags_{number}") for number in range(130)))
    mirror(source, target, relog)
    assert assert_equal(source, target) == 260
