"""What someone asks of a run, and how that travels in the run's `conf`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from typing import Any

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from airflow_nova.errors import ConfigError
from airflow_nova.resources.base import Model
from airflow_nova.resources.ingest import EVERY_TABLE
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.pipeline import ParamValue, Pipeline
from airflow_nova.resources.problems import closest
from airflow_nova.resources.run import due_on
from airflow_nova.resources.schedule import Schedule
from airflow_nova.resources.workers import WorkerSettings

MAX_BACKFILL_RUNS = 400
_MAX_RELOADS = 1000
_LONGEST_TABLE_NAME = 500
_YEARS = range(1900, 3000)
# No parameter's name starts with an underscore.
_CONF_KEY = "_nova"
_PARAM_VALUE: TypeAdapter[str] = TypeAdapter(ParamValue)


class RunScope(Model):
    due: AwareDatetime | None = None
    """In place of a logical date, which Airflow gives to one run only and waits for if it lies ahead."""
    tasks: list[str] | None = None
    """The others are skipped."""
    reload: list[str] | None = None
    """Tables to load afresh."""
    workers: WorkerSettings | None = None
    """In place of the pipeline's."""

    @classmethod
    def of(cls, conf: Mapping[str, Any] | None) -> RunScope:
        return cls.model_validate((conf or {}).get(_CONF_KEY, {}))

    @classmethod
    def lenient(cls, conf: Mapping[str, Any] | None) -> RunScope:
        """Anyone who may trigger the DAG can write its conf. A bad one fails its tasks, and nothing else."""
        try:
            return cls.of(conf)
        except ValidationError:
            return cls()

    def conf(self, params: Mapping[str, str]) -> dict[str, Any]:
        scope = self.model_dump(mode="json", exclude_none=True)
        return {**params, _CONF_KEY: scope} if scope else dict(params)


def params_of(defaults: Mapping[str, object], conf: Mapping[str, Any] | None) -> dict[str, str]:
    values = {name: (conf or {}).get(name, default) for name, default in defaults.items()}
    # Airflow's form sends an empty field as null.
    return {name: "" if value is None else str(value) for name, value in values.items()}


def check_overrides(pipeline: Pipeline, params: Mapping[str, str], tasks: list[str] | None = None) -> None:
    for name, value in params.items():
        if name not in pipeline.params:
            advice = closest(name[:80], pipeline.params) if pipeline.params else "it has none"
            raise ConfigError(f"{pipeline.name} has no parameter {name[:80]!r}; {advice}")
        try:
            _PARAM_VALUE.validate_python(value).encode()
        except (ValidationError, UnicodeEncodeError):
            raise ConfigError(f"params.{name}: give up to 4,096 characters of text, and no NUL") from None
    names = {task.name: None for task in pipeline.tasks}
    if tasks == []:
        raise ConfigError("tasks: name at least one, or leave `tasks` out to run them all")
    for name in tasks or ():
        if name not in names:
            raise ConfigError(f"{pipeline.name} has no task {name[:80]!r}; {closest(name[:80], names)}")


def check_reload(pipeline: Pipeline, tables: Sequence[str]) -> None:
    """Which tables `"*"` stands for is known only to the run."""
    loads = [task.ingest for task in pipeline.tasks if task.ingest]
    if tables and not loads:
        raise ConfigError(f"reload: {pipeline.name} has no load; leave it out")
    if len(tables) > _MAX_RELOADS:
        raise ConfigError(f"reload: name at most {_MAX_RELOADS:,} tables")
    known = {
        spelling: None
        for load in loads
        for name, options in load.tables.items()
        for spelling in (
            name,
            options.name or snake_case(name),
            load.sink.name_of(options.name or snake_case(name)),
        )
    }
    for table in tables:
        if not (table.isprintable() and 0 < len(table) <= _LONGEST_TABLE_NAME):
            raise ConfigError("reload: give each table's name in the source or in the destination")
        if not known.keys() & {EVERY_TABLE, table}:
            raise ConfigError(
                f"reload: {pipeline.name} loads no table {table[:80]!r}; {closest(table, known)}"
            )


def parse_day(text: str, key: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise ConfigError(f"{key}: found {text[:80]!r}; give a date as YYYY-MM-DD") from None
    if day.year not in _YEARS:
        raise ConfigError(f"{key}: found {day}; give a year from {_YEARS[0]} to {_YEARS[-1]}")
    return day


def backfill_times(first: date, last: date, schedule: Schedule | None, now: datetime) -> list[datetime]:
    """Each fire from the first day to the last that is already due. With no schedule, each day."""
    today = now.astimezone(schedule.zone if schedule else UTC).date()
    if first > last:
        raise ConfigError(f"from ({first}) is after to ({last}); swap them")
    if last > today:
        raise ConfigError(f"to ({last}) lies ahead; a backfill ends today ({today}) at the latest")
    days = (first + timedelta(offset) for offset in range((last - first).days + 1))
    fires = (fire for day in days for fire in (schedule.fires_on(day) if schedule else [due_on(day, None)]))
    times = [fire for fire in islice(fires, MAX_BACKFILL_RUNS + 1) if fire <= now]
    if len(times) > MAX_BACKFILL_RUNS:
        raise ConfigError(
            f"from {first} to {last} is more than {MAX_BACKFILL_RUNS} runs; "
            + ("backfill it in parts" if first < last else "run the day once with `nova trigger --date`")
        )
    if not times:
        raise ConfigError(f"the schedule {schedule} was not due from {first} to {last}; widen the range")
    return times
