"""Mappings that are wrong, are edited, or meet a changed table."""

import pytest

from support import FULL_ORDERS, ORDERS, add_orders, mapped, texts

EUROPE = {"table": "orders", "where": "region = 'EU'"}
HISTORY = {"table": "orders", "as": "history", "mode": "audit"}


def remap(relog, *mappings):
    relog.amend("subscriptions", "replica", mappings=list(mappings))


def refresh(relog):
    relog.run("refresh", "replica", "public.orders")
    relog.once()


def test_a_changed_mapping_asks_for_a_refresh(source, target, relog):
    source.sql(ORDERS, add_orders(1, 4))
    mapped(source, target, relog, EUROPE)
    remap(
        relog, {"table": "orders", "where": "id > 1", "rename": {"note": "remark"}, "add": {"next": "id + 1"}}
    )
    source.sql(add_orders(5, 5))
    assert "relog refresh replica public.orders" in relog.run("check", expect=1).output
    assert "relog refresh replica public.orders" in relog.once(expect=1).stderr
    assert target.column("SELECT id FROM orders ORDER BY 1") == [1, 3]
    refresh(relog)
    assert texts(target, "SELECT remark, next FROM orders ORDER BY id") == [
        f"note {n}|{n + 1}" for n in range(2, 6)
    ]
    relog.run("check")


def test_a_mapping_that_is_put_back_loses_nothing(source, sqlite, relog):
    source.sql(ORDERS, add_orders(1, 1))
    mapped(source, sqlite, relog, EUROPE)
    remap(relog)
    relog.once(expect=1)
    source.sql(add_orders(2, 3))
    relog.once(expect=1)
    remap(relog, EUROPE)
    relog.once()
    assert sqlite.column("SELECT id FROM orders ORDER BY 1") == [1, 3]


def test_masking_a_column_leaves_no_copy_of_it(source, target, relog):
    source.sql(ORDERS, add_orders(1, 1))
    mapped(source, target, relog)
    remap(relog, {"table": "orders", "exclude_columns": ["note"], "add": {"note": "'hidden'"}})
    refresh(relog)
    assert texts(target, "SELECT * FROM orders") == ["1|EU|1.10|hidden"]


def test_entries_are_added_reordered_and_removed_without_a_refresh(source, target, relog):
    source.sql(ORDERS, FULL_ORDERS, add_orders(1, 2))
    mapped(source, target, relog, EUROPE, HISTORY)
    everything = {"table": "orders", "as": "everything"}
    remap(relog, everything, HISTORY, EUROPE)
    source.sql(add_orders(3, 3))
    relog.once()
    remap(relog, HISTORY | {"add": {"next": "id + 1"}}, everything)
    source.sql(add_orders(5, 5))
    relog.once()
    assert [target.count(name) for name in ("orders", "everything")] == [2, 4]
    assert target.column("SELECT next FROM history ORDER BY relog_token") == [None, None, None, 6]


def test_a_new_name_leaves_the_old_table(source, target, relog):
    source.sql(ORDERS, add_orders(1, 2))
    mapped(source, target, relog)
    remap(relog, EUROPE | {"as": "europe"})
    relog.once(expect=1)
    refresh(relog)
    assert (target.count("orders"), target.count("europe")) == (2, 1)


def test_a_mirror_never_takes_over_an_audit(source, target, relog):
    source.sql(ORDERS, FULL_ORDERS, add_orders(1, 2))
    mapped(source, target, relog, HISTORY)
    remap(relog, HISTORY | {"mode": "mirror"})
    relog.run("refresh", "replica")
    assert "audit" in relog.once(expect=1).stderr
    assert target.column("SELECT relog_op FROM history") == ["load", "load"]


def test_a_mapping_may_be_ahead_of_the_log(source, target, relog):
    source.sql(ORDERS, add_orders(1, 2))
    mapped(source, target, relog)
    source.sql(add_orders(3, 3), "ALTER TABLE orders ADD rank int", "UPDATE orders SET rank = id")
    remap(
        relog, {"table": "orders", "where": "rank > 1"}, {"table": "orders", "as": "top", "where": "rank > 2"}
    )
    refresh(relog)
    assert (target.count("orders"), target.count("top")) == (2, 1)


