"""The Python client of the Nova API."""

from airflow_nova.client.api import ApiError, Client

__all__ = ["ApiError", "Client"]
