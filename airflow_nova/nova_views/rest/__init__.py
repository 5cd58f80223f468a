"""The Nova REST API."""

from airflow_nova.nova_views.rest.app import create_app

__all__ = ["create_app"]
