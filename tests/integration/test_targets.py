"""What relog creates in a target, and how it works into tables that exist."""

import pytest

from harness.compare import assert_equal, user_tables
from support import NOTES, add_notes, mirror

LIBRARY = """CREATE TABLE shelves (id int PRIMARY KEY, label text UNIQUE);
             CREATE TABLE books (id int PRIMARY KEY, shelf int REFERENCES shelves ON DELETE CASCADE,
                                 sequel int REFERENCES books)"""
AUDIT = """CREATE TABLE audit (number serial, operation text, views int);
           CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS
               'BEGIN INSERT INTO public.audit (operation, views) VALUES (TG_OP, NEW.views);
                RETURN NULL; END';
           CREATE TRIGGER record AFTER INSERT OR UPDATE OR DELETE ON notes
               FOR EACH ROW EXECUTE FUNCTION record()"""
HISTORY = (add_notes(1, 1), "UPDATE notes SET views = 1", "UPDATE notes SET views = 2", "DELETE FROM notes")
AUDITED = [("INSERT", 0), ("UPDATE", 1), ("UPDATE", 2), ("DELETE", None)]


@pytest.fixture
def owner_url(target_server, postgres):
    """A role that is no superuser, and owns the database and whatever the test then creates in it."""
    owner = target_server.create_role()
    postgres.sql(f"ALTER DATABASE {postgres.name} OWNER TO {owner}", f"SET ROLE {owner}")
    return postgres.url_as(owner)


@pytest.fixture(params=["superuser", "owner"])
def url(request, postgres):
    return postgres.url if request.param == "superuser" else request.getfixturevalue("owner_url")


def test_creates_schemas_and_keys(url, source, postgres, relog):
    source.sql("CREATE SCHEMA sales; CREATE TABLE sales.lines (a int, b text, c int, PRIMARY KEY (b, a))")
    relog.configure(source.url, url)
    relog.once()
    key = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'sales.lines'::regclass"
    assert "PRIMARY KEY (b, a)" in postgres.column(key)
    assert [table.qualified for table in user_tables(postgres)] == ['"sales"."lines"']
    assert postgres.rows("SELECT 1 FROM pg_tables WHERE schemaname = 'relog'")


def test_sqlite_names_keys_and_storage_classes(source, sqlite, relog):
    source.sql(
        NOTES,
        """CREATE SCHEMA sales;
           CREATE TABLE sales.orders (id int PRIMARY KEY, paid bool, weight float8, scan bytea, total numeric,
                                      at timestamptz, takes interval);
           INSERT INTO sales.orders
           VALUES (1, true, 2, '\\x00ff', 19.90, '2026-01-05 12:00+02', '26 hours')""",
    )
    mirror(source, sqlite, relog)
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'relog_*' ORDER BY 1"
    assert sqlite.column(tables) == ["notes", "sales_orders"]
    assert sqlite.column("SELECT name FROM pragma_table_info('sales_orders') WHERE pk") == ["id"]
    row = (1, 1, 2.0, b"\x00\xff", "19.90", "2026-01-05 10:00:00+00", "PT26H")
    assert repr(sqlite.rows("SELECT * FROM sales_orders")) == repr([row])


def test_sqlite_names_that_collide_are_refused(source, sqlite, relog):
    source.sql(
        "CREATE SCHEMA a; CREATE TABLE a.b (id int PRIMARY KEY); CREATE TABLE a_b (id int PRIMARY KEY)"
    )
    source.sql("INSERT INTO a.b VALUES (1); INSERT INTO a_b VALUES (2)")
    relog.configure(source.url, sqlite.url)
    assert "a_b" in relog.start("run", "--once").fail().stderr
    assert sqlite.count("a_b") < 2


@pytest.mark.every_version
def test_foreign_keys(url, source, postgres, relog):
    source.sql(LIBRARY, "INSERT INTO shelves VALUES (1, 'a'), (2, 'b')")
    source.sql("INSERT INTO books VALUES (1, 1, NULL), (2, 1, 1), (3, 2, NULL)")
    postgres.sql(LIBRARY)
    relog.configure(source.url, url)
    relog.once()
    assert assert_equal(source, postgres) == 5

    source.sql("INSERT INTO shelves VALUES (3, 'c')", "UPDATE books SET shelf = 3 WHERE shelf = 2")
    source.sql("DELETE FROM shelves WHERE id = 2", "INSERT INTO books VALUES (4, 3, 3)")
    relog.once()
    assert assert_equal(source, postgres) == 6


def test_cascading_deletes(url, source, postgres, relog):
    """Where the target cascades too, the source's own deletes of the children find nothing."""
    source.sql(LIBRARY)
    postgres.sql(LIBRARY)
    relog.configure(source.url, url)
    relog.once()
    source.sql("INSERT INTO shelves VALUES (1, 'a'); INSERT INTO books VALUES (1, 1, NULL), (2, 1, NULL)")
    relog.once()
    source.sql("DELETE FROM shelves", "INSERT INTO shelves VALUES (1, 'a'); INSERT INTO books VALUES (2, 1)")
    relog.once()
    assert assert_equal(source, postgres) == 2


