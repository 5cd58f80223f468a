"""Sends Nova's metrics wherever Airflow's `[metrics]` section sends its own."""

from __future__ import annotations

from collections.abc import Iterator

# The API server sets up this copy of the module, and not the Task SDK's.
from airflow._shared.observability.metrics import stats
from airflow.configuration import conf

_SWITCHES = ("statsd_on", "statsd_datadog_enabled", "otel_on")


class AirflowStats:
    @classmethod
    def if_enabled(cls) -> AirflowStats | None:
        return cls() if any(conf.getboolean("metrics", switch) for switch in _SWITCHES) else None

    def count(self, name: str, amount: int, labels: dict[str, str]) -> None:
        for stat, tags in _spellings(name, labels):
            stats.incr(stat, amount, tags=tags)

    def gauge(self, name: str, value: float, labels: dict[str, str]) -> None:
        for stat, tags in _spellings(name, labels):
            stats.gauge(stat, value, tags=tags)


def _spellings(name: str, labels: dict[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Plain StatsD has no tags, so Airflow also spells them out in a second name."""
    tags = {key: stats.normalize_name_for_stats(value, log_warning=False) for key, value in labels.items()}
    yield f"nova.{name}", tags
    if tags and conf.getboolean("metrics", "legacy_names_on"):
        yield ".".join(["nova", name, *tags.values()]), {}
