"""A way to act in the middle of a load."""

from support import NOTES


class Gate:
    """Holds a load into the target's `notes` at given rows, so that a test can act in the middle of it."""

    def __init__(self, target, *rows):
        self.target = target
        self.rows = list(rows)
        listed = ", ".join(map(str, rows))
        target.sql(
            NOTES,
            """CREATE FUNCTION gate(int) RETURNS boolean LANGUAGE plpgsql
               AS 'BEGIN PERFORM pg_advisory_xact_lock_shared($1); RETURN true; END'""",
            f"ALTER TABLE notes ADD CHECK (CASE WHEN id IN ({listed}) THEN public.gate(id) ELSE true END)",
            f"SELECT pg_advisory_lock(id) FROM unnest(ARRAY[{listed}]) id",
        )

    def wait_for(self, process):
        waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objid = %s AND NOT granted"
        process.until(lambda: self.target.rows(waiting, self.rows[0]), "the load to reach the gate")

    def open(self):
        """Lets the load go on to the next of the rows."""
        self.target.rows("SELECT pg_advisory_unlock(%s)", self.rows.pop(0))

    def close(self, row):
        """Holds the next load at one of the rows that it was made with."""
        self.rows.append(row)
        self.target.rows("SELECT pg_advisory_lock(%s)", row)
