"""A DAG of your own that starts the deployed pipeline `shop`, and waits for it."""

from airflow.sdk import DAG

from airflow_nova.operators import StartPipelineOperator

with DAG("start_shop"):
    StartPipelineOperator(
        task_id="shop",
        pipeline="shop",
        nova_conn_id="nova_default",
        date="{{ ds }}",
        parameters={"region": "emea"},
        retries=1,
        retry_delay=1,
    )
