"""Tables and pipelines as Airflow assets, and the events that announce their changes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import quote

from airflow.sdk import Asset, AssetAlias

from airflow_nova.resources.names import TableName
from airflow_nova.resources.object_keys import digest_of

if TYPE_CHECKING:
    from airflow.sdk import Context

# The DAGs whose runs led to an event.
_CAUSES = "nova_causes"


def table_asset(name: str) -> Asset:
    """Has an event whenever a task has written the table `catalog.schema.table`."""
    return Asset("iceberg://" + "/".join(TableName.parse(name)))


def pipeline_asset(name: str) -> Asset:
    """Has an event whenever every task of one of the pipeline's runs has succeeded."""
    return Asset(f"nova://pipelines/{name}")


def written_asset(table: str) -> Asset:
    """For a table that a result names. SQL can make names that `table_asset` would refuse."""
    if ":" in table.partition(".")[0]:
        return Asset(f"nova://tables/{quote(table, safe='')}")
    return Asset("iceberg://" + "/".join(table.split(".", 2)))


def outlet_of(dag_id: str) -> AssetAlias:
    """An alias, as only the run can tell which tables a task writes."""
    return AssetAlias(f"nova-writes-{_mark(dag_id)}")


def announce(context: Context, outlet: AssetAlias, assets: Iterable[Asset]) -> None:
    """Airflow records the events together with the task's success."""
    own = _mark(context["ti"].dag_id)
    causes = {dag for chain in _chains(context) if own not in chain for dag in chain}
    for asset in assets:
        context["outlet_events"][outlet].add(asset, extra={_CAUSES: [*sorted(causes), own]})


def is_echo(context: Context) -> bool:
    """Whether this DAG's own work, directly or through others, is all that started the run."""
    chains = _chains(context)
    return bool(chains) and all(_mark(context["ti"].dag_id) in chain for chain in chains)


def _mark(dag_id: str) -> str:
    """Stands for the DAG in aliases and events, which other groups can read."""
    return digest_of(dag_id.encode())[:16]


def _chains(context: Context) -> list[list[str]]:
    found = (
        event.extra.get(_CAUSES) for events in context["triggering_asset_events"].values() for event in events
    )
    return [list(map(str, chain)) if isinstance(chain, list) else [] for chain in found]
