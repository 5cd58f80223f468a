"""Follows Airflow's runs in the store, one row for each of their loads, and acts on signals to those."""
