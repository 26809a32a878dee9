"""What each key of a mapping does to loaded and to streamed rows."""

import hashlib
import hmac

import pytest

from harness.compare import assert_equal
from support import FULL_ORDERS, ORDERS, add_orders, mapped, texts


def test_names_columns_and_key(source, target, relog):
    source.sql(ORDERS, add_orders(1, 2))
    shaped = {
        "table": "public.orders",
        "as": "sales",
        "exclude_columns": ["note"],
        "rename": {"total": "amount"},
        "constants": {"division": "01"},
        "add": {"tripled": "total * 3", "place": "lower(region) || '/' || @table"},
        "key": ["division", "id"],
    }
    mapped(source, target, relog, shaped)
    source.sql(add_orders(3, 4), "UPDATE orders SET id = 9 WHERE id = 2", "DELETE FROM orders WHERE id = 4")
    relog.once()
    assert texts(target, "SELECT * FROM sales ORDER BY id") == [
        "1|EU|1.10|01|3.3|eu/public.orders",
        "3|EU|3.30|01|9.9|eu/public.orders",
        "9|US|2.20|01|6.6|us/public.orders",
    ]
    assert target.value("SELECT count(amount) FROM sales") == 3
    assert not target.has_table("orders")


def test_pattern_names_the_tables_that_no_entry_does(source, target, relog):
    source.sql(ORDERS, add_orders(1, 2), "CREATE TABLE tags (id int PRIMARY KEY)")
    mapped(source, target, relog, {"table": "*", "as": "copy_*"}, {"table": "tags", "as": "labels"})
    source.sql("CREATE TABLE later (id int PRIMARY KEY)", "INSERT INTO later VALUES (1)")
    relog.once()
    assert (target.count("copy_orders"), target.count("copy_later")) == (2, 1)
    assert target.has_table("labels")
    assert not target.has_table("copy_tags")


def test_schema_by_pattern(source, postgres, relog):
    source.sql(ORDERS, add_orders(1, 2))
    mapped(source, postgres, relog, {"table": "public.*", "as": "sales.*"})
    assert postgres.count("sales.orders") == 2


def test_loaded_and_streamed_rows_agree(source, target, relog):
    add = (
        "INSERT INTO kinds VALUES ({}, 19.90, '2026-01-05 23:30+02', true, '\\x00ff', 'ann', '{{\"n\": 1}}')"
    )
    source.sql(
        "CREATE TABLE kinds (id int PRIMARY KEY, d numeric, at timestamptz, b bool, raw bytea,"
        " t text, j jsonb)",
        add.format(1),
    )
    computed = {
        "cents": {"value": "round(d * 100)", "type": "integer"},
        "day": "date(at)",
        "bit": "NOT b",
        "digits": "hex(raw)",
        "n": "j ->> 'n'",
        "t": "keyed_hash(t)",
    }
    secret = "a secret of some length"
    columns = ["d", "at", "b", "raw", "t", "j"]
    mapped(
        source,
        target,
        relog,
        {"table": "kinds", "exclude_columns": columns, "add": computed},
        hash_secret=secret,
    )
    source.sql(add.format(2))
    relog.once()
    digest = hmac.new(secret.encode(), b"ann", hashlib.sha256).hexdigest()
    assert texts(target, "SELECT * FROM kinds ORDER BY id") == [
        f"{n}|1990|2026-01-05|0|00FF|1|{digest}" for n in (1, 2)
    ]


