#!/usr/bin/env python3
"""Follows a relog listener into SQLite, exactly once however often it is killed.

    RELOG_LOGIN=etl:PASSWORD consumer.py https://HOST:7420/v1/sources/shop public.orders copy.db

It keeps the tables' rows as JSON, and counts their changes. The tables need keys. The bookmark commits in the
same transaction as the data, and only then is it acknowledged. SSL_CERT_FILE can name a CA file.
"""

import base64
import http.client
import json
import os
import sqlite3
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

CONSUMER = "example"
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS bookmark (one PRIMARY KEY, token);
    CREATE TABLE IF NOT EXISTS awaited (id);
    CREATE TABLE IF NOT EXISTS rows (name, key, data, PRIMARY KEY (name, key));
    CREATE TABLE IF NOT EXISTS counts (name, op, count, PRIMARY KEY (name, op));
"""
Json = dict[str, Any]


def call(method: str, url: str, body: Json | None = None) -> Any:
    request = urllib.request.Request(url, json.dumps(body).encode() if body else None, method=method)
    if login := os.environ.get("RELOG_LOGIN"):
        request.add_header("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
    return urllib.request.urlopen(request, timeout=30)


def refresh(database: sqlite3.Connection, source: str, tables: str) -> None:
    with call("POST", f"{source}/consumers/{CONSUMER}/refreshes", {"tables": [tables]}) as answer:
        database.execute("DELETE FROM awaited")
        database.executemany("INSERT INTO awaited VALUES (:id)", json.load(answer)["refreshes"])


def lacks_refresh(database: sqlite3.Connection, source: str) -> bool:
    """The listener forgets the requests of a consumer that expires or is dropped."""
    with call("GET", f"{source}/consumers/{CONSUMER}/refreshes") as answer:
        coming = {request["id"] for request in json.load(answer)["refreshes"]}
    return any(awaited not in coming for (awaited,) in database.execute("SELECT id FROM awaited"))


def change_row(database: sqlite3.Connection, line: Json) -> None:
    name, key = line["table"], json.dumps(line["key"])
    old = database.execute(
        "DELETE FROM rows WHERE (name, key) = (?, ?) RETURNING data", (name, key)
    ).fetchone()
    if "after" in line:
        # An update may leave out large values that it did not change.
        row = (json.loads(old[0]) if old else {}) | line["after"]
        key = json.dumps({column: row[column] for column in line["key"]})
        database.execute("REPLACE INTO rows VALUES (?, ?, ?)", (name, key, json.dumps(row)))


def apply(database: sqlite3.Connection, source: str, tables: str, line: Json) -> None:
    op = line["op"]
    if op in ("insert", "update", "delete", "load"):
        change_row(database, line)
        count = "INSERT INTO counts VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1"
        database.execute(count, (line["table"], op))
    elif op in ("truncate", "refresh_begin"):
        database.execute("DELETE FROM rows WHERE name = ?", (line["table"],))
    elif op == "refresh_end":
        database.execute("DELETE FROM awaited WHERE id = ?", (line["refresh"],))
    elif op in ("schema", "refresh_abort"):
        print(f"refreshing: {line.get('reason', 'a definition has changed')}", file=sys.stderr)
        time.sleep(1)
        refresh(database, source, tables)
    elif op == "error":
        raise ConnectionError(line["error"]["message"])


def follow(database: sqlite3.Connection, source: str, tables: str) -> None:
    (bookmark,) = database.execute("SELECT token FROM bookmark").fetchone() or ("",)
    if not bookmark or lacks_refresh(database, source):
        refresh(database, source, tables)  # makes a new consumer, where a stream without `from` starts
    query = urllib.parse.urlencode(
        {"from": bookmark, "follow": "true", "consumer": CONSUMER, "tables": tables}
    )
    acknowledged_at = 0.0
    with call("GET", f"{source}/changes?{query}") as stream:
        while (text := stream.readline()).endswith(b"\n"):
            line = json.loads(text)
            apply(database, source, tables, line)
            if "token" in line and line.get("last", True):
                database.execute("REPLACE INTO bookmark VALUES (1, ?)", (line["token"],))
                database.commit()
                if time.monotonic() > acknowledged_at + 0.5:
                    call("PUT", f"{source}/consumers/{CONSUMER}", {"token": line["token"]}).close()
                    acknowledged_at = time.monotonic()


def main(source: str, tables: str, path: str) -> None:
    database = sqlite3.connect(path)
    database.executescript(SCHEMA)
    while True:
        try:
            follow(database, source, tables)
        except urllib.error.HTTPError as refusal:
            if refusal.code not in (429, 503):
                sys.exit(refusal.read().decode())
        except (OSError, http.client.HTTPException) as fault:
            print(f"connecting again: {fault}", file=sys.stderr)
        database.rollback()
        time.sleep(1)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
