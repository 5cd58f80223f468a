"""Nova for Airflow: pipelines of YAML, SQL and notebooks."""
