"""The PostgreSQL source: which tables it captures, and what it makes in the database to do so."""

import re

import pytest

from harness.compare import assert_equal
from support import NOTES, add_notes, mirror

TAGS = "CREATE TABLE tags (id int PRIMARY KEY); INSERT INTO tags VALUES (1), (2)"
VISITS = """CREATE TABLE visits (id int PRIMARY KEY, page text) PARTITION BY RANGE (id);
            CREATE TABLE visits_low PARTITION OF visits FOR VALUES FROM (0) TO (10);
            CREATE TABLE visits_high (page text, id int NOT NULL);
            ALTER TABLE visits ATTACH PARTITION visits_high FOR VALUES FROM (10) TO (20);
            INSERT INTO visits VALUES (1, 'a'), (2, 'b'), (11, 'c')"""


def test_slot_and_publication_are_named_after_the_source(source, sqlite, relog):
    source.sql(NOTES)
    mirror(source, sqlite, relog)
    (slot,) = source.slots()
    assert re.fullmatch("relog_source_[0-9a-f]{8}", slot)
    assert {slot} <= set(source.publications()) <= {slot, f"{slot}_inserts"}


@pytest.mark.every_version
def test_partitions_arrive_as_their_root(source, target, relog):
    source.sql(VISITS)
    mirror(source, target, relog, chunk_rows=2)
    source.sql("INSERT INTO visits_high VALUES ('d', 12)", "UPDATE visits SET id = 13 WHERE id = 1")
    source.sql("UPDATE visits SET page = 'e' WHERE id = 11", "DELETE FROM visits_low WHERE id = 2")
    source.sql("CREATE TABLE visits_new PARTITION OF visits FOR VALUES FROM (20) TO (30)")
    source.sql("INSERT INTO visits VALUES (21, 'f')")
    relog.once()
    assert assert_equal(source, target) == 4
    assert {change["table"] for change in relog.row_changes()} == {"public.visits"}
    assert not target.has_table("visits_low")


def test_partition_without_an_identity_is_refused(source, sqlite, relog):
    source.sql(VISITS, "ALTER TABLE visits_high REPLICA IDENTITY NOTHING")
    relog.configure(source.url, sqlite.url)
    assert "visits" in relog.once(expect=1).stderr
    source.sql("UPDATE visits SET page = 'still allowed'")


def test_inherited_rows_arrive_once(source, target, relog):
    source.sql(NOTES, "CREATE TABLE drafts (PRIMARY KEY (id)) INHERITS (notes)", add_notes(1, 2))
    source.sql("INSERT INTO drafts VALUES (3, 0, 'draft')")
    mirror(source, target, relog)
    source.sql("UPDATE notes SET views = 1")
    relog.once()
    assert assert_equal(source, target) == 3


@pytest.mark.every_version
def test_truncate(source, target, relog):
    source.sql(NOTES, add_notes(1, 10), TAGS, VISITS)
    mirror(source, target, relog)
    source.sql(f"{add_notes(11, 12)}; TRUNCATE notes, tags, visits; {add_notes(1, 2)}")
    relog.once()
    assert assert_equal(source, target) == 2
    truncated = [change["table"] for change in relog.read() if change["op"] == "truncate"]
    assert sorted(truncated) == ["public.notes", "public.tags", "public.visits"]


@pytest.mark.every_version
def test_quoted_and_non_ascii_names(source, target, relog):
    table = '"Sales Ö"."Größe ""x"".\'y\'\\"'
    source.sql(
        'CREATE SCHEMA "Sales Ö"',
        f'CREATE TABLE {table} ("Key" int PRIMARY KEY, "select" text, "名 前" text, "a""b,$1?" int)',
        f"INSERT INTO {table} VALUES (1, 'a', 'b', 1), (2, 'c', 'd', 2)",
        'CREATE TABLE "order" ("from" int PRIMARY KEY); INSERT INTO "order" VALUES (1)',
    )
    mirror(source, target, relog, chunk_rows=1)
    source.sql(f"INSERT INTO {table} VALUES (3, 'e', 'f', 3)", f'DELETE FROM {table} WHERE "Key" = 2')
    source.sql(f'UPDATE {table} SET "名 前" = \'太郎\', "Key" = "Key" + 10', 'TRUNCATE "order"')
    relog.once()
    assert assert_equal(source, target) == 2


@pytest.mark.every_version
def test_latin1_database(source_server, target, relog):
    source = source_server.create_database("TEMPLATE template0 ENCODING LATIN1")
    source.sql("CREATE TABLE café (clé text PRIMARY KEY, größe text)")
    source.sql("INSERT INTO café VALUES ('é', 'ÿß'), ('ü', '£')")
    mirror(source, target, relog, chunk_rows=1)
    source.sql("INSERT INTO café VALUES ('ñ', '¿')", "UPDATE café SET größe = 'Å' WHERE clé = 'é'")
    relog.once()
    assert assert_equal(source, target) == 3
    assert relog.row_changes()[0]["after"] == {"clé": "ñ", "größe": "¿"}


