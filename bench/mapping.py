"""What a mapping costs: two relogs drain the same backlog, one with a filter and a computed column."""

import tempfile
from pathlib import Path

from bench.appliers import RelogApplier
from bench.cases import Case
from bench.runner import Result, has_marker, write_backlog
from harness.database import Database
from harness.relog import Relog
from harness.server import Server

# The filter lets every row through, or the mapped run would have less to write.
MAPPING = {"table": "events", "where": "amount >= 0 AND account < 1000", "add": {"gross": "amount * 1.2"}}


class MappedApplier(RelogApplier):
    def __init__(self, relog: Relog, source: Database, target: Database) -> None:
        super().__init__(relog, source, target)
        target.sql("ALTER TABLE events ADD gross numeric")
        relog.amend("subscriptions", "replica", mappings=[MAPPING])

    def check(self) -> None:
        if self.target.rows("SELECT 1 FROM events WHERE gross IS DISTINCT FROM amount * 1.2 LIMIT 1"):
            raise AssertionError("the computed column is wrong")
        self.target.sql("ALTER TABLE events DROP gross")
        super().check()


def run_mapping_case(case: Case, rows: int, version: int) -> Result:
    with (
        Server(version) as source_server,
        Server(version) as target_server,
        tempfile.TemporaryDirectory(prefix="relog-bench-") as plain_directory,
        tempfile.TemporaryDirectory(prefix="relog-bench-") as mapped_directory,
        Relog(Path(plain_directory)) as plain_relog,
        Relog(Path(mapped_directory)) as mapped_relog,
    ):
        source = source_server.create_database()
        targets = target_server.create_database(), target_server.create_database()
        for database in (source, *targets):
            case.define(database)
            database.sql("CREATE TABLE marker (id int PRIMARY KEY)")
        plain = RelogApplier(plain_relog, source, targets[0])
        mapped = MappedApplier(mapped_relog, source, targets[1])
        plain.load()
        mapped.load()
        write_backlog(case, rows, source)
        baseline = plain.measure(has_marker)
        plain.target.sql("VACUUM ANALYZE")
        return Result(rows, mapped.measure(has_marker), baseline)
