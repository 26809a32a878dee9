"""pgbench's TPC-B tables and workload."""

import contextlib
import signal
import subprocess
from collections.abc import Iterator

from harness.database import Database
from harness.installations import DEFAULT_POSTGRES, postgres_programs
from harness.waiting import wait_until

# Every transaction adds the same amount to all four, so they are equal in each state the source has had.
BALANCES = """
    SELECT (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(tbalance) FROM pgbench_tellers),
           (SELECT sum(bbalance) FROM pgbench_branches),
           (SELECT coalesce(sum(delta), 0) FROM pgbench_history)"""


def _command(database: Database, *arguments: str) -> list[str]:
    return [f"{postgres_programs(DEFAULT_POSTGRES)}/pgbench", *arguments, database.url]


def run(database: Database, *arguments: str) -> None:
    result = subprocess.run(_command(database, *arguments), capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"pgbench failed:\n{result.stderr}")


def initialize(database: Database, scale: int = 1) -> None:
    """100,000 accounts for each unit of scale. pgbench_history has no key."""
    run(database, "--initialize", "--init-steps=dtGvp", f"--scale={scale}")


@contextlib.contextmanager
def running(database: Database, rate: int, seed: int) -> Iterator[None]:
    """Transactions commit until the block is left or the server stops."""
    arguments = ("--no-vacuum", "--client=2", "--time=600", f"--rate={rate}", f"--random-seed={seed}")
    with subprocess.Popen(
        _command(database, *arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.send_signal(signal.SIGKILL)


def wait_for_clients(database: Database) -> None:
    """A killed client's last commit may still be under way."""
    clients = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'pgbench' AND datname = %s"
    wait_until(lambda: not database.rows(clients, database.name), "pgbench's sessions to end")
