"""What a task does, with or without Airflow."""
