"""Postgres and MySQL as sinks: rows are staged in a table of their own, then published with the checkpoint."""
