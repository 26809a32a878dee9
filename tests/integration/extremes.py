"""A table with a column of every built-in type, holding its extreme and awkward values."""

from harness.database import quote

_TEXTS = ["", " ", "\\N", "\\.", "NULL", "tab\t line\n return\r back\\ '\"", "é漢😀\U0010ffff\x01\x7f", "007"]
_JSON = ["null", '""', '{"a": [1e400, -0.10, {"b": "\\"\\n😀"}],  "a": 2}', "123456789012345678901234567890"]
_FLOAT_EDGES = ["NaN", "Infinity", "-Infinity", "0", "0.1"]
_TIMESTAMPS = ["infinity", "-infinity", "4713-01-01 00:00:00 BC", "294276-12-31 23:59:59.999999", "epoch"]

VALUES = {
    "boolean": ["t", "f"],
    "smallint": ["-32768", "32767", "0"],
    "integer": ["-2147483648", "2147483647"],
    "bigint": ["-9223372036854775808", "9223372036854775807", "9007199254740993"],
    "numeric": ["NaN", "9" * 1000, "-0." + "0" * 999 + "1", "1.10", "0", "100"],
    "numeric(38,10)": ["-" + "9" * 28 + "." + "9" * 10, "0"],
    "real": [*_FLOAT_EDGES, "3.4028235e38", "1e-45"],
    "double precision": [*_FLOAT_EDGES, "1.7976931348623157e308", "5e-324", "0.30000000000000004"],
    "money": ["-92233720368547758.08", "92233720368547758.07"],
    "text": _TEXTS,
    "varchar(40)": _TEXTS,
    "char(5)": ["", "a", "ééééé"],
    '"char"': ["a", "\\", ""],
    "name": ["", "n" * 63],
    "bytea": ["", "\\x00", "\\x" + bytes(range(256)).hex()],
    "date": ["infinity", "-infinity", "4713-01-01 BC", "5874897-12-31", "0001-01-01", "2024-02-29"],
    "time": ["00:00", "24:00", "23:59:59.999999"],
    "timetz": ["00:00+15:59", "24:00-15:59", "12:00:00.000001+05:45"],
    "timestamp": _TIMESTAMPS,
    "timestamp(0)": ["2017-03-12 02:30:00"],
    "timestamptz": [*_TIMESTAMPS, "1883-11-18 12:00:00 America/New_York", "0001-01-01 00:00+14"],
    "interval": ["178000000 years", "-178000000 years", "0", "-1 mon +2 days -00:00:00.000001", "100 hours"],
    "interval year to month": ["-1 year -2 months"],
    "uuid": ["00000000-0000-0000-0000-000000000000", "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF"],
    "json": [*_JSON, '{\n\t"nul": "\\u0000"\n}'],
    "jsonb": _JSON,
    "jsonpath": ['strict $.a[*] ? (@ > 1 && @ like_regex "^\\\\d")'],
    "xml": ["<a b='1'>&amp;é\n</a>", "only text"],
    "inet": ["0.0.0.0/0", "255.255.255.255", "::ffff:1.2.3.4/127"],
    "cidr": ["0.0.0.0/0", "ffff::/16"],
    "macaddr": ["00:00:00:00:00:00", "ff:ff:ff:ff:ff:ff"],
    "macaddr8": ["ff:ff:ff:ff:ff:ff:ff:ff"],
    "bit(9)": ["000000000", "100000001"],
    "varbit": ["", "0", "01" * 100],
    "point": ["(1e308,-1e-308)", "(NaN,Infinity)"],
    "line": ["{1,-1,0.1}"],
    "lseg": ["[(0,0),(0.1,1)]"],
    "box": ["(1,4),(0,0)", "(2,2),(0,0)"],
    "path": ["[(0,0),(1,1)]", "((0,0),(1,1),(2,0))"],
    "polygon": ["((0,0),(1,1),(2,0))"],
    "circle": ["<(0,0),0>", "<(1,1),1e300>"],
    "tsvector": ["", "'it''s':1A,16383 'é'"],
    "tsquery": ["'a':*B & !('b' <2> 'c')"],
    "int4range": ["empty", "(,)", "[-2147483648,2147483647)"],
    "int8range": ["[-9223372036854775808,)"],
    "numrange": ["(0.10,1e30]"],
    "tsrange": ["[-infinity,infinity]"],
    "tstzrange": ['["2020-01-01 00:00+05:45",)'],
    "daterange": ['["4713-01-01 BC",infinity)'],
    "oid": ["0", "4294967295"],
    "tid": ["(4294967295,65535)"],
    "xid": ["4294967295"],
    "xid8": ["18446744073709551615"],
    "cid": ["4294967295"],
    "pg_lsn": ["0/0", "FFFFFFFF/FFFFFFFF"],
    "pg_snapshot": ["10:20:10,14"],
    "txid_snapshot": ["10:20:"],
    "refcursor": ["a cursor"],
    "aclitem": ["postgres=r/postgres"],
    "int2vector": ["1 -32768"],
    "oidvector": ["1 4294967295"],
    "regclass": ["pg_class"],
    "regcollation": ['"C"'],
    "regconfig": ["english"],
    "regdictionary": ["simple"],
    "regnamespace": ["pg_catalog"],
    "regoper": ["||/"],
    "regoperator": ["+(integer,integer)"],
    "regproc": ["now"],
    "regprocedure": ["abs(integer)"],
    "regrole": ["postgres"],
    "regtype": ["timestamptz"],
    "integer[]": ["{}", "{NULL}", "{{1,2},{3,4}}", "[-2:-1]={1,2}"],
    "text[]": ['{"",NULL,"NULL","a,b","\\\\","\\"","{}","\n"}'],
    "bytea[]": ['{"\\\\x00ff"}'],
    "timestamptz[]": ['{infinity,"2020-01-01 00:00+05:45"}'],
    "box[]": ["{(1,1),(0,0);(2,2),(1,1)}"],
}

