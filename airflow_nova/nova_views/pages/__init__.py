"""The pages: modules that Airflow's UI loads, and that call the same APIs as any client."""
