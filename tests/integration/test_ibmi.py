"""IBM i journals, on entries that harness.ibmi_journal writes."""

from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from harness.drop_directory import DropDirectory
from harness.host_records import packed, text, zoned
from harness.ibmi_journal import ENTRY_DATA_LENGTH, Journal, buffer, dds_line, outfile
from ibmi_support import dds, decode
from support import assert_misspelt_exclusion_is_reported

ORDERS = "SHOP/ORDERS"


def image(number, name, total=0):
    return packed(number, 7) + text(name, 10) + zoned(Decimal(total or 0), 9, 2)


def copied(number, name, total=0):
    return image(number, name, total) + text("1" if total is None else "0", 1)


class System(Journal):
    """Rows are (id, name) or (id, name, total), and have their id as their relative record number."""

    def __init__(self, relog, target):
        super().__init__()
        self.relog, self.target = relog, target
        self.directory = DropDirectory(relog.directory / "journal")
        self.dds_file = relog.directory / "orders.pf"
        self.dds_file.write_text(dds())
        self.configure()

    def configure(self, file=None, **keys):
        keys = {"time_zone": "UTC", "entry_data_length": ENTRY_DATA_LENGTH, **keys}
        files = {ORDERS: {"dds": "orders.pf", **(file or {})}}
        self.relog.configure("ibmi-journal:journal", self.target.url, physical_files=files, **keys)

    def without_load(self, file=None, **keys):
        self.configure(file, **keys)
        self.relog.amend("subscriptions", "replica", initial_load=False, start="earliest")

    def row(self, kind, row, cycle=0, member=ORDERS, more=b""):
        nulls = "001" if row[2:] == (None,) else "000"
        return self.add(f"R {kind}", member, row[0], image(*row) + more, cycle, nulls)

    def update(self, old, new, cycle=0, kinds=("UB", "UP")):
        self.row(kinds[0], old, cycle)
        self.row(kinds[1], new, cycle).rrn = old[0]

    def copy(self, *records):
        name = f"orders{len(self.entries)}"
        self.directory.put(f"loads/{name}", b"".join(records))
        self.name_copy(ORDERS, name)

    def send(self, overlap=1):
        return self.directory.send(outfile(self.export(overlap)))

    def deliver(self):
        self.send()
        return self.relog.once()

    def refusal(self):
        self.send()
        return self.relog.start("run", "--once").fail().stderr

    def awaits_copy(self, cause):
        """A running relog, whose subscription has said why it cannot load."""
        self.send()
        process = self.relog.start("run")
        process.until(lambda: cause in process.stderr, cause)
        return process

    def rows(self, columns="id, name"):
        return self.target.rows(f"SELECT {columns} FROM shop_orders ORDER BY 1, 2")

    def changes(self):
        return [(line["op"], line["key"]["id"]) for line in self.relog.row_changes()]


@pytest.fixture
def system(sqlite, relog):
    return System(relog, sqlite)


@pytest.mark.parametrize("form", ["type5", "rjne0200"])
def test_commit_cycles(form, system, relog):
    first, second, undone = system.begin(), system.begin(), system.begin()
    system.row("PT", (1, "one"), first)
    system.row("PT", (2, "two", None), second)
    system.row("PT", (3, "undone"), undone)
    system.row("PT", (4, "alone", "-1.5")).user = "BOB"
    system.row("PT", (9, "other"), first, member="SHOP/OTHER")
    system.add("C SB", cycle=first)
    system.row("PT", (5, "five"), first)
    system.update((1, "one"), (1, "uno"), first)
    system.row("DL", (4, "alone", "-1.5"), first)
    system.row("UR", (4, "alone", "-1.5"), first)
    system.update((1, "uno"), (1, "one"), first, ("BR", "UR"))
    system.row("DR", (5, "five"), first)
    system.add("C SU", cycle=first)
    system.row("DR", (3, "undone"), undone)
    system.roll_back(undone)
    system.commit(second)
    system.commit(first)
    system.update((2, "two", None), (6, "moved", None))
    system.row("PT", (7, "open"), system.begin())
    entries = system.entries
    system.without_load(format=form)
    relog.amend("subscriptions", "replica", mappings=[{"table": "orders", "add": {"who": "@user"}}])
    halves = buffer(entries[:9], entries[9]) + buffer([]) + buffer(entries[9:])
    path = system.directory.send(outfile(entries) if form == "type5" else halves)
    relog.run("check")
    relog.once()
    assert system.rows("id, name, total, who") == [
        (1, "one", "0.00", "ALICE"),
        (4, "alone", "-1.50", "ALICE"),
        (6, "moved", None, "ALICE"),
    ]
    logged = relog.row_changes()
    assert [(line["txid"], line["user"]) for line in logged if line["last"]] == [
        ("14", "BOB"),
        (str(second), "ALICE"),
        (str(first), "ALICE"),
        (str(entries[-3].sequence), "ALICE"),
    ]
    printed = decode(
        relog, "orders.pf", path, "--set", f"{{file: {ORDERS}, format: {form}, entry_data_length: 120}}"
    )
    for line in logged + printed:
        del line["token"], line["source"]
    assert printed == logged


