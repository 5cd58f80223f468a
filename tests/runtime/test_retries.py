from airflow_nova import sql

APPEND = {"from": {"files": "*.csv"}, "to": {"schema": "s"}, "write": "append"}


def values(table):
    return sorted(sql(f"SELECT n FROM s.{table}")["n"])


def test_a_retry_of_a_partial_load_redoes_only_the_failed_table(run):
    load = APPEND | {"write": "replace"}
    first = run(contents={"a.csv": "n,m\n1,1\n", "b.csv": "n,m\n1,1\n2,2,2\n3,3\n"}, ingest=load)
    assert first.state == "partial"
    second = run(contents={"a.csv": "n,m\n9,9\n", "b.csv": "n,m\n2,2\n"}, ingest=load)
    assert (second.state, len(second.tables), values("a"), values("b")) == ("success", 2, [1], [2])
    run(contents={"a.csv": "n,m\n9,9\n", "b.csv": "n,m\n2,2\n"}, ingest=load)
    assert values("a") == [9]


def test_rows_are_appended_once_per_run(run):
    for run_key in ("first", "first", "second"):
        run(attempt_of=run_key, contents={"a.csv": "n\n1\n"}, ingest=APPEND)
        run(attempt_of=run_key, sql="SELECT 1 AS n", into={"table": "warehouse.s.b", "write": "append"})
        run(attempt_of=f"{run_key}-insert", sql="INSERT INTO s.b VALUES (2)")
    assert (values("a"), values("b")) == ([1, 1], [1, 1, 2, 2])
