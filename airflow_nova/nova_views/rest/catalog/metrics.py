"""How much each catalog holds."""

from typing import Literal

from fastapi import APIRouter

from airflow_nova.control.queries.views import epoch_ms
from airflow_nova.control.store import now
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.shapes import Shape, omitted_if_none
from airflow_nova.resources.catalog import Layer

router = APIRouter(prefix="/metrics")


class _Counts(Shape):
    schemas: int
    tables: int
    records: int
    size_bytes: int


class CatalogMetrics(_Counts):
    name: str
    layer: Layer | None = omitted_if_none()
    truncated: bool
    last_commit_ms: int | None
    pending: bool
    updated_at: int | None
    error: str | None = omitted_if_none()


class MetricsTotals(_Counts):
    catalogs: int


class MetricsReport(Shape):
    catalogs: list[CatalogMetrics]
    totals: MetricsTotals
    generated_at: int


class RefreshAccepted(Shape):
    accepted: Literal[True]


@router.get("")
def catalog_metrics_get(caller: CallerDep, services: ServicesDep) -> MetricsReport:
    """The last numbers of each catalog that the caller may browse. They are read anew every five minutes.

    One that was never read is `pending`, and is left out of the totals. One whose last reading failed has an
    `error`. Past 200 tables, rows and bytes are those of the first 200, and `truncated` says so.
    """
    rows = [
        CatalogMetrics(
            name=catalog.name,
            layer=catalog.layer,
            pending=reading.pending,
            updated_at=epoch_ms(reading.read_at) if reading.read_at else None,
            error=reading.error,
            **reading.totals._asdict(),
        )
        for catalog, reading in services.catalogs.metrics.last(caller)
    ]
    known = [row for row in rows if not row.pending]
    sums = {field: sum(getattr(row, field) for row in known) for field in _Counts.model_fields}
    totals = MetricsTotals(catalogs=len(known), **sums)
    return MetricsReport(catalogs=rows, totals=totals, generated_at=epoch_ms(now()))


@router.post("/refresh", status_code=202)
def catalog_metrics_refresh(caller: CallerDep, services: ServicesDep) -> RefreshAccepted:
    """Has every catalog read again now, in the background. For administrators, once a minute among them."""
    services.catalogs.metrics.refresh(caller)
    return RefreshAccepted(accepted=True)
