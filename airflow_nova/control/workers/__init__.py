"""Subprocesses for work that must not stall or crash Airflow's single API worker."""

from airflow_nova.control.workers.pool import Job, Limits, Workers

__all__ = ["Job", "Limits", "Workers"]
