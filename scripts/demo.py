"""Replicates a throw-away PostgreSQL into SQLite while its rows change, and shows that they match."""

import tempfile
from pathlib import Path

from harness import pgbench
from harness.compare import assert_equal, user_tables
from harness.database import Database
from harness.relog import Relog
from harness.server import Server
from harness.sqlite import SqliteFile

TRANSACTIONS = 2000


def show_counts(source: Database, copy: SqliteFile) -> None:
    print(f"  {'':24}{'PostgreSQL':>12}{'SQLite':>12}")
    for table in user_tables(source):
        print(f"  {table.name + ' rows':24}{source.count(table.name):12,}{copy.count(table.name):12,}")
    balance = "SELECT sum(abalance) FROM pgbench_accounts"
    print(f"  {'sum of the balances':24}{source.value(balance):12,}{copy.value(balance):12,}")


def replicate(source: Database, relog: Relog) -> None:
    copy = SqliteFile(relog.directory / "copy.db")
    config = ("-c", "relog-data/relog.yaml")
    options = ("--keyless", "full", "--data-dir", "relog-data")
    with pgbench.running(source, rate=500, seed=1):
        print("While pgbench changes rows:")
        print(f"$ relog replicate {source.url_as('postgres', '***')} sqlite:copy.db {' '.join(options)}")
        process = relog.start("replicate", source.url, "sqlite:copy.db", *options)
        process.until(lambda: copy.count("pgbench_accounts") == 100_000, "the initial load")
        print(f"The existing rows are loaded. Following {TRANSACTIONS:,} more transactions.")
        enough = source.count("pgbench_history") + TRANSACTIONS
        process.until(lambda: copy.count("pgbench_history") >= enough, "the changes")
    pgbench.wait_for_clients(source)

    relog.run("wait", "replica", *config)
    print(f"\n$ relog status {' '.join(config)}\n{relog.run('status', *config).stdout}")
    process.stop()
    show_counts(source, copy)
    print(f"\nAll {assert_equal(source, copy):,} rows match, cell by cell.")


def main() -> None:
    print("Starting a throw-away PostgreSQL with pgbench's tables.")
    with Server() as server, tempfile.TemporaryDirectory(prefix="relog-demo-") as directory:
        source = server.create_database()
        pgbench.initialize(source)
        with Relog(Path(directory)) as relog:
            replicate(source, relog)
    print("The server and the copy are removed.")


if __name__ == "__main__":
    main()
