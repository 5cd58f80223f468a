"""The ingestion API: Connect's unary JSON calls, over the same services as the REST API."""

from airflow_nova.nova_views.ingestion_rpc.app import SERVICE_PATH, create_rpc_app

__all__ = ["SERVICE_PATH", "create_rpc_app"]
