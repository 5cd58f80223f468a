import io
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_nova.errors import ConfigError, DataError
from tests.files.reading import load, source_of, table_of


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def column(folder, cells, **options):
    rows = [[], [None, "k", "v"], *([None, "x", cell] for cell in cells)]
    return load(folder, {"t.xlsx": workbook(S=rows)}, **options).to_pydict().get("v")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ([1, "2", None], {}, [1, 2, None]),
        ([1, "0042"], {}, ["1", "0042"]),
        ([1.234, 2], {"decimalMark": ","}, [Decimal("1.234"), 2]),
        ([1.5, "1,234"], {"decimalMark": "."}, [1.5, 1234]),
        ([True, False], {}, [True, False]),
        ([date(2024, 1, 2), "31/01/2024"], {}, [date(2024, 1, 2), date(2024, 1, 31)]),
        ([date(2024, 1, 2), datetime(2024, 1, 2, 3)], {}, [datetime(2024, 1, 2), datetime(2024, 1, 2, 3)]),
        ([time(), time(9, 30)], {}, [time(), time(9, 30)]),
        ([timedelta(hours=26)], {}, ["PT93600S"]),
        ([1, "#N/A"], {"nullValues": ["#N/A"]}, [1, None]),
        ([1, "#N/A"], {"types": {"v": "varchar"}}, ["1", "#N/A"]),
        (["#REF!", "=1+1"], {"exclude": ["v"]}, None),
        ([1, 2, 3], {"footerRows": 1}, [1, 2]),
        ([], {}, []),
    ],
)
def test_cells(tmp_path, cells, options, expected):
    assert column(tmp_path, cells, **options) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1, "#DIV/0!"], "row 4, column 'v': the cell holds the error #DIV/0!"),
        ([1, "=1+1"], "row 4, column 'v': the formula was saved without its result"),
        ([date(2024, 1, 2), date(1850, 1, 1)], "row 4, column 'v': .* a date before 1900"),
        ([date(1850, 1, 1)], "row 3, column 'v': .* a date before 1900"),
        ([1.5, "1,234"], "column 'v': number cells are mixed with text"),
    ],
)
def test_cells_without_a_sure_value_are_refused(tmp_path, cells, message):
    with pytest.raises(DataError, match=f"^t.xlsx, sheet 'S', {message}"):
        column(tmp_path, cells)


def test_no_sheet_is_lost(tmp_path):
    files = {"Book.XLSX": workbook(Blank=[], Jan=[["Sales"], [], ["a", "b"], [1, 2]], Feb=[["A"], [3]])}
    assert source_of(tmp_path, files).discover() == ["Book Jan", "Book Feb"]
    assert load(tmp_path, files, table="all").to_pydict() == {"a": [1, 3], "b": [2, None]}
    assert table_of(source_of(tmp_path, files, sheet="feb"), "book").to_pydict() == {"A": [3]}
    with pytest.raises(ConfigError, match="set `sheet` to one of Blank, Jan, Feb"):
        load(tmp_path, files, sheet="Mar")


def test_a_broken_workbook_fails_only_its_own_table(tmp_path):
    source = source_of(tmp_path, {"bad.xlsx": "a,b\n", "good.xlsx": workbook(S=[["a"], [1]])})
    assert table_of(source, "good").to_pydict() == {"a": [1]}
    with pytest.raises(DataError, match=r"bad\.xlsx: cannot be read as spreadsheet"):
        table_of(source, "bad")


def test_open_document(tmp_path):
    cells = ['"string"><text:p>a</text:p>', '"float" office:value="1.5">']
    rows = "".join(
        f"<table:table-row><table:table-cell office:value-type={cell}</table:table-cell></table:table-row>"
        for cell in cells
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    assert load(tmp_path, {"t.ods": buffer.getvalue()}).to_pydict() == {"a": [1.5]}


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.decimals(-(10**9), 10**9, places=3),
            st.dates(date(1900, 3, 1)),
            st.text('a0,"<&\né ').map("t{}".format),
        ),
        min_size=1,
    )
)
def test_any_row_survives(folder, rows):
    table = load(folder, {"t.xlsx": workbook(S=[("n", "d", "s"), *rows])})
    assert [tuple(row.values()) for row in table.to_pylist()] == rows