def test_replica_identity_index_serves_as_the_key(source, target, relog):
    source.sql(
        """CREATE TABLE users (email text NOT NULL, visits int);
           CREATE UNIQUE INDEX by_email ON users (email);
           ALTER TABLE users REPLICA IDENTITY USING INDEX by_email;
           INSERT INTO users VALUES ('a', 0), ('b', 0)"""
    )
    mirror(source, target, relog)
    source.sql("UPDATE users SET email = 'c' WHERE email = 'a'", "UPDATE users SET visits = 1")
    relog.once()
    assert assert_equal(source, target) == 2


def test_excluded_tables_and_columns(source, postgres, relog):
    source.sql(NOTES, TAGS, add_notes(1, 1, "'card 4111'"))
    mirror(source, postgres, relog, exclude_tables=["public.ta*"], exclude_columns=["public.notes.body"])
    source.sql(add_notes(2, 2, "'card 4111'"), "INSERT INTO tags VALUES (3)")
    relog.once()
    assert postgres.rows("SELECT * FROM notes ORDER BY id") == [(1, 0), (2, 0)]
    assert not postgres.has_table("tags")
    assert [change["after"] for change in relog.row_changes()] == [{"id": 2, "views": 0}]


def test_table_that_does_not_exist_is_an_error(source, sqlite, relog):
    source.sql(NOTES)
    relog.configure(source.url, sqlite.url, tables=["public.notes", "public.ntoes"])
    process = relog.start("run", "--once").fail()
    assert "ntoes" in process.stderr
    assert source.slots() == []


@pytest.mark.every_version
def test_new_table_is_loaded_by_the_next_run(source, target, relog):
    source.sql(NOTES)
    mirror(source, target, relog)
    source.sql(TAGS)
    relog.once()
    source.sql("INSERT INTO tags VALUES (3)")
    relog.once()
    assert assert_equal(source, target) == 3


def test_new_table_is_loaded_while_running(source, postgres, relog):
    source.sql(NOTES)
    mirror(source, postgres, relog)
    process = relog.start("run")
    relog.wait()
    source.sql(TAGS)
    process.until(lambda: postgres.count("tags") == 2, "the new table")
    source.sql("DELETE FROM tags WHERE id = 1")
    relog.wait()
    assert assert_equal(source, postgres) == 1


def test_owner_without_superuser(source_server, source, sqlite, relog):
    owner = source_server.create_role("REPLICATION")
    source.sql(NOTES, add_notes(1, 2), f"ALTER TABLE notes OWNER TO {owner}")
    source.sql(f"GRANT CREATE ON DATABASE {source.name} TO {owner}")
    relog.configure(source.url_as(owner), sqlite.url)
    relog.once()
    source.sql(add_notes(3, 3))
    relog.once()
    assert assert_equal(source, sqlite) == 3


def test_row_security_does_not_thin_the_load(source_server, source, sqlite, relog):
    reader = source_server.create_role("REPLICATION")
    source.sql(NOTES, add_notes(1, 4), f"GRANT SELECT ON notes TO {reader}")
    source.sql("ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY odd ON notes USING (id % 2 = 1)")
    source.sql("CREATE PUBLICATION shop FOR TABLE notes WITH (publish_via_partition_root)")
    relog.configure(source.url_as(reader), sqlite.url, publication="shop")
    assert "security" in relog.once(expect=1).stderr
    assert sqlite.count("notes") == 0


@pytest.mark.every_version
def test_slot_and_publication_that_a_dba_made(source_server, source, target, relog):
    reader = source_server.create_role("REPLICATION")
    source.sql(NOTES, add_notes(1, 3), f"GRANT SELECT ON notes TO {reader}")
    source.sql("CREATE PUBLICATION shop FOR TABLE notes WITH (publish_via_partition_root)")
    source.sql("SELECT pg_create_logical_replication_slot('shop_slot', 'pgoutput')", add_notes(4, 5))
    relog.configure(source.url_as(reader), target.url, slot="shop_slot", publication="shop")
    relog.once()
    source.sql("UPDATE notes SET views = 1")
    relog.once()
    assert assert_equal(source, target) == 5
    assert (source.slots(), source.publications()) == (["shop_slot"], ["shop"])

    relog.run("drop", "source", "source")
    assert (source.slots(), source.publications()) == (["shop_slot"], ["shop"])
    assert relog.segments() == []
