"""Postgres and MySQL as sinks: rows are staged in a table, then published with the checkpoint."""
