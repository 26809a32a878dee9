"""The DDS of IBM i's physical files, through `relog decode`."""

import struct
from decimal import Decimal

import pytest

from harness.host_records import binary, packed, text, varying, zoned
from harness.ibmi_journal import Journal, buffer, dds_line
from harness.installations import SAMPLES
from ibmi_support import dds, decode
from support import require


def test_every_type_of_the_sample(relog):
    sample = SAMPLES / "mainframe" / "isphere" / "TYPES_DDS.PF"
    require(sample.exists(), f"{sample} is absent")
    fields = {
        "d_bin1": (binary(-1, 2), -1),
        "d_bin2": (binary(9999, 2), 9999),
        "d_bin4": (binary(-999999999, 4), -999999999),
        "d_bin8": (binary(10**18 - 1, 8), 10**18 - 1),
        "d_real": (struct.pack(">f", 1.5), 1.5),
        "d_double": (struct.pack(">d", -0.1), -0.1),
        "d_zoned": (zoned(Decimal("-666.66"), 30, 5), "-666.66000"),
        "d_packed": (packed(Decimal("777.77"), 30, 5), "777.77000"),
        "d_char273": (text("öäüß", 20, "cp273"), "öäüß"),
        "d_char37": (text("öäüß", 20), "öäüß"),
        "d_varchar": (varying("Ä ", 100, "cp273"), "Ä "),
        "d_binary": (bytes(20), "A" * 27 + "="),
        "d_varbin": (b"\0\1\xff".ljust(102, b"\0"), "/w=="),
        "d_date_iso": (text("2017-08-25", 10), "2017-08-25"),
        "d_time_iso": (text("20.15.17", 8), "20:15:17"),
        "d_tmstmp": (text("1970-01-01-23.59.59.999999", 26), "1970-01-01T23:59:59.999999"),
        "d_date_eur": (text("02.01.1970", 10), "1970-01-02"),
        "d_date_jul": (text("70.032", 6), "1970-02-01"),
        "d_time_hms": (text("23:59:58", 8), "23:59:58"),
        "d_time_usa": (text("11:59 PM", 8), "23:59:00"),
        "d_graphic": ("漢字".ljust(20).encode("utf-16-be"), "漢字"),
        "d_vargra": ((b"\0\2" + "é€".encode("utf-16-be")).ljust(42, b"\0"), "é€"),
        "d_bool": (text("1", 1), "1"),
        "d_nullable": (text("", 10), None),
    }
    layout = decode(relog, sample, "--layout")
    assert [(field["column"], field["size"]) for field in layout] == [
        (name, len(stored)) for name, (stored, _) in fields.items()
    ]
    journal = Journal()
    journal.add("R PT", "L/TYPES", 1, b"".join(stored for stored, _ in fields.values()), nulls="0" * 23 + "1")
    (relog.directory / "export").write_bytes(buffer(journal.entries))
    (line,) = decode(relog, sample, "export", "--set", "{file: l/types, format: rjne0200}")
    assert line["after"] == {name: value for name, (_, value) in fields.items()}
    assert (line["table"], line["key"], line["last"]) == ("l.types", {"d_bin4": -999999999}, True)


def test_dds_as_people_keep_it(relog):
    lines = dds().splitlines()
    forms = [
        "\ufeff" + "\r\n\r\n".join(lines).lower() + "\r\n\x1a",
        "\n".join(f"{number:04}00260105{line:80}comment" for number, line in enumerate(lines)),
        "\n".join(f"{number:05}{line[5:]}" for number, line in enumerate(lines)),
        dds().replace("     A" + " " * 10, "     A\t\t").replace("\n", "\n      * größer\n"),
    ]
    layouts = []
    for form in [dds(), *forms]:
        (relog.directory / "file.pf").write_text(form)
        layouts.append(decode(relog, "file.pf", "--layout"))
    assert [(field["field"], field["offset"]) for field in layouts[0]] == [
        ("ID", 0),
        ("NAME", 4),
        ("TOTAL", 14),
    ]
    assert layouts[1:] == layouts[:1] * len(forms)


def test_dds_references(relog):
    (relog.directory / "fldref.pf").write_text(dds())
    lines = [dds_line(keywords="REF(SHOP/FLDREF)"), dds_line("R R1"), dds_line("TOTAL R")]
    lines += [
        dds_line("CUST# R", "+2", keywords="REFFLD(NAME)"),
        dds_line("CUST$ R", keywords="REFFLD(CUST# *SRC)"),
    ]
    (relog.directory / "file.pf").write_text("".join(lines))
    assert "file.pf:3: TOTAL refers to the file FLDREF" in decode(relog, "file.pf", "--layout", expect=2)
    layout = decode(relog, "file.pf", "--layout", "--set", "{references: {fldref: fldref.pf}}")
    assert [(field["column"], field["size"], field["nullable"]) for field in layout] == [
        ("total", 9, False),
        ("cust_", 12, False),
        ("cust_2", 12, False),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            dds_line("X", 5, keywords="VARLNE"),
            ":7: VARLNE is no keyword of a physical file. Did you mean VARLEN",
        ),
        (dds_line("X", kind="L", keywords="DATFMT(*JOB)"), ':7: DATFMT cannot take "*JOB"'),
        (dds_line("X", 5, keywords="TEXT('open)"), ":7: a quote is open"),
        (dds_line("X", "5 ", "A"), ":7: columns 30 to 34"),
        (dds_line("X", 19, "B", 0), "line 7, field X: a binary field"),
        (dds_line("ID", 5), ":7: there are two fields ID"),
        ("     A\tX\t5A\n", "Replace its tabs"),
    ],
)
def test_wrong_dds(line, cause, relog):
    (relog.directory / "file.pf").write_text(dds(line))
    assert cause in decode(relog, "file.pf", "--layout", expect=2)
