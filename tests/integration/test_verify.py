"""`relog verify`: finds what differs, and only that."""

import json

import pytest

import extremes
from harness import pgbench
from harness.compare import assert_equal, checksums
from support import EXTERNAL_BODY, NOTES, add_notes, mapped, mirror
from workloads import churning_notes


def verify(relog, *arguments, expect=0):
    """The verdicts by target table."""
    lines = relog.run("verify", "replica", "--json", *arguments, expect=expect).stdout.splitlines()
    return {(verdict["target_table"] or verdict["table"]): verdict for verdict in map(json.loads, lines)}


def counts(verdict):
    return verdict["wrong"], verdict["missing"], verdict["extra"]


def plant(target, table="notes", wrong=2, missing=3, extra=0):
    target.sql(
        f"UPDATE {table} SET body = 'tampered' WHERE id = {wrong}",
        f"DELETE FROM {table} WHERE id = {missing}",
        f"INSERT INTO {table} (id, views, body) VALUES ({extra}, 0, 'stray')",
    )


def map_notes(source, target, relog, *mappings):
    mapped(source, target, relog, *({"table": "public.notes"} | each for each in mappings))


def test_three_rows_among_a_million(source, postgres, relog):
    source.sql(NOTES, add_notes(1, 1_000_000))
    mirror(source, postgres, relog)
    plant(postgres, wrong=123_456, missing=777_777, extra=2_000_000)

    assert relog.run("verify", "replica", "--repair", expect=1).stdout.splitlines() == [
        "public.notes: different: 1000000 rows in the source, 1000000 in the target;"
        " 1 wrong, 1 missing, 1 extra",
        "  wrong   (id=123456): body",
        "  missing (id=777777)",
        "  extra   (id=2000000)",
    ]
    assert "read 2 rows of public.notes" in relog.once().stderr
    assert checksums(source) == checksums(postgres)


def test_tables_that_have_not_reached_the_target(source, target, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, target, relog)
    relog.run("pause", "replica")
    source.sql("CREATE TABLE tags (id int PRIMARY KEY)")
    relog.once("--only", "source")

    verdicts = verify(relog, expect=1)
    assert verdicts["public.tags"]["reason"] == "it is not in the target yet"


def test_finds_and_repairs(source, target, relog):
    source.sql(NOTES, add_notes(1, 20), "CREATE TABLE tags (id int PRIMARY KEY)")
    mirror(source, target, relog)
    assert {verdict["verdict"] for verdict in verify(relog).values()} == {"equal"}

    plant(target)
    target.sql("UPDATE notes SET views = NULL WHERE id = 2")
    assert list(verify(relog, "tags")) == ["public.tags"]
    assert verify(relog, expect=1)["public.notes"]["rows"] == [
        {"kind": "extra", "key": {"id": "0"}, "columns": []},
        {"kind": "wrong", "key": {"id": "2"}, "columns": ["views", "body"]},
        {"kind": "missing", "key": {"id": "3"}, "columns": []},
    ]
    relog.once()
    assert counts(verify(relog, "--repair", expect=1)["public.notes"]) == (1, 1, 1)
    relog.once()
    assert assert_equal(source, target) == 20
    verify(relog)


def test_repair_keeps_an_extra_row_that_the_source_has_gained(source, target, relog):
    source.sql(NOTES, add_notes(1, 5))
    mirror(source, target, relog)
    plant(target, extra=6)
    verify(relog, "--repair", expect=1)
    source.sql(add_notes(6, 6))
    relog.once()
    assert assert_equal(source, target) == 6


def test_more_differences_than_a_request_lists(source, sqlite, relog):
    source.sql(NOTES, add_notes(1, 12_000))
    mirror(source, sqlite, relog)
    sqlite.sql("UPDATE notes SET views = 1")
    verdict = verify(relog, "--repair", expect=1)["public.notes"]
    assert counts(verdict) == (12_000, 0, 0)
    assert [int(row["key"]["id"]) for row in verdict["rows"]] == list(range(1, 11))
    relog.once()
    assert assert_equal(source, sqlite) == 12_000


def test_extreme_values_raise_no_alarm(source, target, relog):
    extremes.create(source)
    rows = extremes.fill(source)
    mirror(source, target, relog)
    assert verify(relog)["public.extremes"]["target_rows"] == rows


def test_decimals_of_another_scale_are_equal(source, postgres, relog):
    source.sql("CREATE TABLE prices (id numeric PRIMARY KEY, price numeric)")
    source.sql("INSERT INTO prices VALUES (10, 1.5), (0.5, 100), (0, 0)")
    postgres.sql("CREATE TABLE prices (id numeric(9, 2) PRIMARY KEY, price numeric(9, 2))")
    mirror(source, postgres, relog)
    verify(relog)
    postgres.sql("UPDATE prices SET price = 10 WHERE id = 0.5", "INSERT INTO prices VALUES (100, 1)")
    assert counts(verify(relog, "--repair", expect=1)["public.prices"]) == (1, 0, 1)
    relog.once()
    verify(relog)


def test_keyless_rows_are_counted(source, target, relog):
    source.sql("CREATE TABLE readings (celsius int, place text)")
    source.sql("INSERT INTO readings SELECT n / 3, repeat('é', 30) FROM generate_series(0, 8) n")
    mirror(source, target, relog, keyless="full")
    target.sql(
        "DELETE FROM readings WHERE celsius = 1", "INSERT INTO readings SELECT * FROM readings LIMIT 1"
    )
    assert counts(verify(relog, "--repair", expect=1)["public.readings"]) == (0, 3, 1)
    relog.once()
    assert assert_equal(source, target) == 9


