import json
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airflow_nova.errors import DataError
from tests.files.reading import load


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
@pytest.mark.parametrize(
    "content",
    ['[{"a": 1}, {"b": "x"}]', '\ufeff{"a":1}\r\n\r\n{"b":"x"}', '\n[\n {"a": 1},\n {"b": "x"}\n]\n'],
)
def test_arrays_and_lines_under_either_name(tmp_path, name, content):
    assert load(tmp_path, {name: content}).to_pydict() == {"a": [1, None], "b": [None, "x"]}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["9007199254740993", "null"], [9007199254740993, None]),
        (["12345678901.123456789012345"], [Decimal("12345678901.123456789012345")]),
        (["1e5"], [1e5]),
        (['"42"', '"true"'], ["42", "true"]),
        (['"42"'], ["42"]),
        (["1.10", '"x"', "true"], ["1.10", "x", "true"]),
        (['""', '"null"', '"a\\u0000b"'], ["", "null", "a\0b"]),
        (['"2024-01-31"'], [date(2024, 1, 31)]),
        (['{"n": [0.10000000000000000001, "a: b"]}'], ['{"n":[0.10000000000000000001,"a: b"]}']),
    ],
)
def test_values_arrive_exactly(tmp_path, values, expected):
    content = "".join(f'{{"v": {value}}}\n' for value in values)
    assert load(tmp_path, {"t.jsonl": content}, decimalMark=",")["v"].to_pylist() == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", '{"a":1}\n\n{"a":NaN}\n', "line 3: .*NaN"),
        ("t.jsonl", '{"a":1}\n[1]\n', "line 2: expected a JSON object"),
        ("t.jsonl", '{"a":1}\n{"a":1,"a":2}\n', "line 2: the key 'a' appears 2 times"),
        ("t.jsonl", '{"a":"\\ud800x"}\n', "line 1"),
        ("t.jsonl", '{"a":' + "[" * 5000 + "]" * 5000 + "}", "line 1"),
        ("t.json", '[{"a":1},{"a":01},{"a":3}]', "record 2: "),
        ("t.json", '[{"a":1},{"a":1,"a":2},{}]', "record 2: the key 'a'"),
        ("t.json", '[{"a":1},\n{"a":2}', "line 2.* cut short"),
        ("t.json", '[{"a":1},2]', "expected an object"),
        ("t.json", '[{"a":1} {"a":2}]', "expected ','"),
        ("t.json", '[{"a":1}]\n[{"a":2}]', "line 2.* follows the end"),
        ("t.json", '{"x":[{"a":1}],"y":[{"a":2}]}', 'both "x" and "y" hold records'),
        ("t.json", '{"a":1}', "set `format` to jsonl"),
        ("t.json", '{"data":[]}', "holds no record"),
        ("t.json", "", "holds no record"),
        ("t.json", json.dumps([{str(key): 1 for key in range(10_001)}]), "over 10000 different keys"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_say_where(tmp_path, name, content, message):
    with pytest.raises(DataError, match=f"^{name}.*{message}"):
        load(tmp_path, {name: content})


text = st.text('a"\\/{}[],:\n\0é\u2028\U0001f600 ', max_size=12)
nested = st.recursive(st.integers() | text, lambda v: st.lists(v) | st.dictionaries(text, v), max_leaves=4)
record = st.fixed_dictionaries(
    {"s": st.none() | text, "n": st.integers(-(10**37), 10**37), 'k:"': st.lists(nested, max_size=2)},
    optional={"f": st.floats(allow_nan=False, allow_infinity=False)},
)


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(record, min_size=1, max_size=6), st.sampled_from(["lines", "array", "wrapped"]), st.booleans()
)
def test_any_record_survives_wherever_a_block_ends(folder, small_blocks, records, shape, escaped):
    if shape == "lines":
        files = {"t.jsonl": "\n".join(json.dumps(record, ensure_ascii=escaped) for record in records)}
    else:
        whole = records if shape == "array" else {"tags": [1], "data": records, "page": {"n": [{}]}, "z": 12}
        files = {"t.json": json.dumps(whole, ensure_ascii=escaped, indent=1 if escaped else None)}
    for row, record in zip(load(folder, files).to_pylist(), records, strict=True):
        assert (row["s"], row["n"], json.loads(row['k:"'])) == (record["s"], record["n"], record['k:"'])
        assert (row.get("f") if row.get("f") is None else float(row["f"])) == record.get("f")
