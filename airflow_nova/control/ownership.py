"""Which group a pipeline's name belongs to. Airflow keeps a deleted pipeline's runs, so those count too."""

from sqlalchemy import select

from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PipelineRow


def owner_of(store: Store, name: str) -> str | None:
    named = select(PipelineRow.owner_group).filter_by(name=name)
    with store.read() as session:
        # Live names are indexed, so they are asked for first.
        return session.scalar(named.filter_by(deleted_at=None)) or session.scalar(
            named.order_by(PipelineRow.deleted_at.desc()).limit(1)
        )


def owners(store: Store) -> dict[str, str]:
    # Of the pipelines that have had one name, the latest overwrites the others.
    query = select(PipelineRow.name, PipelineRow.owner_group).order_by(PipelineRow.deleted_at.nulls_last())
    with store.read() as session:
        return dict(session.execute(query).all())