def test_undelivered_changes_are_in_flight(source, target, relog):
    source.sql(NOTES, add_notes(1, 10))
    mirror(source, target, relog)
    source.sql("UPDATE notes SET id = 50 WHERE id = 5", "DELETE FROM notes WHERE id = 6", add_notes(11, 11))
    assert verify(relog)["public.notes"]["in_flight"] == 4

    plant(target)
    verdict = verify(relog, expect=1)["public.notes"]
    assert (counts(verdict), verdict["in_flight"]) == ((1, 1, 1), 4)


def test_no_false_alarm_under_pgbench(source, postgres, relog):
    pgbench.initialize(source)
    mirror(source, postgres, relog, keyless="full")
    process = relog.start("run")
    with pgbench.running(source, rate=300, seed=1):
        process.until(lambda: postgres.count("pgbench_history") > 0, "the first transaction")
        for _ in range(2):
            assert len(verify(relog)) == 4
        postgres.sql("INSERT INTO pgbench_accounts VALUES (0, 1, 0)")
        verdicts = verify(relog, expect=1)
    assert {name: counts(each) for name, each in verdicts.items() if any(counts(each))} == {
        "public.pgbench_accounts": (0, 0, 1)
    }


def test_no_false_alarm_while_keys_move(source, target, relog):
    source.sql(NOTES, EXTERNAL_BODY, add_notes(1, 300, "repeat('x', 3000)"))
    source.sql("ALTER TABLE notes REPLICA IDENTITY FULL")
    map_notes(
        source, target, relog, {}, {"as": "seen", "where": "views % 2 = 1", "add": {"at": "@commit_time"}}
    )
    process = relog.start("run")
    with churning_notes(source, seed=1, keys=400):
        process.until(lambda: target.count("seen") > 0, "the first changes")
        for _ in range(3):
            assert len(verify(relog)) == 2
    assert [verdict["in_flight"] for verdict in verify(relog).values()] == [0, 0]


def test_repair_gets_a_failed_subscription_going(source, target, relog):
    source.sql(NOTES, add_notes(1, 5))
    mirror(source, target, relog)
    target.sql("DELETE FROM notes WHERE id = 3")
    source.sql("UPDATE notes SET views = 1")
    relog.once(expect=1)
    assert "is failed" in relog.run("verify", "replica", "--repair", expect=1).stderr
    relog.once()
    assert assert_equal(source, target) == 5


@pytest.mark.parametrize("key", [["id"], ["code"]], ids=["own key", "computed key"])
def test_through_a_mapping(key, source, target, relog):
    source.sql(NOTES, add_notes(1, 20))
    mapping = {
        "as": "early",
        "where": "id <= 10",
        "add": {"code": "'n' || id", "at": "@commit_time"},
        "key": key,
    }
    map_notes(source, target, relog, mapping)
    assert verify(relog)["early"]["source_rows"] == 10

    target.sql("UPDATE early SET body = 'tampered' WHERE id = 2", "DELETE FROM early WHERE id = 3")
    target.sql("INSERT INTO early (id, code) VALUES (15, 'n15')", "UPDATE early SET at = NULL WHERE id = 4")
    assert counts(verify(relog, "--repair", expect=1)["early"]) == (1, 1, 1)
    relog.once()
    assert target.rows("SELECT id, body FROM early ORDER BY id") == [(n, f"note {n}") for n in range(1, 11)]
    assert target.column("SELECT id FROM early WHERE at IS NULL") == [4]


def test_modes_and_rows_of_others(source, target, relog):
    source.sql(NOTES, add_notes(1, 5), "ALTER TABLE notes REPLICA IDENTITY FULL")
    map_notes(
        source,
        target,
        relog,
        {"as": "kept", "mode": "soft_delete"},
        {"as": "history", "mode": "audit"},
        {"as": "merged", "constants": {"site": "a"}, "key": ["site", "id"]},
        {"as": "low", "owns": "id < 100"},
    )
    source.sql("DELETE FROM notes WHERE id = 1")
    relog.once()
    target.sql("INSERT INTO merged (site, id) VALUES ('b', 1)", "INSERT INTO low (id) VALUES (100)")
    assert {name: verdict["verdict"] for name, verdict in verify(relog).items()} == {
        "kept": "equal",
        "history": "skipped",
        "merged": "equal",
        "low": "equal",
    }


def test_says_what_it_cannot_compare(source, sqlite, relog):
    source.sql(NOTES, add_notes(1, 5))
    relog.configure(source.url, sqlite.url)
    assert "has not run yet" in relog.run("verify", "replica", expect=1).stderr
    relog.once()
    assert "no table nots" in relog.run("verify", "replica", "nots", expect=2).stderr

    source.sql("TRUNCATE notes")
    assert "truncated" in verify(relog, expect=1)["public.notes"]["reason"]
    source.sql("ALTER TABLE notes ADD stars int")
    assert "altered" in verify(relog, expect=1)["public.notes"]["reason"]
    relog.once()
    verify(relog)


def test_a_failed_subscription_is_not_called_equal(source, sqlite, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, sqlite, relog)
    sqlite.sql("DELETE FROM notes")
    source.sql("UPDATE notes SET views = 1")
    relog.once(expect=1)
    assert verify(relog, expect=1)["public.notes"]["verdict"] == "unknown"


def test_repair_of_a_key_that_the_source_cannot_hold(source, sqlite, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, sqlite, relog)
    sqlite.sql("INSERT INTO notes VALUES (9999999999, 0, 'extra')")
    assert counts(verify(relog, "--repair", expect=1)["public.notes"]) == (0, 0, 1)
    relog.once()
    assert assert_equal(source, sqlite) == 3