def test_load_refresh_and_verify(target, relog):
    system = System(relog, target)
    table = "shop_orders" if target.url.startswith("sqlite") else "shop.orders"
    system.row("PT", (2, "before"))
    system.copy(copied(1, "one", "1.25"), copied(2, "before"), copied(3, "three", None))
    system.update((1, "one", "1.25"), (1, "uno", "2.5"))
    system.row("DL", (2, "before"))
    system.deliver()
    system.row("PT", (4, "four"))
    system.deliver()
    query = f"SELECT id, name, CAST(total AS text) FROM {table} ORDER BY id"
    expected = [(1, "uno", "2.50"), (3, "three", None), (4, "four", "0.00")]
    assert target.rows(query) == expected
    relog.run("verify", "replica")
    target.sql(f"UPDATE {table} SET name = 'wrong' WHERE id = 3; INSERT INTO {table} VALUES (8, 'stale', 0)")
    relog.run("verify", "replica", expect=1)
    relog.run("refresh", "replica")
    relog.once()
    assert target.rows(query) == expected


def test_load_needs_a_fitting_copy(system):
    system.row("PT", (1, "one"))
    system.awaits_copy("no entry so far names a copy of it. Copy the file").stop()
    system.copy(image(1, "one"), image(2, "two"))
    process = system.awaits_copy("23 bytes of fields and 1 null indicators")
    system.copy(copied(1, "one"), copied(2, "two"))
    system.send()
    process.until(lambda: system.target.count("shop_orders") == 2, "the load")
    assert system.rows() == [(1, "one"), (2, "two")]


def test_copy_that_holds_uncommitted_rows(system):
    cycle = system.begin()
    system.row("PT", (1, "undone"), cycle)
    for number in range(2, 40):
        system.row("PT", (number, "row"), other := system.begin())
        system.commit(other)
    system.copy(copied(1, "undone"))
    dirty = system.entries[-1]
    system.roll_back(cycle)
    system.row("PT", (1, "other"), system.begin(), member="SHOP/OTHER")
    system.copy(copied(2, "two"))
    assert f"commit cycle {cycle} had changed the file and not ended. Add {dirty.label()}" in system.refusal()
    system.configure(accept_entries=[dirty.label()])
    system.relog.once()
    assert system.rows() == [(2, "two")]


def test_overlaps_receivers_and_resets(system, relog):
    system.without_load()
    system.row("PT", (1, "one"))
    system.change_receiver()
    system.row("UB", (1, "one"))
    system.deliver()
    system.row("UP", (1, "uno"))
    system.change_receiver(reset=True)
    system.row("PT", (2, "two"))
    system.send(overlap=100)
    system.directory.send(outfile(system.entries[:3]))
    relog.once()
    system.row("PT", (3, "three"))
    first = system.export(overlap=100)
    system.row("PT", (4, "four"))
    system.directory.send(outfile(first + system.export(overlap=3)))
    relog.once()
    assert system.changes() == [("insert", 1), ("update", 1), ("insert", 2), ("insert", 3), ("insert", 4)]
    assert relog.source_status()["position"] == "RCV0003:7, done with export40"


