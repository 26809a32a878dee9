"""How fast `relog verify` is, beside a checksum query on each side, which cannot say which rows differ."""

import tempfile
import time
from pathlib import Path

from bench.appliers import Measurement, RelogApplier, measure_command
from bench.cases import Case
from bench.runner import Result
from harness.compare import checksums
from harness.relog import Relog
from harness.server import Server


def run_verify_case(case: Case, rows: int, version: int) -> Result:
    with (
        Server(version) as source_server,
        Server(version) as target_server,
        tempfile.TemporaryDirectory(prefix="relog-bench-") as directory,
        Relog(Path(directory)) as relog,
    ):
        source, target = source_server.create_database(), target_server.create_database()
        case.define(source)
        case.write(source, rows)
        RelogApplier(relog, source, target).load()
        for database in (source, target):
            database.sql("VACUUM ANALYZE", "CHECKPOINT")
        began = time.monotonic()
        if checksums(source) != checksums(target):
            raise AssertionError("the copy that relog made differs from the source")
        baseline = Measurement(time.monotonic() - began)
        return Result(rows, measure_command(relog, "verify", "replica"), baseline)
