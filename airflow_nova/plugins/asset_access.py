"""Which of Airflow's assets would show, or start, a DAG that is closed to someone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from airflow.models.asset import (
    AssetAliasModel,
    AssetModel,
    DagScheduleAssetNameReference,
    DagScheduleAssetReference,
    DagScheduleAssetUriReference,
    TaskInletAssetReference,
    TaskOutletAssetReference,
)
from airflow.models.dag import DagModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.operators.assets import outlet_of
from airflow_nova.resources.pipeline import dag_id

_PIPELINE_URI = "nova://pipelines/"
# Each table that ties a DAG to an asset, and how it names the asset.
_STARTED_BY: dict[Any, Any] = {
    DagScheduleAssetReference: DagScheduleAssetReference.asset_id == AssetModel.id,
    DagScheduleAssetNameReference: DagScheduleAssetNameReference.name == AssetModel.name,
    DagScheduleAssetUriReference: DagScheduleAssetUriReference.uri == AssetModel.uri,
}
_USED_BY: dict[Any, Any] = _STARTED_BY | {
    TaskInletAssetReference: TaskInletAssetReference.asset_id == AssetModel.id,
    TaskOutletAssetReference: TaskOutletAssetReference.asset_id == AssetModel.id,
}


def hidden_assets(session: Session, is_closed: Callable[[str], bool], only: int | None = None) -> set[int]:
    """The assets that stand for a closed pipeline, and those that none but closed DAGs use."""
    wanted = [] if only is None else [AssetModel.id == only]
    users = defaultdict(set)
    for table, link in _USED_BY.items():
        for asset, dag in session.execute(
            select(AssetModel.id, table.dag_id).join(table, link).where(*wanted)
        ):
            users[asset].add(dag)
    # A Nova task does not declare its tables. They are tied to its DAG's alias once it has written them.
    writers = {outlet_of(dag).name: dag for dag in session.scalars(select(DagModel.dag_id))}
    written = select(AssetModel.id, AssetAliasModel.name).join(AssetModel.aliases).where(*wanted)
    for asset, alias in session.execute(written):
        if alias in writers:
            users[asset].add(writers[alias])
    pipelines = select(AssetModel.id, AssetModel.uri).where(AssetModel.uri.startswith(_PIPELINE_URI), *wanted)
    for asset, uri in session.execute(pipelines):
        users[asset] = {dag_id(uri.removeprefix(_PIPELINE_URI))}
    return {asset for asset, dags in users.items() if all(map(is_closed, dags))}


def started_by(session: Session, asset: int) -> set[str]:
    """The DAGs that an event of this asset may start."""
    return {
        dag
        for table, link in _STARTED_BY.items()
        for dag in session.scalars(select(table.dag_id).join(AssetModel, link).where(AssetModel.id == asset))
    }