def test_variables_describe_the_change(source, sqlite, relog):
    source.sql(ORDERS, FULL_ORDERS, add_orders(1, 2))
    added = {"op": "@op", "txid": "@txid", "token": "@token", "site": "@site", "was": "old.total"}
    relog.configure(source.url, sqlite.url, site="shop")
    relog.amend("subscriptions", "replica", mappings=[{"table": "orders", "add": added}])
    relog.once()
    source.sql("UPDATE orders SET total = 5 WHERE id = 2")
    relog.once()
    (change,) = relog.row_changes()
    assert sqlite.rows("SELECT op, txid, site, was FROM orders ORDER BY id") == [
        ("load", None, "shop", None),
        ("update", change["txid"], "shop", "2.20"),
    ]
    assert sqlite.value("SELECT token FROM orders WHERE id = 2") == change["token"]


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_random_changes_through_filters(source, target, identity, rng, relog):
    """One table feeds three, by filters that updates keep moving rows across, during a refresh too."""
    source.sql(ORDERS, f"ALTER TABLE orders REPLICA IDENTITY {identity}", add_orders(1, 40))
    filters = {"europe": "region = 'EU'", "large": "total > 9.5", "low": "id <= 30"}
    mapped(
        source,
        target,
        relog,
        *({"table": "orders", "as": name, "where": where} for name, where in filters.items()),
    )
    relog.start("run")
    for turn in range(600):
        one, other = rng.randint(1, 60), rng.randint(1, 60)
        source.sql(
            rng.choice(
                [
                    add_orders(one, one + 2) + " ON CONFLICT DO NOTHING",
                    f"UPDATE orders SET region = (ARRAY['EU', 'US', NULL])[{other % 3 + 1}] WHERE id = {one}",
                    f"UPDATE orders SET total = {other} / 3.0 WHERE id % 10 = {one % 10}",
                    f"UPDATE orders SET id = {other} WHERE id = {one}"
                    f" AND {other} NOT IN (SELECT id FROM orders)",
                    f"DELETE FROM orders WHERE id = {one}",
                ]
            )
        )
        if turn % 200 == 100:
            relog.run("refresh", "replica")
    relog.wait()
    for name, where in filters.items():
        expected = texts(source, f"SELECT * FROM orders WHERE {where} ORDER BY id")
        assert expected
        assert texts(target, f"SELECT * FROM {name} ORDER BY id") == expected


def test_mappings_of_one_table_commit_together(source, postgres, relog):
    source.sql(ORDERS)
    postgres.sql(ORDERS.replace("orders", "second"), "ALTER TABLE second ADD CHECK (id <> 2)")
    mapped(source, postgres, relog, {"table": "orders", "as": "first"}, {"table": "orders", "as": "second"})
    source.sql(add_orders(1, 1), add_orders(2, 2))
    relog.once(expect=1)
    assert postgres.column("SELECT id FROM first") == postgres.column("SELECT id FROM second") == [1]


def test_a_row_moves_in_with_its_large_value(source, target, relog):
    source.sql(ORDERS, FULL_ORDERS, "ALTER TABLE orders ALTER note SET STORAGE EXTERNAL")
    source.sql("INSERT INTO orders VALUES (1, 'US', 1, repeat('x', 9000))")
    mapped(source, target, relog, {"table": "orders", "where": "region = 'EU'"})
    source.sql("UPDATE orders SET region = 'EU'")
    relog.once()
    assert assert_equal(source, target) == 1


def test_a_large_value_that_was_not_logged_stops_until_a_refresh(source, target, relog):
    source.sql(ORDERS, "ALTER TABLE orders ALTER note SET STORAGE EXTERNAL")
    source.sql("INSERT INTO orders VALUES (1, 'US', 1, repeat('x', 9000))")
    mapped(source, target, relog, {"table": "orders", "where": "region = 'EU'"})
    source.sql("UPDATE orders SET region = 'EU'")
    assert "REPLICA IDENTITY FULL" in relog.once(expect=1).stderr
    assert target.count("orders") == 0
    relog.run("refresh", "replica", "orders")
    relog.once()
    assert assert_equal(source, target) == 1


def test_keyless_table_is_filtered(source, target, relog):
    source.sql("CREATE TABLE readings (celsius int, note text)", "ALTER TABLE readings REPLICA IDENTITY FULL")
    source.sql("INSERT INTO readings VALUES (1), (1), (-1), (-2)")
    warm = {
        "table": "readings",
        "where": "celsius > 0",
        "exclude_columns": ["note"],
        "add": {"k": "celsius + 273"},
    }
    mapped(source, target, relog, warm)
    source.sql(
        "UPDATE readings SET celsius = 5 WHERE celsius = -2", "DELETE FROM readings WHERE ctid = '(0,1)'"
    )
    relog.once()
    assert target.rows("SELECT * FROM readings ORDER BY 1") == [(1, 274), (5, 278)]


def test_constants_merge_tables(source, target, relog):
    source.sql(
        ORDERS, add_orders(1, 2), "CREATE TABLE web (LIKE orders INCLUDING ALL); INSERT INTO web TABLE orders"
    )
    merged = [
        {"table": name, "as": "sales", "constants": {"channel": name}, "key": ["channel", "id"]}
        for name in ("orders", "web")
    ]
    mapped(source, target, relog, *merged)
    query = "SELECT channel, id FROM sales ORDER BY 1, 2"
    source.sql("DELETE FROM web WHERE id = 1", add_orders(3, 3))
    target.sql("INSERT INTO sales (channel, id) VALUES ('orders', 8), ('phone', 8), ('web', 8)")
    relog.run("refresh", "replica", "orders")
    relog.once()
    assert texts(target, query) == ["orders|1", "orders|2", "orders|3", "phone|8", "web|2", "web|8"]
    source.sql("TRUNCATE orders")
    relog.once()
    assert texts(target, query) == ["phone|8", "web|2", "web|8"]


