"""A bucket as a sink: objects hold a table's rows, and a manifest says which of them are live."""

from airflow_nova.providers.s3_sink.sink import open_sink

__all__ = ["open_sink"]