@pytest.mark.parametrize("reset", [False, True])
def test_hole_between_exports(reset, system, relog):
    system.without_load()
    for number in range(1, 5):
        system.row("PT", (number, "early"))
    system.deliver()
    system.change_receiver(reset)
    system.row("PT", (5, "missing"))
    missing = system.export()
    system.export()
    system.row("PT", (6, "late"))
    assert "FROMENTLRG(8)" in system.refusal()
    assert len(system.changes()) == 4
    system.directory.put("export15", outfile(missing))
    relog.once()
    assert [row[0] for row in system.rows()] == [1, 2, 3, 4, 5, 6]


def test_added_export_that_reaches_back_over_a_reset(system):
    system.without_load()
    for number in range(1, 5):
        system.row("PT", (number, "early"))
    system.change_receiver()
    system.entries[-1].time -= timedelta(seconds=1)
    system.change_receiver(reset=True)
    system.row("PT", (5, "late"))
    first = system.export()
    system.row("PT", (6, "late"))
    system.directory.send(outfile(first + system.entries[3:]))
    system.relog.once()
    assert system.changes() == [("insert", number) for number in range(1, 7)]


def test_hole_between_the_buffers_of_one_file(system, relog):
    system.without_load(format="rjne0200")
    entries = [system.row("PT", (number, "row")) for number in range(6)]
    system.directory.send(buffer(entries[:1]))
    system.directory.send(buffer(entries[:1], entries[1]) + buffer(entries[1:3]) + buffer(entries[4:]))
    refusal = relog.once(expect=1).stderr
    assert "the last one so far is 6" in refusal
    assert "FROMENTLRG(2)" in refusal
    system.directory.put("export15", buffer(entries[:5]))
    relog.once()
    assert system.changes() == [("insert", number) for number in range(6)]


def test_accepted_hole_and_start(system, relog):
    system.without_load(start="4")
    system.row("PT", (1, "too early"))
    system.row("PT", (2, "two"))
    system.send()
    late = system.row("PT", (3, "three"))
    system.send(overlap=0)
    assert f"add {late.label()} to `accept_entries`" in relog.once(expect=1).stderr
    relog.amend("sources", "source", accept_entries=[late.label()])
    relog.once()
    assert system.rows() == [(2, "two"), (3, "three")]


def test_entry_after_an_accepted_hole_has_its_effect(system, relog):
    system.copy(copied(1, "one"))
    system.send()
    restored = system.add("F MR", ORDERS)
    system.send(overlap=0)
    system.copy(copied(2, "two"))
    system.send(overlap=0)
    system.update((2, "two"), (2, "dos"))
    system.send(overlap=0)
    system.configure(accept_entries=[entry.label() for entry in [restored, *system.entries[2:4]]])
    assert "it was restored" in relog.once().stderr
    assert system.rows() == [(2, "dos")]


def test_accepted_number_does_not_count_after_a_reset(system, relog):
    def start_again_after_a_hole():
        system.row("PT", (1, "missing"))
        system.change_receiver(reset=True)
        del system.entries[-3:-1]
        system.row("PT", (len(system.entries), "row"))
        system.send(overlap=0)
        return system.entries[-2]

    system.row("PT", (1, "one"))
    system.send()
    system.without_load(accept_entries=[start_again_after_a_hole().label().lower()])
    relog.once()
    start_again_after_a_hole()
    assert "add RCV0003:1 to `accept_entries`" in relog.once(expect=1).stderr
    system.without_load(accept_entries=[1])
    assert "as in RCV0042:1207" in relog.once(expect=2).stderr


def test_open_cycle_needs_its_files(system, relog):
    system.without_load()
    cycle = system.begin()
    system.row("PT", (1, "one"), cycle)
    path = system.send()
    relog.once()
    assert relog.source_status()["position"] == "RCV0001:4, needs export10 on"
    system.commit(cycle)
    content = path.read_bytes()
    path.unlink()
    assert "export10 is gone" in system.refusal()
    system.directory.put(path.name, content)
    relog.once()
    assert system.rows() == [(1, "one")]


def test_cycles_without_their_start(system):
    system.without_load()
    early = system.begin()
    system.export()
    system.row("PT", (1, "one"), early)
    system.commit(early)
    system.send(overlap=0)
    assert "began before the first export" in system.relog.once().stderr
    assert system.rows() == [(1, "one")]
    system.row("PT", (2, "two"), system.begin())
    del system.entries[-2]
    assert "without FILE, JRNCDE or ENTTYP" in system.refusal()


