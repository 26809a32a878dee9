"""Rows, definitions, refreshes and kills in a seeded random order. Pauses only choose when things happen."""

import itertools
import time
from dataclasses import dataclass, field

import pytest

from harness.compare import assert_equal

pytestmark = pytest.mark.chaos

PARTITION_SIZE = 40
KEYS = 3 * PARTITION_SIZE
# Few enough to be used again, so that a name comes to mean another column or table.
COLUMN_NAMES = [f"c{number}" for number in range(8)]
TABLE_NAMES = [f"t{number}" for number in range(6)]

# A value of each type from an integer. Large texts are stored out of line, and so not always logged.
VALUES = {
    "int": "({})::int",
    "bigint": "({})::bigint * 1000003",
    "numeric(14, 2)": "({}) / 7.0",
    "float8": "({})::float8 / 3",
    "text": "'text ' || ({})",
    "varchar(3000)": "rpad(({})::text, 2500, 'x')",
    "boolean": "({}) % 2 = 0",
    "date": "date '2020-01-01' + ({})::int",
    "uuid": "md5(({})::text)::uuid",
    "jsonb": "jsonb_build_object('n', {})",
    "mood": "(enum_range(NULL::mood))[1 + ({}) % cardinality(enum_range(NULL::mood))]",
}
KEY_TYPES = ["int", "bigint", "text", "uuid"]


@dataclass
class Table:
    """Column `n` numbers the rows and is never altered. The key is `n`, or a column made from it, or both."""

    name: str
    keyed: bool
    partitions: dict[int, str] | None  # by their place
    columns: dict[str, str] = field(default_factory=dict)  # the type of each
    key_column: str | None = None


