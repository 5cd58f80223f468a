"""The lake as one identity sees it: either engine, behind the catalogs' grants, with views expanded."""

from airflow_nova.runtime.lakehouse.guarded_engine import GuardedEngine, open_engine

__all__ = ["GuardedEngine", "open_engine"]
