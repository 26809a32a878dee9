"""One PostgreSQL database, as its superuser sees it."""

import contextlib
import io
import secrets
from collections.abc import Sequence
from typing import Any

import psycopg2
import psycopg2.errors
from psycopg2.extensions import connection as Connection

# Every role's password. The Relog class looks for it in all that the program prints.
PASSWORD = f"pw{secrets.token_hex(12)}"
SUPERUSER = "postgres"

# One text form for each value, whatever defaults a test gives the database.
_SESSION = (
    "-c DateStyle=ISO,YMD -c TimeZone=UTC -c IntervalStyle=iso_8601 -c extra_float_digits=3 "
    "-c bytea_output=hex -c search_path=public -c standard_conforming_strings=on"
)

Row = tuple[Any, ...]


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, port: int, name: str) -> None:
        self.port = port
        self.name = name
        self._connection: Connection | None = None

    @property
    def url(self) -> str:
        return self.url_as(SUPERUSER)

    def url_as(self, role: str, password: str = PASSWORD) -> str:
        return f"postgres://{role}:{password}@127.0.0.1:{self.port}/{self.name}"

    def session(self) -> "Database":
        """The same database through a connection of its own, closed by leaving a `with`."""
        return Database(self.port, self.name)

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """The next statement connects again."""
        if self._connection:
            self._connection.close()
            self._connection = None

    @property
    def connection(self) -> Connection:
        if not self._connection or self._connection.closed:
            self._connection = psycopg2.connect(self.url, options=_SESSION, client_encoding="UTF8")
            self._connection.autocommit = True
        return self._connection

    def sql(self, *transactions: str) -> None:
        """Each argument commits by itself, unless an earlier one said BEGIN."""
        with self.connection.cursor() as cursor:
            for statements in transactions:
                cursor.execute(statements)

    def rows(self, query: str, *parameters: object) -> list[Row]:
        with self.connection.cursor() as cursor:
            cursor.execute(query, parameters or None)
            return cursor.fetchall()

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def value(self, query: str, *parameters: object) -> Any:
        (only,) = self.column(query, *parameters)
        return only

    def copy_in(self, target: str, lines: Sequence[str]) -> None:
        with self.connection.cursor() as cursor:
            cursor.copy_expert(f"COPY {target} FROM STDIN", io.StringIO("\n".join(lines) + "\n"))

    def count(self, table: str) -> int:
        """0 if the table does not exist yet."""
        with contextlib.suppress(psycopg2.errors.UndefinedTable):
            return int(self.value(f"SELECT count(*) FROM {table}"))
        return 0

    def has_table(self, table: str) -> bool:
        return bool(self.value("SELECT to_regclass(%s) IS NOT NULL", table))

    def slots(self) -> list[str]:
        return self.column("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")

    def publications(self) -> list[str]:
        return self.column("SELECT pubname FROM pg_publication")