def test_members(system, relog):
    system.without_load()
    system.row("PT", (1, "own"))
    system.row("PT", (1, "january"), member=f"{ORDERS}/JAN")
    system.row("PT", (1, "february"), member=f"{ORDERS}/FEB")
    system.add("F CR", ORDERS)
    system.row("PT", (2, "since"))
    assert "the member JAN of SHOP/ORDERS" in system.refusal()
    system.without_load({"members": ["orders", "jan"]})
    relog.once()
    assert system.rows() == [(2, "since")]
    assert system.target.rows("SELECT id, name FROM shop_orders_jan") == [(1, "january")]


def test_relative_record_number_as_key(system, relog):
    system.dds_file.write_text(dds(unique=False))
    system.configure({"rrn_column": "rrn"})
    system.copy(
        zoned(1, 20, signed=False) + copied(7, "twin"), zoned(3, 20, signed=False) + copied(7, "twin")
    )
    system.deliver()
    system.row("UP", (7, "second")).rrn = 3
    system.add("R DL", ORDERS, 1)
    system.row("PX", (2, "reused"))
    system.deliver()
    assert system.rows("rrn, id, name") == [(2, 2, "reused"), (3, 7, "second")]
    system.add("F RG", ORDERS)
    assert "it was reorganized" in system.awaits_copy("SNDJRNE").stop().stderr
    system.copy(
        zoned(1, 20, signed=False) + copied(2, "reused"), zoned(2, 20, signed=False) + copied(7, "second")
    )
    system.deliver()
    assert system.rows("rrn, id, name") == [(1, 2, "reused"), (2, 7, "second")]


def test_keyless_file(system):
    system.dds_file.write_text(dds(unique=False))
    system.copy(copied(7, "twin"), copied(7, "twin"), copied(7, "twin"))
    system.row("DL", (7, "twin"))
    system.deliver()
    system.update((7, "twin"), (7, "other"))
    system.add("F RG", ORDERS)
    system.deliver()
    assert system.rows() == [(7, "other"), (7, "twin")]


@pytest.mark.parametrize("kind", ["F MR", "D DZ", "D EF", "J SI", "C CN"])
def test_changes_that_entries_do_not_show(kind, system):
    system.copy(copied(1, "one"))
    system.deliver()
    cycle = system.begin() if kind == "C CN" else 0
    system.row("PT", (2, "two"), cycle)
    system.add(kind, ORDERS if kind[0] in "FD" else "", cycle=cycle)
    system.copy(copied(5, "restored"))
    assert "must be loaded again" in system.deliver().stderr
    assert system.rows() == [(5, "restored")]


def test_unknown_entries_stop_until_they_are_accepted(system):
    system.without_load()
    for kind in ["F OP", "F MS", "D GT", "R IL", "U XY"]:
        system.add(kind, ORDERS)
    system.add("F ZZ", "SHOP/OTHER")
    unknown = [system.add(kind, ORDERS) for kind in ["F IU", "D ZZ", "R ZZ"]]
    system.row("PT", (1, "one"))
    for count, entry in enumerate(unknown, 1):
        refusal = system.refusal()
        assert f"({entry.kind}) of SHOP/ORDERS: relog does not know" in refusal
        assert f"Add {entry.label()} to `accept_entries`" in refusal
        system.without_load(accept_entries=[entry.label() for entry in unknown[:count]])
    system.relog.once()
    assert system.rows() == [(1, "one")]


def test_changed_dds_waits_for_its_entries(system, relog):
    system.copy(copied(1, "one"))
    system.deliver()
    system.dds_file.write_text(dds(dds_line("CITY", 5), dds_line("RATE", 3, "P", 1)))
    system.row("PT", (2, "old layout"))
    system.add("D CG", ORDERS)
    system.row("PT", (3, "new layout"), more=text("Bonn", 5) + packed(Decimal("1.5"), 3, 1))
    system.deliver()
    assert system.rows("id, city, rate") == [(1, "", "0.0"), (2, "", "0.0"), (3, "Bonn", "1.5")]


