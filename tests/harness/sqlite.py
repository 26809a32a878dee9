"""One SQLite file, with the same methods as a PostgreSQL Database."""

import contextlib
import sqlite3
from pathlib import Path
from typing import Any

from harness.database import Row
from harness.waiting import PATIENCE_SECONDS


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.url = f"sqlite:{path}"

    def _connect(self) -> contextlib.closing[sqlite3.Connection]:
        return contextlib.closing(sqlite3.connect(self.path, timeout=PATIENCE_SECONDS, isolation_level=None))

    def sql(self, *scripts: str) -> None:
        with self._connect() as connection:
            for script in scripts:
                connection.executescript(script)

    def rows(self, query: str, *parameters: object) -> list[Row]:
        with self._connect() as connection:
            return connection.execute(query, parameters).fetchall()

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def value(self, query: str, *parameters: object) -> Any:
        (only,) = self.column(query, *parameters)
        return only

    def has_table(self, table: str) -> bool:
        return self.path.exists() and bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", table))

    def count(self, table: str) -> int:
        """0 if the table does not exist yet."""
        return int(self.value(f"SELECT count(*) FROM {table}")) if self.has_table(table) else 0
