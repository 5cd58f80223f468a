import pytest

from airflow_nova.resources.patterns import find_files, matching

PATHS = [
    "a.csv",
    "data/B.CSV",
    "data/a.csv",
    "data/.a.csv",
    "data/~$a.csv",
    "data/x/y/a.csv",
    "data/[1].csv",
    ".git/a.csv",
]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.csv", ["a.csv"]),
        ("./data/?.csv", ["data/B.CSV", "data/a.csv"]),
        ("**/a.csv", ["a.csv", "data/a.csv", "data/x/y/a.csv"]),
        ("data/x/**", ["data/x/y/a.csv"]),
        ("data/[1].csv", ["data/[1].csv"]),
        ("data", []),
    ],
)
def test_a_folder_and_a_list_of_paths_match_alike(tmp_path, pattern, expected):
    for path in PATHS:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    assert matching(pattern, PATHS) == list(find_files(tmp_path, pattern)) == expected
