import os
import tempfile
from datetime import date
from decimal import Decimal

import pytest
from pydantic import ValidationError

from airflow_nova.errors import ConfigError
from airflow_nova.providers.files import folder_files
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from tests.files.reading import load, source_of, table_of

ONE = "a\n1\n"


def test_a_table_per_matching_file(tmp_path):
    files = {"data/Order Lines.csv": ONE, "data/b.v2.TSV": ONE, "data/old/c.csv": ONE}
    source = source_of(tmp_path, files, files="data/*")
    assert source.discover() == ["Order Lines", "b.v2"]
    assert table_of(source, "order_lines").to_pydict() == {"a": [1]}
    with pytest.raises(ConfigError, match=r"name one of Order Lines, b\.v2"):
        table_of(source, "c")


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"a.csv": ONE}, {"files": "*.json"}, r"no file matches '\*.json'"),
        ({"x/a.csv": ONE, "y/A.json": "[]"}, {}, "x/a.csv and y/A.json would both be the table a"),
        ({"a.dat": ONE}, {}, "set `format`"),
        ({"a.parquet.gz": ONE}, {}, "unpack it"),
        ({"a.csv": ONE}, {"exclude": ["b"]}, "`exclude` names the column 'b'"),
    ],
)
def test_wrong_settings(tmp_path, files, options, message):
    with pytest.raises(ConfigError, match=message):
        load(tmp_path, files, **options)


@pytest.mark.parametrize("options", [{"encoding": "base64"}, {"encoding": "x"}, {"delimiter": "\\t"}])
def test_options_are_checked_before_a_load(options):
    with pytest.raises(ValidationError):
        SourceOptions(files="*", **options)


def test_format_overrides_the_name(tmp_path):
    assert load(tmp_path, {"a.dat": ONE}, format="csv").to_pydict() == {"a": [1]}


def test_gathered_files_share_columns_and_types_but_not_notations(tmp_path):
    files = {
        "1.csv": "Order ID,price,zip,day,secret\n1,1.125,10115,01/31/2024,01/02/2024\n",
        "2.csv": "price;order_id;zip;day\n1.000,5;2;0042;31/01/2024\n",
        "3.jsonl": '{"orderId": 3, "price": 7, "new": true}\n',
    }
    assert load(tmp_path, files, exclude=["secret"], table="orders").to_pydict() == {
        "Order ID": [1, 2, 3],
        "price": [Decimal("1.125"), Decimal("1000.5"), 7],
        "zip": ["10115", "0042", None],
        "day": [date(2024, 1, 31), date(2024, 1, 31), None],
        "new": [None, None, True],
    }


def test_names_that_collide_in_one_file_stay_apart(tmp_path):
    assert load(tmp_path, {"t.csv": "a b,A_B\n1,2\n"}).to_pydict() == {"a b": [1], "A_B": [2]}


def test_a_large_table_spills_splits_and_cleans_up(tmp_path, small_blocks, monkeypatch):
    spill = tmp_path / "spill"
    spill.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spill))
    monkeypatch.setattr("airflow_nova.providers.files.spool.MEMORY_BYTES", 500)
    monkeypatch.setattr("airflow_nova.providers.files.table.PART_BYTES", 1000)
    source = source_of(tmp_path, {"t.csv": "n\n" + "".join(f"{n}\n" for n in range(500))})
    left_by_a_kill, unrelated = spill / "nova-scratch-old", spill / "nova-demo"
    for folder in (left_by_a_kill, unrelated):
        folder.mkdir()
        os.utime(folder, (0, 0))
    with source.read("t", TableOptions()) as read:
        assert len(read.parts) > 1
        [in_use] = {*spill.iterdir()} - {unrelated}
        os.utime(in_use, (0, 0))
        assert table_of(source, "t")["n"].to_pylist() == list(range(500))
        assert in_use.exists()
    assert list(spill.iterdir()) == [unrelated]


def test_a_folder_gives_its_regular_files_and_is_never_left(tmp_path):
    root = tmp_path / "root"
    (root / "in").mkdir(parents=True)
    for path in (root / "in/a.csv", root / "b.csv", tmp_path / "outside.csv"):
        path.write_text(ONE)
    os.mkfifo(root / "in/pipe.csv")
    assert folder_files(root, "**/*.csv") == {"b.csv": root / "b.csv", "in/a.csv": root / "in/a.csv"}
    (root / "link.csv").symlink_to(tmp_path / "outside.csv")
    (root / "up").symlink_to(tmp_path)
    for pattern in ("../*.csv", str(tmp_path / "*.csv"), "*.csv", "up/*.csv"):
        with pytest.raises(ConfigError):
            folder_files(root, pattern)
    with pytest.raises(ConfigError, match="cannot list"):
        folder_files(tmp_path / "missing", "*")