def test_corrected_code_page_is_loaded_again(system, relog):
    german = packed(1, 7) + text("Bär", 10, "cp273") + copied(1, "")[14:]
    system.copy(german)
    system.row("PT", (2, "two"))
    system.deliver()
    assert system.rows() == [(1, "B{r"), (2, "two")]
    system.configure({"codepage": 273})
    system.copy(german, copied(2, "two"))
    system.deliver()
    assert system.rows() == [(1, "Bär"), (2, "two")]


def test_bad_values_and_a_cycle_that_stays_open(system, relog):
    system.without_load(on_bad_value="set_null")
    cycle = system.begin()
    system.row("PT", (1, "one"))
    system.time += timedelta(hours=2)
    system.row("PT", (2, "blank")).data = image(2, "blank")[:14] + text("", 9)
    assert "become NULL" in system.deliver().stderr
    assert system.rows("id, total") == [(1, "0.00"), (2, None)]
    process = relog.start("run")
    process.until(
        lambda: f"transaction {cycle} has been open for 2h" in str(relog.source_status()), "a warning"
    )


def test_file_that_is_no_longer_captured(system, relog):
    system.without_load({"members": ["ORDERS", "JAN"]})
    system.row("PT", (1, "one"), member=f"{ORDERS}/JAN")
    system.deliver()
    system.without_load({"members": ["ORDERS"]})
    system.row("PT", (2, "two"), member=f"{ORDERS}/JAN")
    system.deliver()
    assert [line["table"] for line in relog.read() if line.get("dropped")] == ["shop.orders_jan"]
    assert system.changes() == [("insert", 1)]


def test_alteration_without_a_new_dds(system, relog):
    system.without_load()
    alteration = system.add("D CG", ORDERS)
    system.row("PT", (1, "one"))
    assert f"entry {alteration.sequence} has changed the file, but orders.pf is as it was" in system.refusal()
    system.without_load(accept_entries=[alteration.label()])
    relog.once()
    assert system.rows() == [(1, "one")]


def test_choice_of_tables_and_columns(system, relog):
    system.without_load(
        exclude_columns=["orders.name"],
        exclude_tables=["shop.orders_jan"],
        site="plant",
        file={"members": ["ORDERS", "JAN"]},
    )
    system.row("PT", (1, "secret"))
    system.row("PT", (2, "secret"), member=f"{ORDERS}/JAN")
    system.deliver()
    assert [line["after"] for line in relog.row_changes()] == [{"id": 1, "total": "0.00"}]
    assert relog.source_status()["site"] == "plant"
    relog.run("drop", "source", "source")
    assert not relog.segments()
    assert (system.directory.path / "export10").exists()


def test_misspelt_exclusion(system, relog):
    system.without_load()
    assert_misspelt_exclusion_is_reported(relog, "orders.name", "odrers.name")


def test_excluded_field_under_another_name(system, relog):
    system.without_load(exclude_columns=["orders.name"])
    system.row("PT", (1, "secret"))
    system.deliver()
    system.dds_file.write_text(dds().replace("NAME ", "NAME#"))
    system.row("PT", (2, "secret"))
    assert "the excluded column name of shop.orders has gone, and name_ may be" in system.refusal()
    system.without_load(exclude_columns=["orders.name", "orders.NAME#"])
    assert "Write it as name_ there" in system.refusal()
    system.without_load(exclude_columns=["orders.name", "orders.name_"])
    relog.once()
    assert [line["after"] for line in relog.row_changes()] == [{"id": n, "total": "0.00"} for n in (1, 2)]


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ({"is_minimized": True}, "MINENTDTA(*NONE)"),
        ({"is_incomplete": True}, "LOB columns"),
        ({"kind": "R UP"}, "CHGJRNOBJ OBJ((SHOP/ORDERS *FILE)) ATR(*IMAGES) IMAGES(*BOTH)"),
        ({"nulls": "0"}, "NULLINDLEN(*VARLEN 3)"),
        ({"nulls": "100"}, "ID is NULL, but has no ALWNULL"),
        ({"data": bytes(30)}, "its record has 30 bytes, and the DDS describes 23"),
        ({"data": b"\x40" * 23}, "ID"),
    ],
)
def test_refused_entries(fault, advice, system, relog):
    system.without_load()
    system.row("PT", (1, "one"))
    vars(system.row("PT", (2, "two"))).update(fault)
    refusal = system.refusal()
    assert "export10: entry 4 (R " in refusal
    assert advice in refusal
    assert system.changes() == [("insert", 1)]
    assert advice in relog.start("check").fail().output


