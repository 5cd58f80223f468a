"""Subprocesses for work that must not stall or crash Airflow's single API worker."""

from airflow_nova.control.workers.job import Job, Limits, StoppedError
from airflow_nova.control.workers.memory import machine_memory
from airflow_nova.control.workers.pool import Workers

__all__ = ["Job", "Limits", "StoppedError", "Workers", "machine_memory"]