VALUES_SINCE_14 = {
    "numeric": [*VALUES["numeric"], "Infinity", "-Infinity"],
    "int4multirange": ["{}", "{[1,2),[5,)}"],
    "int8multirange": ["{(,9223372036854775807)}"],
    "nummultirange": ["{[0.10,0.2]}"],
    "tsmultirange": ["{[-infinity,2020-01-01)}"],
    "tstzmultirange": ["{[2020-01-01,infinity]}"],
    "datemultirange": ["{[2020-01-01,2020-02-01)}"],
}

VALUES_SINCE_17 = {"interval": [*VALUES["interval"], "infinity", "-infinity"]}

# The server accepts no input for these.
_INTERNAL = "gtsvector|pg_brin_.*|pg_dependencies|pg_mcv_list|pg_ndistinct|pg_node_tree"


def _values(database):
    version = database.connection.server_version // 10000
    return VALUES | (VALUES_SINCE_14 if version >= 14 else {}) | (VALUES_SINCE_17 if version >= 17 else {})


def create(database):
    """Each column is named after its type."""
    columns = ", ".join(f"{quote(name)} {name}" for name in _values(database))
    database.sql(f"CREATE TABLE extremes (id int PRIMARY KEY, {columns})")


def fill(database, first_id=1):
    """Returns how many rows that took. The last is all NULL."""
    columns = _values(database).values()
    count = max(map(len, columns)) + 1
    for index in range(count):
        cells = [values[index] if index < len(values) else None for values in columns]
        database.rows(
            f"INSERT INTO extremes VALUES (%s{', %s' * len(cells)}) RETURNING 1", first_id + index, *cells
        )
    return count


def rotate(database):
    """Updates the rows with ids below 100, each to the values of the next."""
    names = ", ".join(map(quote, _values(database)))
    following = "other.id = extremes.id % (SELECT count(*) FROM extremes WHERE id < 100) + 1"
    values = f"SELECT {names} FROM extremes other WHERE {following}"
    database.sql(f"UPDATE extremes SET ({names}) = ({values}) WHERE id < 100")


def types_left_out(database):
    return database.column(
        """SELECT typname FROM pg_type
           WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm') AND typname !~ %s
             AND oid NOT IN (SELECT atttypid FROM pg_attribute WHERE attrelid = 'extremes'::regclass)""",
        f"^(_.*|{_INTERNAL})$",
    )
