"""Users, owner groups and principals."""

from airflow_nova.control.audit import Audit
from airflow_nova.control.directory import Directory
from airflow_nova.control.groups import Groups
from airflow_nova.control.principals import Principals
from airflow_nova.control.store import Store
from airflow_nova.control.users import Users


class Accounts:
    def __init__(self, store: Store, audit: Audit, directory: Directory) -> None:
        self.users = Users(store, audit, directory)
        self.groups = Groups(store, audit, directory)
        self.principals = Principals(store, audit, directory)
