"""One thin Airflow operator per task kind."""
