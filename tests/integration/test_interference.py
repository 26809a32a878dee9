"""Things that happen to a source or a target behind relog's back."""

import threading

from harness.compare import assert_equal
from support import NOTES, add_notes


def test_sqlite_file_that_is_removed_is_loaded_again(source, sqlite, relog):
    source.sql(NOTES, add_notes(1, 10))
    relog.configure(source.url, sqlite.url)
    relog.start("run")
    relog.wait()
    for file in relog.directory.glob("copy.db*"):
        file.unlink()
    source.sql(add_notes(11, 20))
    relog.wait()
    assert assert_equal(source, sqlite) == 20


SHELVES = """
    CREATE TABLE shelves (id int PRIMARY KEY);
    CREATE TABLE books (id int PRIMARY KEY, shelf int REFERENCES shelves ON DELETE SET NULL,
                        sequel_of int REFERENCES books, body text);
    ALTER TABLE books ALTER body SET STORAGE EXTERNAL;
    CREATE TABLE dustings (shelf int REFERENCES shelves ON DELETE CASCADE, minutes int);
    CREATE INDEX ON books (shelf); CREATE INDEX ON books (sequel_of); CREATE INDEX ON dustings (shelf);
    ALTER TABLE dustings REPLICA IDENTITY FULL"""

# Every kind of change, each of them also to rows that an earlier round has changed.
ROUND = """
    INSERT INTO shelves VALUES ({new});
    INSERT INTO books VALUES ({new}, {new}, NULL, repeat('n', 3000));
    INSERT INTO dustings VALUES ({new}, 1), ({new}, 1);
    UPDATE books SET id = -id WHERE shelf = {old} + 1;
    UPDATE dustings SET minutes = minutes + 1 WHERE shelf IN ({old} + 1, {old} + 2, {new} - 1);
    DELETE FROM books WHERE shelf IS NULL;
    DELETE FROM shelves WHERE id = {old}"""


def test_parents_that_are_deleted_while_their_children_load_whole(source, postgres, relog):
    count = 2000
    postgres.sql(SHELVES)
    source.sql(
        SHELVES,
        f"INSERT INTO shelves SELECT generate_series(1, {count})",
        "INSERT INTO books SELECT id, id, NULL, repeat('b', 3000) FROM shelves",
        "INSERT INTO dustings SELECT id, 1 FROM shelves, generate_series(1, 3)",
    )
    relog.configure(source.url, postgres.url)
    relog.amend("targets", "target", fire_triggers=True)
    relog.once()
    done = threading.Event()

    def write():
        """Never far ahead of the target, which applies these tables row by row."""
        with source.session() as session, postgres.session() as copy:
            old = 1
            while not done.wait(0.002):
                if old < copy.value("SELECT min(id) FROM shelves") + 200:
                    session.sql(ROUND.format(old=old, new=old + count))
                    old += 1

    writer = threading.Thread(target=write)
    writer.start()
    try:
        relog.start("run")
        for _ in range(3):
            relog.run("refresh", "replica", "books", "dustings")
            relog.wait()
    finally:
        done.set()
        writer.join()
    relog.wait()
    assert_equal(source, postgres)
