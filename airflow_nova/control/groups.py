"""Owner groups. Their things are kept under their name, so a deleted group must leave none behind."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.directory import AIRFLOW_ROLES, Directory, require_group
from airflow_nova.control.notebooks import Notebooks
from airflow_nova.control.policies.attributes import forget_attributes
from airflow_nova.control.principals import add_principal
from airflow_nova.control.projects.rows import live_projects
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import ConnectionRow, DeployRow, PipelineRow, PrincipalRow
from airflow_nova.control.store.tables.projects import ProjectRow
from airflow_nova.control.store.tables.queries import WarehouseRow
from airflow_nova.errors import ConfigError, ConflictError
from airflow_nova.providers.objects import open_objects
from airflow_nova.providers.objects.catalogs import read_catalogs, write_catalogs
from airflow_nova.resources.accounts import GroupView
from airflow_nova.resources.group_name import is_group_name
from airflow_nova.resources.object_keys import file_key
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS, pipeline_principal
from airflow_nova.settings import Settings

_NAMES_SHOWN = 5


@dataclass
class Groups:
    store: Store
    audit: Audit
    directory: Directory
    notebooks: Notebooks
    settings: Settings

    def all(self, caller: Caller) -> list[GroupView]:
        caller.require_admin("list groups")
        members: dict[str, list[str]] = {group: [] for group in self.directory.groups()}
        for user in self.directory.users():
            for group in user.groups:
                members.setdefault(group, []).append(user.name)
        return [GroupView(name=group, members=sorted(names)) for group, names in sorted(members.items())]

    def create(self, caller: Caller, name: str, with_principal: bool) -> GroupView:
        with self.audit.attempt(caller, "group.create", name, principal=with_principal):
            caller.require_admin("create groups")
            _check_name(name)
            with self.store.write() as session:
                for other in self.directory.groups():
                    if other.lower() == name.lower():
                        raise ConflictError(f"the group {other} already exists")
                if with_principal:
                    add_principal(session, name)
                self.directory.add_group(name)
        return GroupView(name=name, members=[])

    def delete(self, caller: Caller, name: str) -> None:
        with self.audit.attempt(caller, "group.delete", name):
            caller.require_admin("delete groups")
            # Asked first, so that the store is not locked while a bucket answers.
            published = self.notebooks.latest(replace(caller, groups=frozenset({name})))
            with self.store.write() as session:
                require_group(self.directory, name)
                self.directory.require_deletable(name)
                pipelines = select(PipelineRow.name).filter_by(owner_group=name, deleted_at=None)
                _require_none(name, "pipelines", session.scalars(pipelines).all())
                connections = select(ConnectionRow.name).filter_by(scope="group", owner=name, deleted_at=None)
                _require_none(name, "connections", session.scalars(connections).all())
                projects = live_projects().filter_by(owner_group=name).with_only_columns(ProjectRow.name)
                _require_none(name, "projects", session.scalars(projects).all())
                _require_none(name, "notebooks", [notebook.name for notebook in published])
                catalogs = read_catalogs(self.settings).values()
                _require_none(name, "catalogs", [one.name for one in catalogs if one.owner == name])
                _revoke(session, self.settings, name)
                _disown(session, self.settings, name)
                self.directory.delete_group(name)


def _check_name(name: str) -> None:
    if not is_group_name(name):
        raise ConfigError(f"name: found {name[:80]!r}; use up to 64 letters, digits and the signs . _ -")
    if name.capitalize() in AIRFLOW_ROLES:
        raise ConfigError(f"name: {name.capitalize()} is one of Airflow's own roles; choose another name")
    if pipeline_principal(name) == pipeline_principal(ADMINISTRATORS):
        raise ConfigError(
            f"name: {pipeline_principal(name)} is the administrators' principal; choose another"
        )


def _require_none(group: str, kind: str, names: Collection[str]) -> None:
    if names:
        shown = ", ".join(sorted(names)[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
        raise ConflictError(f"the group {group} still owns {kind} ({shown}); delete them first")


def _revoke(session: Session, settings: Settings, group: str) -> None:
    session.execute(delete(PrincipalRow).filter_by(owner_group=group))
    forget_attributes(session, group)
    for managed in session.scalars(select(ConnectionRow).filter_by(scope="managed")):
        managed.usable_by = [other for other in managed.usable_by if other != group]
    for warehouse in session.scalars(select(WarehouseRow)):
        others = [other for other in warehouse.definition.get("groups", []) if other != group]
        warehouse.definition = warehouse.definition | {"groups": others}
    catalogs = [
        catalog.model_copy(update={"grants": [grant for grant in catalog.grants if grant.group != group]})
        for catalog in read_catalogs(settings).values()
    ]
    write_catalogs(settings, catalogs)


def _disown(session: Session, settings: Settings, group: str) -> None:
    """The history of deleted pipelines and of deploys passes to a name that no group can have."""
    for table in (PipelineRow, DeployRow):
        session.execute(update(table).filter_by(owner_group=group).values(owner_group=f"{group} (deleted)"))
    session.execute(delete(ConnectionRow).filter_by(scope="group", owner=group))
    # A role made in Airflow may have a name such as `..`.
    if is_group_name(group):
        open_objects(settings).delete_under(file_key(group, ""))
