"""Enriching rows from another table."""

import pytest

from harness.sqlite import SqliteFile
from support import ORDERS, add_orders, mapped, texts

REGIONS = """CREATE TABLE regions (code text, name text, rate int);
             INSERT INTO regions VALUES ('EU', 'Europe', 20), ('US', 'O''Hare', NULL)"""
QUERY = "SELECT id, place, rate FROM orders ORDER BY id"


def enriched(**keys):
    lookup = {"table": "regions", "match": {"code": "region"}, "columns": {"place": "name", "rate": "rate"}}
    return {"table": "orders", "lookup": lookup | keys}


@pytest.fixture(params=["source", "postgres", "sqlite"])
def reference(request, source, target_server, tmp_path):
    """The database that has the regions."""
    if request.param == "source":
        return source
    return (
        target_server.create_database()
        if request.param == "postgres"
        else SqliteFile(tmp_path / "regions.db")
    )


def test_lookup(source, target, reference, relog):
    source.sql(ORDERS, add_orders(1, 2))
    reference.sql(REGIONS, "INSERT INTO regions VALUES ('x'' OR ''1', 'quoted', 1)")
    relog.configure(source.url, target.url, tables=["orders"])
    relog.amend("targets", "reference", url=reference.url)
    mapping = enriched() if reference is source else enriched(**{"from": "reference"})
    relog.amend("subscriptions", "replica", mappings=[mapping])
    relog.run("check")
    relog.once()
    source.sql("INSERT INTO orders (id, region) VALUES (3, 'US'), (4, NULL)")
    source.sql("UPDATE orders SET region = 'x'' OR ''1' WHERE id = 2")
    relog.once()
    assert texts(target, QUERY) == ["1|Europe|20", "2|quoted|1", "3|O'Hare|None", "4|None|None"]

    source.sql("INSERT INTO orders (id, region) VALUES (5, 'JP')")
    assert "has no row (code=JP)" in relog.once(expect=1).stderr
    reference.sql("INSERT INTO regions VALUES ('JP', 'Japan', 10), ('JP', 'Nippon', 10)")
    assert "more than one row (code=JP)" in relog.once(expect=1).stderr
    reference.sql("DELETE FROM regions WHERE name = 'Nippon'")
    relog.once()
    assert texts(target, QUERY)[-1] == "5|Japan|10"


def test_rows_are_cached_and_misses_are_not(source, sqlite, relog):
    source.sql(ORDERS, REGIONS, "ALTER TABLE regions ADD PRIMARY KEY (code)")
    mapped(source, sqlite, relog, enriched(on_missing="set_null", cache={"max_age": "1h"}), tables=["orders"])
    relog.start("run")
    source.sql("INSERT INTO orders (id, region) VALUES (1, 'EU'), (2, 'JP')")
    relog.wait()
    source.sql("UPDATE regions SET rate = 21", "INSERT INTO regions VALUES ('JP', 'Japan', 10)")
    source.sql("INSERT INTO orders (id, region) VALUES (3, 'EU'), (4, 'JP')")
    relog.wait()
    assert texts(sqlite, QUERY) == ["1|Europe|20", "2|None|None", "3|Europe|20", "4|Japan|10"]


def test_sqlite_columns_without_a_type(source, sqlite, tmp_path, relog):
    source.sql(ORDERS, add_orders(1, 2))
    names = SqliteFile(tmp_path / "names.db")
    names.sql("CREATE TABLE names (n, word); INSERT INTO names VALUES (1, 'one'), ('2', 2)")
    lookup = {"from": "names", "table": "names", "match": {"n": "id"}, "columns": ["word"]}
    relog.configure(source.url, sqlite.url)
    relog.amend("targets", "names", url=names.url)
    relog.amend("subscriptions", "replica", mappings=[{"table": "orders", "lookup": lookup}])
    relog.once()
    assert sqlite.column("SELECT word FROM orders ORDER BY id") == ["one", "2"]


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"from": "sorce"}, 'Did you mean "source"?'),
        ({"table": "regoins"}, "there is no table regoins"),
        ({"columns": ["nmae"]}, "Did you mean name?"),
    ],
)
def test_mistakes(source, sqlite, keys, complaint, relog):
    source.sql(ORDERS, REGIONS)
    relog.configure(source.url, sqlite.url, tables=["orders"])
    relog.amend("subscriptions", "replica", mappings=[enriched(**keys)])
    assert complaint in relog.start("check").fail().output
    assert complaint in relog.start("run", "--once").fail().output


def test_lookup_in_a_table_that_the_subscription_fills(source, target, relog):
    source.sql(ORDERS, REGIONS, "ALTER TABLE regions ADD PRIMARY KEY (code)")
    mapped(source, target, relog, tables=["regions"])
    relog.amend("subscriptions", "replica", tables=["*"], mappings=[enriched(**{"from": "target"})])
    relog.once()
    # Within one batch the lookup meets that batch's lock, or misses its row.
    source.sql("TRUNCATE regions", "INSERT INTO regions VALUES ('AU', 'Union', 1)")
    source.sql("INSERT INTO orders (id, region) VALUES (1, 'AU')")
    relog.once()
    assert texts(target, QUERY) == ["1|Union|1"]
