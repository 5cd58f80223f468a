"""Resources that something else manages, in a watched folder or in Kubernetes, mirrored into the store."""

from airflow_nova.control.outside.sync import OutsideSync

__all__ = ["OutsideSync"]
