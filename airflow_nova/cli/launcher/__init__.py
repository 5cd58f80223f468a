"""Runs a real Airflow on this machine, on loopback, with its state in the Nova home."""

from airflow_nova.cli.launcher.processes import running_airflow

__all__ = ["running_airflow"]