def test_cut_off_exports(system, relog):
    system.row("PT", (1, "one"))
    system.row("PT", (2, "two"))
    for content, keys, cause in [
        (outfile(system.entries, 20), "entry_data_length: 20", "DSPJRN ENTDTALEN(*VARLEN 23)"),
        (outfile(system.entries), "entry_data_length: 100", "record 2 at offset 709"),
        (outfile(system.entries)[:-1], "entry_data_length: 120", "record 2"),
        (buffer(system.entries)[:-1], "format: rjne0200", "ends within a buffer"),
    ]:
        (relog.directory / "export").write_bytes(content)
        assert cause in decode(relog, "orders.pf", "export", "--set", f"{{file: {ORDERS}, {keys}}}", expect=1)


@pytest.mark.parametrize("room", [23, 25])
def test_altered_record_that_outgrows_the_export(room, system, relog):
    system.without_load(entry_data_length=room)
    system.row("PT", (1, "one"))
    system.directory.send(outfile(system.export(), room))
    relog.once()
    system.dds_file.write_text(dds(dds_line("CITY", 5)))
    system.add("D CG", ORDERS)
    system.row("PT", (2, "two"), more=text("Bonn", 5))
    entries = system.export()
    path = system.directory.send(outfile(entries, room))
    assert "ENTDTALEN(*VARLEN 28)" in relog.once(expect=1).stderr
    system.without_load(entry_data_length=28)
    system.directory.put(path.name, outfile(entries, 28))
    relog.once()
    assert system.rows("id, city") == [(1, ""), (2, "Bonn")]


def test_before_image_without_its_update(system, relog):
    system.without_load()
    system.row("PT", (1, "one"))
    lone = system.row("UB", (1, "one"))
    system.row("DL", (1, "one"))
    assert f"add {lone.label()} to `accept_entries`" in system.refusal()
    system.without_load(accept_entries=[lone.label()])
    last = system.row("UB", (2, "two"))
    system.change_receiver(reset=True)
    assert "Add the before image (R UB) of that record" in system.refusal()
    system.without_load(accept_entries=[lone.label(), last.label()])
    relog.once()
    assert system.changes() == [("insert", 1), ("delete", 1)]


def test_time_zone(system, relog):
    system.without_load(time_zone="Europe/Berlin")
    for number, time in enumerate(["01-05 10:00", "10-25 02:50", "10-25 02:05", "10-25 03:05"]):
        system.row("PT", (number, "row")).time = datetime.fromisoformat(f"2026-{time}")
    system.deliver()
    times = [line["commit_time"][5:16] for line in relog.row_changes()]
    assert times == ["01-05T09:00", "10-25T00:50", "10-25T01:05", "10-25T02:05"]
    system.configure(time_zone="Europe/Bonn")
    assert "is no time zone" in relog.run("check", expect=2).output


@pytest.mark.chaos
def test_kills_with_cycles_open_across_files(system, relog, rng, pytestconfig):
    system.without_load()
    cycles, expected, number = {}, [], 0
    for _ in range(pytestconfig.getoption("rounds")):
        for _ in range(3):
            for number in range(number + 1, number + 1500):  # noqa: B020
                if len(cycles) < 6:
                    cycles[system.begin()] = []
                cycle = rng.choices(list(cycles), range(1, len(cycles) * 20, 20))[0]
                system.row("PT", (number, "row"), cycle)
                cycles[cycle].append(number)
                if rng.random() < 0.05:
                    commits = rng.random() < 0.8
                    system.add("C CM" if commits else "C RB", cycle=cycle)
                    expected += cycles.pop(cycle) * commits
            system.send(overlap=rng.randint(1, 200))
        process = relog.start("run")
        goal = rng.randint(0, len(expected))
        process.until(
            lambda goal=goal: system.target.count("shop_orders") >= goal, "some rows", interval=0.002
        )
        process.kill()
    relog.once()
    assert cycles
    assert system.changes() == [("insert", number) for number in expected]
    assert [row[0] for row in system.rows()] == sorted(expected)
