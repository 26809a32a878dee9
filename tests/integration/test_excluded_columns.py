"""A source's `exclude_columns` keeps hold of a column through renames."""

import json

import pytest

from support import mirror

CARDS = "CREATE TABLE cards (id int PRIMARY KEY, owner text, pin text, city text)"
ALTER = "ALTER TABLE cards"
TOUCH = "UPDATE cards SET id = id + 1"


@pytest.fixture
def cards(source, sqlite, relog):
    source.sql(CARDS, "INSERT INTO cards VALUES (1, 'Kit', 'secret', 'Oslo')")
    mirror(source, sqlite, relog, exclude_columns=["public.cards.pin"])


def assert_no_leak(sqlite, relog):
    assert "secret" not in json.dumps(relog.read())
    assert b"secret" not in b"".join(file.read_bytes() for file in sqlite.path.parent.glob("copy.db*"))


@pytest.mark.usefixtures("cards")
@pytest.mark.parametrize(
    ("changes", "row"),
    [
        (["RENAME pin TO code"], {"owner": "Kit", "city": "Oslo"}),
        (["RENAME pin TO code", "ALTER code TYPE varchar(9)", "RENAME code TO word"], {"city": "Oslo"}),
        (["DROP owner", "RENAME pin TO owner", "ADD age int DEFAULT 7"], {"city": "Oslo", "age": 7}),
        (["DROP city", "RENAME pin TO city", "DROP city", "ADD city text DEFAULT 'Rome'"], {"city": "Rome"}),
        (["DROP pin, DROP city, ADD age int DEFAULT 7"], {"owner": "Kit", "age": 7}),
    ],
    ids=["renamed", "passing_name", "name_of_a_dropped_one", "name_of_a_later_one", "dropped"],
)
def test_in_a_backlog(changes, row, source, sqlite, relog):
    for change in changes:
        source.sql(f"{ALTER} {change}", TOUCH)
    relog.once()
    assert sqlite.rows(f"SELECT id, {', '.join(row)} FROM cards") == [(1 + len(changes), *row.values())]
    relog.run("refresh", "replica")
    relog.once()
    assert_no_leak(sqlite, relog)


@pytest.mark.usefixtures("cards")
def test_until_the_pattern_is_removed(source, sqlite, relog):
    source.sql(f"{ALTER} RENAME pin TO code", f"{ALTER} RENAME TO passes")
    relog.once()
    relog.amend("sources", "source", exclude_columns=["public.cards.pin", "city"])
    source.sql("UPDATE passes SET id = 2")
    relog.once()
    assert_no_leak(sqlite, relog)

    relog.amend("sources", "source", exclude_columns=["city"])
    relog.once()
    assert sqlite.rows("SELECT id, code FROM passes") == [(2, "secret")]


@pytest.mark.usefixtures("cards")
def test_while_it_is_the_key(source, sqlite, relog):
    rekey = f"{ALTER} DROP CONSTRAINT cards_pkey, ADD PRIMARY KEY"
    source.sql(f"{ALTER} RENAME pin TO code", f"{rekey} (code)", TOUCH)
    assert "names code, which is in the key" in relog.once(expect=1).stderr
    source.sql(f"{rekey} (id)", TOUCH)
    relog.once()
    assert sqlite.column("SELECT id FROM cards") == [3]
    assert_no_leak(sqlite, relog)
