import pendulum
from airflow.sdk import DAG

from airflow_nova.operators import IngestOperator, NotebookOperator, QualityOperator, SqlOperator

with DAG("hand_written", schedule="0 3 * * *", start_date=pendulum.datetime(2025, 1, 1, tz="Europe/Berlin")):
    load = IngestOperator(task_id="load", ingest={"from": {"connection": "shop"}, "to": {"schema": "bronze"}})
    count = SqlOperator(
        task_id="count",
        sql="SELECT DATE '${run.date}' AS day, count(*) AS orders FROM warehouse.bronze.orders",
        into={"table": "warehouse.gold.daily_orders", "where": "day = DATE '${run.date}'"},
    )
    check = QualityOperator(
        task_id="check", checks=[{"table": "warehouse.gold.daily_orders", "unique": ["day"]}]
    )
    report = NotebookOperator(task_id="report", notebook={"file": "report.ipynb"})

    load >> count >> check >> report