def test_owns_spares_other_rows(source, target, relog):
    source.sql(ORDERS, add_orders(1, 2))
    target.sql("CREATE TABLE orders (id int PRIMARY KEY, region text, total text, note text)")
    target.sql("INSERT INTO orders (id) VALUES (1000)")
    mapped(source, target, relog, {"table": "orders", "owns": "id < 1000"})
    target.sql("INSERT INTO orders (id) VALUES (999), (1001)")
    relog.run("refresh", "replica")
    relog.once()
    assert target.column("SELECT id FROM orders ORDER BY 1") == [1, 2, 1000, 1001]
    source.sql("TRUNCATE orders", add_orders(3, 3))
    relog.once()
    assert target.column("SELECT id FROM orders ORDER BY 1") == [3, 1000, 1001]


def test_upsert_gets_past_missing_and_present_rows(source, target, relog):
    source.sql(ORDERS, add_orders(1, 3))
    mapped(source, target, relog, mode="upsert")
    target.sql("DELETE FROM orders WHERE id < 3", "INSERT INTO orders (id) VALUES (4)")
    source.sql(
        "UPDATE orders SET total = 7 WHERE id = 1", "DELETE FROM orders WHERE id = 2", add_orders(4, 4)
    )
    relog.once()
    assert assert_equal(source, target) == 3


def test_soft_delete(source, target, relog):
    source.sql(ORDERS, add_orders(1, 3))
    mapped(source, target, relog, {"table": "orders", "mode": "soft_delete"})
    live, stamp = (
        "SELECT id FROM orders WHERE deleted_at IS NULL ORDER BY 1",
        "SELECT deleted_at FROM orders WHERE id = 1",
    )
    source.sql("DELETE FROM orders WHERE id < 3", add_orders(2, 2))
    relog.once()
    assert target.column(live) == [2, 3]
    assert texts(target, "SELECT total FROM orders WHERE id = 1") == ["1.10"]
    first_stamp = target.value(stamp)

    target.sql("INSERT INTO orders (id) VALUES (9)")
    relog.run("refresh", "replica")
    relog.once()
    assert target.column(live) == [2, 3]
    source.sql("TRUNCATE orders")
    relog.once()
    assert (target.column(live), target.count("orders"), target.value(stamp)) == ([], 4, first_stamp)


def test_audit(source, target, relog):
    source.sql(ORDERS, FULL_ORDERS, add_orders(1, 1))
    mapped(source, target, relog, {"table": "orders"}, {"table": "orders", "as": "history", "mode": "audit"})
    source.sql(
        f"{add_orders(2, 2)}; UPDATE orders SET total = 5 WHERE id = 2; DELETE FROM orders WHERE id = 2"
    )
    source.sql("TRUNCATE orders", add_orders(3, 3))
    relog.once()
    relog.run("refresh", "replica")
    relog.once()
    columns = "relog_op, id, id_before, total, total_before, CAST(total_changed AS int)"
    columns += ", CAST(region_changed AS int)"
    assert texts(target, f"SELECT {columns} FROM history ORDER BY relog_token") == [
        "load|1|None|1.10|None|1|1",
        "insert|2|None|2.20|None|1|1",
        "update|2|2|5.00|2.20|1|0",
        "delete|None|2|None|5.00|1|1",
        "truncate|None|None|None|None|0|0",
        "insert|3|None|3.30|None|1|1",
        "load|3|None|3.30|None|1|1",
    ]
    logged = [(change["token"], change["txid"]) for change in relog.row_changes()]
    recorded = (
        "SELECT relog_token, relog_txid FROM history WHERE relog_op NOT IN ('load', 'truncate') ORDER BY 1"
    )
    assert target.rows(recorded) == logged
    assert assert_equal(source, target) == 1