def test_truncate_of_tables_that_refer_to_each_other(url, source, postgres, relog):
    source.sql(LIBRARY, "INSERT INTO shelves VALUES (1, 'a'); INSERT INTO books VALUES (1, 1)")
    postgres.sql(LIBRARY)
    relog.configure(source.url, url)
    relog.once()
    source.sql("TRUNCATE shelves CASCADE", "INSERT INTO shelves VALUES (2, 'a')")
    relog.once()
    assert assert_equal(source, postgres) == 1


def swap_labels(source, target, relog):
    source.sql(LIBRARY, "INSERT INTO shelves VALUES (1, 'a'), (2, 'b')")
    target.sql(LIBRARY)
    relog.once()
    source.sql(
        *(f"UPDATE shelves SET label = '{to}' WHERE label = '{was}'" for was, to in ("at", "ba", "tb"))
    )
    relog.once()
    assert assert_equal(source, target) == 2


def test_unique_values_swap(url, source, postgres, relog):
    relog.configure(source.url, url)
    swap_labels(source, postgres, relog)


def test_unique_values_swap_in_sqlite(source, sqlite, relog):
    relog.configure(source.url, sqlite.url)
    swap_labels(source, sqlite, relog)


def audited(source, postgres, relog):
    source.sql(NOTES)
    postgres.sql(NOTES, AUDIT)
    relog.once()
    source.sql(*HISTORY, add_notes(2, 2))
    relog.once()
    assert assert_equal(source, postgres) == 1
    return postgres.rows("SELECT operation, views FROM audit ORDER BY number")


def test_triggers_are_off_where_allowed(source, postgres, relog):
    relog.configure(source.url, postgres.url)
    assert audited(source, postgres, relog) == []


def test_fire_triggers_shows_them_every_change(source, postgres, relog):
    relog.configure(source.url, postgres.url)
    relog.amend("targets", "target", fire_triggers=True)
    assert audited(source, postgres, relog) == [*AUDITED, ("INSERT", 0)]


def test_triggers_see_every_change_without_superuser(owner_url, source, postgres, relog):
    relog.configure(source.url, owner_url)
    assert audited(source, postgres, relog) == [*AUDITED, ("INSERT", 0)]


def test_columns_match_by_name(source, target, relog):
    source.sql(NOTES, add_notes(1, 2))
    target.sql(
        "CREATE TABLE notes (body text, origin text DEFAULT 'shop', views bigint, id bigint PRIMARY KEY)"
    )
    mirror(source, target, relog)
    source.sql(add_notes(3, 3), "UPDATE notes SET views = 9")
    relog.once()
    assert assert_equal(source, target) == 3
    assert target.column("SELECT DISTINCT origin FROM notes") == ["shop"]


def test_rows_in_the_target_are_kept_until_a_refresh(source, target, relog):
    source.sql(NOTES, add_notes(1, 3))
    target.sql(NOTES, "INSERT INTO notes VALUES (1, 7, 'mine'), (9, 7, 'mine')")
    relog.configure(source.url, target.url)
    for _ in range(2):
        message = relog.once(expect=1).stderr
        assert "notes" in message
        assert "relog refresh replica" in message
        assert target.column("SELECT body FROM notes") == ["mine", "mine"]

    relog.run("refresh", "replica")
    relog.once()
    assert assert_equal(source, target) == 3


@pytest.mark.parametrize(
    ("columns", "remedy"),
    [("views smallint, body text", "views TYPE int"), ("views int, body varchar(8)", "body TYPE text")],
    ids=["number", "text"],
)
def test_value_that_does_not_fit_stops_the_subscription(columns, remedy, source, postgres, relog):
    source.sql(NOTES)
    postgres.sql(f"CREATE TABLE notes (id int PRIMARY KEY, {columns})")
    mirror(source, postgres, relog)
    source.sql(add_notes(1, 1), f"{add_notes(2, 2)}; INSERT INTO notes VALUES (3, 70000, 'much too long')")
    source.sql(add_notes(4, 4))
    assert "notes" in relog.once(expect=1).stderr
    assert postgres.column("SELECT id FROM notes") == [1]
    assert relog.subscription_status()["state"] == "failed"

    postgres.sql(f"ALTER TABLE notes ALTER {remedy}")
    relog.once()
    assert assert_equal(source, postgres) == 4


def test_changes_fold_to_the_right_row(rng, source, target, relog):
    """Few keys and many changes, all in one batch."""
    source.sql(NOTES, add_notes(1, 4))
    mirror(source, target, relog)
    for _ in range(4):
        for number in range(150):
            one, other = rng.randrange(8), rng.randrange(8)
            statements = (
                f"INSERT INTO notes VALUES ({one}, {number}, 'new') ON CONFLICT DO NOTHING",
                f"UPDATE notes SET views = {number}, body = nullif(body, 'new') WHERE id = {one}",
                f"UPDATE notes SET id = {other} WHERE id = {one} AND {other} NOT IN (SELECT id FROM notes)",
                f"DELETE FROM notes WHERE id = {one}",
            )
            source.sql(*rng.choices(statements, weights=(4, 3, 2, 2)))
        relog.once()
        assert_equal(source, target)