class Application:
    """Makes statements that are valid for the tables as its earlier statements left them."""

    def __init__(self, rng):
        self.rng = rng
        self.tables = []
        self.labels = ["l0", "l1"]
        self.serial = itertools.count(1000)

    def set_up(self):
        tables = [self.create(kind) for kind in ("plain", "partitioned", "keyless")]
        return ["CREATE TYPE mood AS ENUM ('l0', 'l1')", *tables]

    def unused(self, names, used):
        return self.rng.choice([name for name in names if name not in used] or [None])

    def value(self, table, column):
        """A key differs from all that were made before it."""
        offset = next(self.serial) * KEYS if column == table.key_column else self.rng.randrange(50)
        return VALUES[table.columns[column]].format(f"n + {offset}")

    def some_rows(self, table):
        return f"n % {self.rng.randrange(3, 30)} = {self.rng.randrange(3)}"

    def free_numbers(self, table):
        places = range(3) if table.partitions is None else table.partitions
        numbers = [n for n in self.rng.sample(range(KEYS), 25) if n // PARTITION_SIZE in places]
        return f"unnest(ARRAY{numbers}::int[]) n WHERE n NOT IN (SELECT n FROM {table.name})"

    def insert(self, table):
        names = ", ".join(["n", *table.columns])
        values = ", ".join(["n", *(self.value(table, column) for column in table.columns)])
        return f"INSERT INTO {table.name} ({names}) SELECT {values} FROM {self.free_numbers(table)}"

    def update(self, table):
        column = self.rng.choice([*table.columns, None])
        change = f"{column} = {self.value(table, column)}" if column else "n = n"
        return f"UPDATE {table.name} SET {change} WHERE {self.some_rows(table)}"

    def move(self, table):
        return f"""UPDATE {table.name} SET n = free.m FROM (SELECT n AS m FROM {self.free_numbers(table)}
                   LIMIT 1) free WHERE n = (SELECT max(n) FROM {table.name} WHERE {self.some_rows(table)})"""

    def delete(self, table):
        return f"DELETE FROM {table.name} WHERE {self.some_rows(table)}"

    def truncate(self, table):
        return f"TRUNCATE {self.rng.choice([table.name, *(table.partitions or {}).values()])}"

    def create(self, kind):
        name = self.unused(TABLE_NAMES, [table.name for table in self.tables])
        table = Table(name, kind != "keyless", {} if kind == "partitioned" else None)
        self.tables.append(table)
        sql = f"CREATE TABLE {name} (n int NOT NULL)"
        if kind == "partitioned":
            sql += f" PARTITION BY RANGE (n); {self.add_partition(table)}; {self.add_partition(table)}"
        identity = f"ADD CONSTRAINT key_{next(self.serial)} PRIMARY KEY (n)"
        sql += f"; ALTER TABLE {name} {identity if table.keyed else 'REPLICA IDENTITY FULL'}"
        return "; ".join([sql, *(step(table) for step in [self.add_column] * 2 + [self.insert] * 3)])

    def replace_table(self, table):
        self.tables.remove(table)
        kind = "partitioned" if table.partitions is not None else "plain" if table.keyed else "keyless"
        return f"DROP TABLE {table.name}; {self.create(kind)}"

    def rename_table(self, table):
        old, table.name = table.name, self.unused(TABLE_NAMES, [other.name for other in self.tables])
        return f"ALTER TABLE {old} RENAME TO {table.name}"

    def swap_tables(self, table):
        other = self.rng.choice([other for other in self.tables if other is not table])
        table.name, other.name = other.name, table.name
        renames = [(table.name, "spare"), (other.name, table.name), ("spare", other.name)]
        return "; ".join(f"ALTER TABLE {old} RENAME TO {new}" for old, new in renames)

    def add_column(self, table):
        if not (name := self.unused(COLUMN_NAMES, table.columns)):
            return None
        kind = table.columns[name] = self.rng.choice(list(VALUES))
        default = self.rng.choice([None, "7", "(random() * 50)::int"])
        sql = f"ALTER TABLE {table.name} ADD {name} {kind}"
        if default:
            sql += f" DEFAULT ({VALUES[kind].format(default)})"
            sql += f"; ALTER TABLE {table.name} ALTER {name} DROP DEFAULT"
        if kind.startswith("varchar"):
            sql += f"; ALTER TABLE {table.name} ALTER {name} SET STORAGE EXTERNAL"
        return sql

    def drop_column(self, table):
        if not (name := self.unused(table.columns, [table.key_column])):
            return None
        del table.columns[name]
        return f"ALTER TABLE {table.name} DROP {name}"

    def rename_column(self, table):
        old, new = self.unused(table.columns, []), self.unused(COLUMN_NAMES, table.columns)
        if not old or not new:
            return None
        table.columns[new] = table.columns.pop(old)
        table.key_column = new if table.key_column == old else table.key_column
        return f"ALTER TABLE {table.name} RENAME {old} TO {new}"

    def retype(self, table, name=None):
        if not (name := name or self.unused(table.columns, [])):
            return None
        kinds = KEY_TYPES if name == table.key_column else list(VALUES)
        if table.columns[name] not in kinds or self.rng.random() < 0.7:
            table.columns[name] = self.rng.choice(kinds)
        using = self.value(table, name)
        return f"ALTER TABLE {table.name} ALTER {name} TYPE {table.columns[name]} USING {using}"

    def toggle_nulls(self, table):
        if not (name := self.unused(table.columns, [table.key_column])):
            return None
        alter, update = f"ALTER TABLE {table.name} ALTER {name}", f"UPDATE {table.name} SET {name} ="
        if self.rng.random() < 0.5:
            return f"{alter} DROP NOT NULL; {update} NULL WHERE {self.some_rows(table)}"
        return f"{update} {self.value(table, name)} WHERE {name} IS NULL; {alter} SET NOT NULL"

    def change_key(self, table):
        if not table.keyed:
            return None
        name = table.key_column = self.rng.choice([*table.columns, None])
        key = "n" if not name else f"{name}, n" if table.partitions is not None else name
        drop = f"""DO $$ BEGIN EXECUTE (SELECT 'ALTER TABLE {table.name} DROP CONSTRAINT ' || conname
                   FROM pg_constraint WHERE conrelid = '{table.name}'::regclass AND contype = 'p'); END $$"""
        add = f"ALTER TABLE {table.name} ADD CONSTRAINT key_{next(self.serial)} PRIMARY KEY ({key})"
        return "; ".join([drop, *([self.retype(table, name)] if name else []), add])

    def toggle_identity(self, table):
        if not table.keyed or table.partitions is not None:
            return None
        return f"ALTER TABLE {table.name} REPLICA IDENTITY {self.rng.choice(['FULL', 'DEFAULT'])}"

    def add_partition(self, table):
        if table.partitions is None or (place := self.unused(range(3), table.partitions)) is None:
            return None
        name = table.partitions[place] = f"part_{next(self.serial)}"
        first = place * PARTITION_SIZE
        bounds = f"FOR VALUES FROM ({first}) TO ({first + PARTITION_SIZE})"
        if self.rng.random() < 0.5:
            return f"CREATE TABLE {name} PARTITION OF {table.name} {bounds}"
        values = ", ".join(["n", *(self.value(table, column) for column in table.columns)])
        names = ", ".join(["n", *table.columns])
        return f"""CREATE TABLE {name} (LIKE {table.name}); INSERT INTO {name} ({names})
                   SELECT {values} FROM generate_series({first}, {first + 9}) n;
                   ALTER TABLE {table.name} ATTACH PARTITION {name} {bounds}"""

    def drop_partition(self, table):
        if len(table.partitions or {}) < 2:
            return None
        return f"DROP TABLE {table.partitions.pop(self.rng.choice(list(table.partitions)))}"

    def rename_label(self, _table):
        """To a name that no label ever had."""
        index = self.rng.randrange(len(self.labels))
        old, self.labels[index] = self.labels[index], f"l{next(self.serial)}"
        return f"ALTER TYPE mood RENAME VALUE '{old}' TO '{self.labels[index]}'"

    def add_label(self):
        """A transaction by itself, since the one that adds a label cannot use it."""
        self.labels.append(f"l{next(self.serial)}")
        return f"ALTER TYPE mood ADD VALUE '{self.labels[-1]}'"

    def transaction(self):
        if self.rng.random() < 0.03:
            return self.add_label()
        rows = [self.insert, self.update, self.update, self.move, self.delete]
        columns = [self.add_column, self.drop_column, self.rename_column, self.retype, self.toggle_nulls]
        others = [self.truncate, self.replace_table, self.rename_table, self.swap_tables, self.change_key]
        others += [self.toggle_identity, self.add_partition, self.drop_partition, self.rename_label]
        statements = []
        while not statements or self.rng.random() < 0.6:
            step = self.rng.choice(self.rng.choices([rows, columns, others], [12, 3, 2])[0])
            statements += filter(None, [step(self.rng.choice(self.tables))])
        return "; ".join(statements)


def commit(source, transaction):
    print(f"{transaction};")  # shown if the test fails
    source.sql(transaction)


def test_rows_definitions_refreshes_and_kills(request, rng, source, postgres, sqlite, mysql_target, relog):
    application = Application(rng)
    for transaction in application.set_up():
        commit(source, transaction)
    relog.configure(source.url, postgres.url, chunk_rows=10)
    relog.subscribe("second", sqlite.url)
    relog.subscribe("third", mysql_target.url)
    relog.once()
    for _ in range(request.config.getoption("rounds")):
        process = None
        for _ in range(rng.randrange(5, 40)):
            commit(source, application.transaction())
            chance = rng.random()
            if chance < 0.05:
                relog.run("refresh", rng.choice(["replica", "second", "third"]))
            elif chance < 0.2 and process:
                process = process.kill()
            elif chance < 0.3 and not process:
                process = relog.start("run")
            elif process:
                time.sleep(rng.choice([0, 0, 0.02, 0.2]))
        if process:
            process.kill()
        # After every round, since a later refresh would hide what went wrong in this one.
        relog.once()
        assert_equal(source, postgres)
        assert_equal(source, sqlite)
        assert_equal(source, mysql_target)
    relog.run("fsck")
