"""The lake as one identity sees it: either engine, behind grants and policies, with views expanded."""

from airflow_nova.governance.sight import is_governed
from airflow_nova.runtime.lakehouse.guarded_engine import GuardedEngine, open_engine

__all__ = ["GuardedEngine", "is_governed", "open_engine"]
