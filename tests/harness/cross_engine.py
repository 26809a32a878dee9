"""Reads the rows of any engine as plain values, which are equal if they mean the same."""

import re
import struct
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from harness.database import Row
from harness.mysql import MysqlDatabase, backquote

_MYSQL_BYTES = "(var)?binary|.*blob|geom.*|.*point|.*linestring|.*polygon|uuid|inet[46]"


def _moment(text: str) -> str:
    return re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", text.removesuffix("+00"))


def _bytes(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else bytes.fromhex(value.removeprefix("\\x"))


_MEANINGS: dict[str, Callable[[Any], object]] = {
    "integer": int,
    "decimal": Decimal,
    "single": lambda value: struct.unpack("f", struct.pack("f", float(value)))[0],
    "double": float,
    "boolean": lambda value: {"t": 1, "f": 0, "1": 1, "0": 0}[value],
    "bytes": _bytes,
    "moment": _moment,
    "text": str,
}
_POSTGRES_KINDS = {
    "int[248]|oid": "integer",
    "numeric": "decimal",
    "float4": "single",
    "float8": "double",
    "bool": "boolean",
    "bytea": "bytes",
    "time|timestamp|timestamptz": "moment",
}
_MYSQL_KINDS = {
    _MYSQL_BYTES: "bytes",
    ".*int|year|bit": "integer",
    "decimal": "decimal",
    "float": "single",
    "double": "double",
    "time|datetime|timestamp": "moment",
}


def kind_of(type_name: str, is_mysql: bool) -> str:
    kinds = _MYSQL_KINDS if is_mysql else _POSTGRES_KINDS
    return next((kind for pattern, kind in kinds.items() if re.fullmatch(pattern, type_name)), "text")


def meanings(rows: Sequence[Row], kinds: Sequence[str]) -> list[Row]:
    return [
        tuple(None if cell is None else _MEANINGS[kind](cell) for kind, cell in zip(kinds, row, strict=True))
        for row in rows
    ]


def mysql_tables(database: MysqlDatabase) -> list[str]:
    listing = database.rows("SHOW FULL TABLES")
    return [name for name, kind in listing if kind != "VIEW" and not name.startswith("relog_")]


def mysql_types(database: MysqlDatabase, schema: str, table: str) -> dict[str, str]:
    """By column, in their order."""
    query = """SELECT column_name, data_type FROM information_schema.columns
               WHERE table_schema = %s AND table_name = %s ORDER BY ordinal_position"""
    return dict(database.rows(query, schema, table))


def _mysql_text(name: str, type_name: str) -> str:
    if re.fullmatch(_MYSQL_BYTES, type_name):
        return f"HEX({name})"
    # A FLOAT prints only six digits, and a BIT as bytes.
    addition = {"float": " + 0e0", "bit": " + 0"}.get(type_name, "")
    return f"CAST({name}{addition} AS CHAR)"


def mysql_text_rows(database: MysqlDatabase, schema: str, table: str, columns: Sequence[str]) -> list[Row]:
    types = mysql_types(database, schema, table)
    cells = ", ".join(_mysql_text(backquote(column), types.get(column, "")) for column in columns)
    return database.rows(f"SELECT {cells} FROM {backquote(schema)}.{backquote(table)}")
