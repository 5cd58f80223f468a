"""Works out where a statement's or a load's rows came from."""

from airflow_nova.runtime.lineage.recorder import Recorder

__all__ = ["Recorder"]
