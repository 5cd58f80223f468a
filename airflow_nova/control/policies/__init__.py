"""Row filters and column masks: who may set them, and whom they are compiled for."""

from airflow_nova.control.policies.book import bundle_scope
from airflow_nova.control.policies.service import Policies

__all__ = ["Policies", "bundle_scope"]
