"""What the tests of IBM i share: one file's DDS, and `relog decode`."""

import json

from harness.ibmi_journal import dds_line

FIELDS = [
    dds_line("ID", 7, "P", 0),
    dds_line("NAME", 10, keywords="TEXT('Its (full) +"),
    dds_line(keywords="name')"),
    dds_line("TOTAL", 9, "S", 2, "ALWNULL"),
]


def dds(*more, unique=True):
    heading = [dds_line(keywords="UNIQUE")] if unique else []
    return "".join([*heading, dds_line("R ORDERSR"), *FIELDS, *more, dds_line("K ID")])


def decode(relog, *arguments, expect=0):
    process = relog.run("decode", "ibmi", *map(str, arguments), expect=expect)
    return process.stderr if expect else [json.loads(line) for line in process.stdout.splitlines()]
