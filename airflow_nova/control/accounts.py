"""Users, owner groups and principals."""

from dataclasses import dataclass

from airflow_nova.control.audit import Audit
from airflow_nova.control.directory import Directory
from airflow_nova.control.store import Store


@dataclass
class Accounts:
    store: Store
    audit: Audit
    directory: Directory
