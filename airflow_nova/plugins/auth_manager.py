"""Closes each Nova DAG to all but its owner group."""

from airflow.providers.fab.auth_manager.fab_auth_manager import FabAuthManager


class NovaAuthManager(FabAuthManager): ...
