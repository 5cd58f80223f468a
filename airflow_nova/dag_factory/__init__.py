"""Turns published pipelines into Airflow DAGs."""
