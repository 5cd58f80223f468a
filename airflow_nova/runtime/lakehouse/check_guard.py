"""A check on what a policy has thinned could pass, or fail, for that reason alone."""

from __future__ import annotations

from sqlglot import exp

from airflow_nova.governance.access import Access, Identity
from airflow_nova.governance.sight import Sight
from airflow_nova.governance.subject import Subject
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.statements import kinds, read_query
from airflow_nova.runtime.lakehouse.expansion import Expansion
from airflow_nova.runtime.lakehouse.screen import Screen
from airflow_nova.runtime.lakehouse.write_guard import refuse_thinned
from airflow_nova.settings import Settings


def require_whole_verdict(settings: Settings, identity: Identity, sql: str) -> None:
    """Raises if the number of the query's rows could depend on what is hidden from the identity."""
    sight = Sight.of(settings, Subject.of(identity))
    if sight.is_unbound:
        return
    query = read_query(sql).copy()
    if isinstance(query, exp.Select) and not (query.args.get("distinct") or query.args.get("group")):
        # The columns that a star adds only fill the sample.
        query.set("expressions", [each for each in query.expressions if not each.is_star])
    lake = Lake(settings)
    screen = Screen(sight, lake)
    Expansion(Access.current(settings, identity), lake.views, screen).expand(sql, kinds.Query(query))
    refuse_thinned(identity, screen.thinned, "the check would not see all that it checks")