def test_a_renamed_column_does_not_slip_past_its_exclusion(source, target, relog):
    source.sql(ORDERS, add_orders(1, 1))
    mapped(source, target, relog, {"table": "orders", "exclude_columns": ["note"]})
    source.sql(add_orders(2, 2), "ALTER TABLE orders RENAME note TO remark", add_orders(3, 3))
    assert "has no column note" in relog.start("run", "--once").fail().stderr
    remap(relog, {"table": "orders", "exclude_columns": ["remark"]})
    refresh(relog)
    assert texts(target, "SELECT * FROM orders ORDER BY id") == ["1|EU|1.10", "2|US|2.20", "3|EU|3.30"]


def test_a_renamed_table_does_not_slip_past_its_mapping(source, target, relog):
    source.sql(ORDERS, add_orders(1, 1))
    mapped(source, target, relog, EUROPE | {"as": "europe"})
    source.sql(
        "ALTER TABLE orders RENAME TO sales", "INSERT INTO sales (id, region) VALUES (2, 'US'), (3, 'EU')"
    )
    assert "has changed" in relog.once(expect=1).stderr
    remap(relog, EUROPE | {"table": "sales", "as": "europe"})
    relog.once()
    assert target.column("SELECT id FROM europe ORDER BY 1") == [1, 3]
    assert not target.has_table("sales")
    assert not target.has_table("orders")


def test_old_values_that_are_not_logged(source, sqlite, relog):
    source.sql(ORDERS, add_orders(1, 1))
    relog.configure(source.url, sqlite.url)
    remap(relog, HISTORY)
    statement = 'ALTER TABLE "public"."orders" REPLICA IDENTITY FULL'
    assert statement in relog.run("check", expect=1).output
    assert statement in relog.start("run", "--once").fail().stderr
    source.sql(statement)
    relog.run("check")
    relog.once()
    assert sqlite.count("history") == 1


@pytest.mark.parametrize(
    ("mappings", "status", "finding"),
    [
        ([{"table": "orders", "add": {"tax": "total * 0.2"}}], 0, "floating point"),
        ([{"table": "ordres", "exclude_columns": ["note"]}], 0, "applies to none"),
        ([{"table": "orders", "where": "regoin = 'EU'"}], 1, "Did you mean region?"),
        ([EUROPE, {"table": "orders"}], 1, "two mappings of table public.orders"),
        ([{"table": "orders", "mode": "audti"}], 2, "audit"),
    ],
)
def test_check(source, sqlite, mappings, status, finding, relog):
    source.sql(ORDERS)
    relog.configure(source.url, sqlite.url)
    remap(relog, *mappings)
    assert finding in relog.run("check", expect=status).output
    assert finding in (relog.start("run", "--once").fail() if status else relog.once()).stderr


def test_values_that_sqlite_cannot_order_are_refused(source, sqlite, relog):
    source.sql(
        """CREATE TABLE jobs (id int PRIMARY KEY, took interval, price money,
                              twice int GENERATED ALWAYS AS (id * 2) STORED)""",
        "INSERT INTO jobs VALUES (1, '2 hours', 9), (2, '10 hours', 1000)",
    )
    mapped(source, sqlite, relog, {"table": "jobs", "where": "took = 'PT2H' AND CAST(price AS TEXT) > ''"})
    assert sqlite.column("SELECT id FROM jobs") == [1]
    for where, cause in (
        ("took > '3 hours'", "only the text of took"),
        ("price BETWEEN 1 AND 100", "only the text of price"),
        ("price * 2 = 18", "only the text of price"),
        ("twice > 2", "generated column"),
    ):
        assert cause in relog.run("refresh", "replica", "--where", where, expect=2).stderr


def test_check_warns_of_a_key_that_may_not_be_unique(source, sqlite, relog):
    source.sql(ORDERS, FULL_ORDERS)
    relog.configure(source.url, sqlite.url)
    for key, warns in ((["region"], True), (["region", "id"], False)):
        remap(relog, {"table": "orders", "key": key})
        assert ("keeps only one" in relog.run("check").output) == warns