def test_audit_follows_a_new_column_without_loading_again(source, target, relog):
    source.sql(ORDERS, FULL_ORDERS, add_orders(1, 1))
    mapped(source, target, relog, mode="audit")
    source.sql("ALTER TABLE orders ADD rank int DEFAULT 4", "UPDATE orders SET rank = 5")
    relog.once()
    assert target.rows("SELECT rank_before, rank FROM orders ORDER BY relog_token") == [(None, None), (4, 5)]


def test_operations_keep_an_archive(source, target, relog):
    source.sql(ORDERS, add_orders(1, 2))
    mapped(source, target, relog, {"table": "orders", "operations": ["insert", "update"]})
    source.sql("DELETE FROM orders WHERE id = 1", "TRUNCATE orders", add_orders(2, 3))
    source.sql("UPDATE orders SET region = 'XX'")
    relog.once()
    relog.run("refresh", "replica")
    relog.once()
    assert texts(target, "SELECT id, region FROM orders ORDER BY 1") == ["1|EU", "2|XX", "3|XX"]


def test_bad_computed_values(source, target, relog):
    source.sql(ORDERS, "INSERT INTO orders (id, note) VALUES (1, '12')")
    mapped(source, target, relog, {"table": "orders", "add": {"n": {"value": "note", "type": "integer"}}})
    source.sql("INSERT INTO orders (id, note) VALUES (2, 'many')")
    assert "(id=2), target column n" in relog.once(expect=1).stderr
    relog.amend("subscriptions", "replica", on_bad_value="set_null")
    relog.once()
    assert target.column("SELECT n FROM orders ORDER BY id") == [12, None]
    assert relog.subscription_status()["bad_values"] == 1


def test_audit_has_each_change_once_despite_kills(source, target, rng, relog):
    source.sql(ORDERS, FULL_ORDERS)
    mapped(source, target, relog, mode="audit")
    for turn in range(5):
        process = relog.start("run")
        for n in range(turn * 40, turn * 40 + 40):
            source.sql(add_orders(n * 50, n * 50 + 49), f"DELETE FROM orders WHERE id = {n * 50}")
        reached = turn * 2040 + rng.randint(1, 2040)
        process.until(lambda reached=reached: target.count("orders") >= reached, "some rows")
        process.kill()
    relog.once()
    assert target.rows("SELECT count(*), count(DISTINCT relog_token) FROM orders") == [(10200, 10200)]


def test_soft_delete_with_a_filter_and_owns(source, target, relog):
    source.sql(ORDERS, FULL_ORDERS, add_orders(1, 5))
    keys = {"where": "region = 'EU'", "owns": "id < 1000", "mode": "soft_delete", "deleted_column": "gone"}
    mapped(source, target, relog, {"table": "orders", **keys})
    live = "SELECT id FROM orders WHERE gone IS NULL ORDER BY 1"
    target.sql("INSERT INTO orders (id) VALUES (999), (1000)")
    source.sql("UPDATE orders SET region = 'US' WHERE id < 4", "UPDATE orders SET region = 'EU' WHERE id = 3")
    relog.once()
    assert target.column(live) == [3, 5, 999, 1000]
    relog.run("refresh", "replica")
    relog.once()
    assert (target.column(live), target.count("orders")) == ([3, 5, 1000], 5)


def test_a_key_of_the_mappings_own(source, target, relog):
    source.sql(ORDERS, FULL_ORDERS, add_orders(1, 3))
    keys = {"exclude_columns": ["id", "note"], "add": {"code": "upper(note)"}, "key": ["code"]}
    mapped(source, target, relog, {"table": "orders", **keys})
    source.sql("UPDATE orders SET note = 'new' WHERE id = 1", "UPDATE orders SET id = 7 WHERE id = 2")
    source.sql("DELETE FROM orders WHERE id = 3")
    relog.once()
    assert texts(target, "SELECT code, total FROM orders ORDER BY 1") == ["NEW|1.10", "NOTE 2|2.20"]


def test_generated_columns(source, postgres, relog):
    source.sql(
        "CREATE TABLE boxes (id int PRIMARY KEY, side int, area int GENERATED ALWAYS AS (side * side) STORED)"
    )
    source.sql("INSERT INTO boxes VALUES (1, 3)")
    renamed = {"table": "boxes", "as": "renamed", "rename": {"side": "edge"}}
    mapped(source, postgres, relog, {"table": "boxes", "where": "id > 0"}, renamed)
    assert postgres.rows("TABLE boxes") == [(1, 3, 9)]
    assert postgres.rows("TABLE renamed") == [(1, 3)]
    assert "generated column area is left out" in relog.run("check").output
