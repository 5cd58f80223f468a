import gzip
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airflow_nova.errors import DataError
from tests.files.reading import load

CLEAN = "id,name,price,day\n1,Zoë,1234.50,2024-01-31\n2,Bob,0.25,2024-02-01\n"
ROWS = [
    {"id": 1, "name": "Zoë", "price": Decimal("1234.50"), "day": date(2024, 1, 31)},
    {"id": 2, "name": "Bob", "price": Decimal("0.25"), "day": date(2024, 2, 1)},
]
SAVED = {
    "clean": (CLEAN, {}),
    "no last line break": (CLEAN.strip(), {}),
    "bom and crlf": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "cr": (CLEAN.replace("\n", "\r"), {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "sep line": ("sep=:\n" + CLEAN.replace(",", ":"), {}),
    "delimiter": (CLEAN.replace(",", "~"), {"delimiter": "~"}),
    "german": ("id;name;price;day\n1;Zoë;1.234,50;31.01.2024\n2;Bob;0,25;01.02.2024\n", {}),
    "american": ('id,name,price,day\n1,Zoë,"1,234.50",1/31/2024\n2,Bob,.25,2/1/2024\n', {}),
    "spaced": (CLEAN.replace(",", ", ").replace("Bob", '"Bob"'), {}),
    "padded header": (CLEAN.replace("id,name", " id , name "), {}),
    "empty rows": ("\n" + CLEAN.replace("\n", "\n\n,,,\n , \n"), {}),
    "empty columns": ("".join(f",{line},,\n" for line in CLEAN.splitlines()), {}),
    "title": ("Sales\nMarch,,,\n\n" + CLEAN, {}),
    "wide title": ("Sales,March\n" + CLEAN, {"headerRow": 2}),
    "footer": (CLEAN + "Total,,1234.75,\n\n(2 rows)\n,,,\n", {"footerRows": 2}),
    "cp1252": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "utf-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
}
REFUSED = {
    "long row": ('code,note\n0042,""\n0043,\n0044,x,extra\n', "line 4: '0044,x,extra' has 3 fields"),
    "long row after long values": ('a,b\n1,"x\ny"\n\n2,3,4\n', "line 5: .* has 3 fields"),
    "short row": ("a,b\n1,2\n3\n", "line 3: '3' has 1 fields"),
    "open quote": ('a,b\n1,"x\n2,y\n', "line 2: .* opens a quoted field"),
    "text after a quote": ('a,b\n1,x\n2,"y"z\n', "line 3: .* opens a quoted field"),
    "wrong encoding": (CLEAN.encode("cp1252"), "line 2: .*`encoding`"),
    "utf-16 without a mark": ("a,b\n1,2\n".encode("utf-16-le"), "`encoding`"),
    "empty": ("\n", "is empty"),
    "same name twice": ("a,a\n1,2\n", "columns 1 and 2 are both named 'a'"),
    "no header": ("1,Ann\n2,Bob\n", "line 1: .* looks like data; set `headerRow`"),
    "title or name": ("name\nAnn\nSmith, John\nDoe, Jane\n", "may be a title .*`headerRow`"),
    "unnamed column": ("Sales,March,\na,b,c\n1,2,3\n", "line 2: column 3 .*`headerRow`"),
    "two delimiters": ("a;b,c\n1;2,3\n", "`delimiter`"),
    "totals": (CLEAN + "Total,,1234.75,\n", "line 4: .*`footerRows`"),
}


@pytest.mark.parametrize(("content", "options"), SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, content, options):
    assert load(tmp_path, {"t.csv": content}, **options).to_pylist() == ROWS


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_broken_or_ambiguous_file_names_the_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=f"^t.csv.*{message}"):
        load(tmp_path, {"t.csv": content})


@pytest.mark.parametrize(
    ("content", "options", "columns"),
    [
        ('c,n\n0042,""\n0043,\n0044,NA\n', {}, {"c": ["0042", "0043", "0044"], "n": ["", None, "NA"]}),
        ('a,b\n5" nail,x \n', {}, {"a": ['5" nail'], "b": ["x "]}),
        ("a,b\n", {}, {"a": [], "b": []}),
        ('a\nx\n\n""\ny;z\nw\n', {}, {"a": ["x", "", "y;z", "w"]}),
        (",a\nx,y\n", {}, {"column_1": ["x"], "a": ["y"]}),
        ("1,Ann\n", {"headerRow": 0}, {"column_1": [1], "column_2": ["Ann"]}),
        ("a,b\nTotal,1\n", {"footerRows": 0}, {"a": ["Total"], "b": [1]}),
        ("a,b\n1,NA\nNA,x\n", {"nullValues": ["NA"]}, {"a": [1, None], "b": [None, "x"]}),
    ],
)
def test_values(tmp_path, content, options, columns):
    assert load(tmp_path, {"t.csv": content}, **options).to_pydict() == columns


def test_gzip_and_a_cut_off_archive(tmp_path):
    packed = gzip.compress(CLEAN.encode())
    assert load(tmp_path, {"T.CSV.GZ": packed}).to_pylist() == ROWS
    with pytest.raises(DataError, match="check that it is complete"):
        load(tmp_path, {"t.csv.gz": packed[:-9]})


def test_the_last_block_decides_types_and_knows_its_lines(tmp_path, small_blocks):
    files = {"t.csv": "a,b\r\n" + '1,x\r\n\r\n2,"y\r\nz"\r\n \r\n' * 40 + "007,end\r\n"}
    assert load(tmp_path, files)["a"].to_pylist() == ["1", "2"] * 40 + ["007"]
    with pytest.raises(DataError, match="line 202, column 'a': '007' does not fit boolean"):
        load(tmp_path, {"t.csv": files["t.csv"].replace("2", "0")}, types={"a": "boolean"})


def test_an_endless_row_is_refused(tmp_path, small_blocks, monkeypatch):
    monkeypatch.setattr("airflow_nova.providers.files.delimited_blocks.MAX_RECORD_BYTES", 200)
    with pytest.raises(DataError, match="line 3: the row is longer than"):
        load(tmp_path, {"t.csv": 'a,b\n1,2\n3,"' + "x\n" * 300})


def field(value, delimiter):
    if value is None:
        return ""
    is_plain = value and not value.startswith('"') and not set(value) & {delimiter, "\r", "\n"}
    return value if is_plain else '"' + value.replace('"', '""') + '"'


awkward = st.none() | st.text('a0 ,;\t"\r\n\\\0é\ufeff\U0001f600', max_size=30)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(awkward, awkward)), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_text_survives_wherever_a_block_ends(folder, small_blocks, pairs, delimiter, line_break):
    rows = [(first, "x", last) for first, last in pairs]
    lines = [delimiter.join(field(value, delimiter) for value in row) for row in [("a", "b", "c"), *rows]]
    types = {"a": "varchar", "c": "varchar"}
    table = load(folder, {"t.csv": line_break.join(lines)}, types, delimiter=delimiter, headerRow=1)
    assert [tuple(row.values()) for row in table.to_pylist()] == rows
