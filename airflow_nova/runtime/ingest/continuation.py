"""Decides, from a table's checkpoint, whether a load goes on, starts over or must stop."""

from __future__ import annotations

from enum import Enum, auto
from typing import TYPE_CHECKING

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.runtime.ingest.checkpoint import Progress
from airflow_nova.runtime.ingest.columns import Drift

if TYPE_CHECKING:
    from airflow_nova.runtime.ingest.destination import Destination


class Start(Enum):
    CREATE = auto()
    CONTINUE = auto()
    REREAD = auto()
    """The table's rows stay, but the position does not say which they are."""
    RELOAD = auto()
    RELOAD_IF_LOSSLESS = auto()


def how_to_start(destination: Destination, wanted: Progress) -> Start:
    saved = destination.saved
    if destination.table.schema is None:
        return Start.CREATE
    if destination.must_reload:
        return _reload(destination, wanted)
    _require_own_table(destination, wanted)
    drift = _drift(destination, wanted)
    changes = wanted.changes_since(saved) if saved else []
    is_positional = wanted.reading != "full"

    if saved and _binds(saved, wanted) and (changes or drift.excluded):
        _refuse_missing_columns(destination, wanted, drift)
        if (
            wanted.write == saved.write == "upsert"
            and not drift.excluded
            and {*changes} <= {"mode", "cursor"}
        ):
            _refuse_other_types(destination, wanted, drift)
            return Start.REREAD
        if wanted.shared:
            return _reload(destination, wanted)
        return _changed(destination, saved, wanted, changes or ["columns"])
    if wanted.write == "replace":
        return Start.RELOAD
    if is_positional and saved and saved.is_mirror and changes and not wanted.shared:
        return Start.RELOAD
    _refuse_missing_columns(destination, wanted, drift)
    _refuse_other_types(destination, wanted, drift)
    return Start.REREAD if is_positional and (changes or saved is None) else Start.CONTINUE


def _binds(saved: Progress, wanted: Progress) -> bool:
    """Whether the rows that the table has gathered can come to harm if the load is changed."""
    is_upsert = "upsert" in (saved.write, wanted.write) and not saved.is_mirror
    return saved.reading != "full" or (is_upsert and bool(saved.origin.database))


def reload_advice(destination: Destination) -> str:
    return f"run with `--reload {destination.chosen.name}`"


def _replace_advice(destination: Destination, wanted: Progress) -> str:
    loses_rows = "" if wanted.is_mirror else ", which keeps only the rows that the source has now"
    return reload_advice(destination) + loses_rows


def _reload(destination: Destination, wanted: Progress) -> Start:
    if not wanted.shared:
        return Start.RELOAD
    if wanted.write == "upsert":
        return Start.REREAD
    raise ConfigError(
        f"{destination.name} is shared, so starting this load over would remove or repeat rows; "
        "undo the change, or load into a new table"
    )


def _changed(destination: Destination, saved: Progress, wanted: Progress, changes: list[str]) -> Start:
    destination.reason = f"its {' and '.join(changes)} changed"
    if destination.dropped_fields and not (saved.key and saved.key == wanted.key):
        raise ConfigError(
            f"{destination.name}: {destination.reason}, and loading it afresh would lose its `dropped` "
            f"columns; undo the change, or {reload_advice(destination)}"
        )
    return Start.RELOAD if saved.is_mirror else Start.RELOAD_IF_LOSSLESS


def _require_own_table(destination: Destination, wanted: Progress) -> None:
    for other in destination.checkpoint.loads:
        if not (other.origin.is_like(wanted.origin) or wanted.tolerates(other)):
            raise ConfigError(
                f"{destination.name} is loaded from {other.origin}; give this load another `name` or schema, "
                f"or say `shared: true` in both. To hand the table over, {reload_advice(destination)}"
            )


def _drift(destination: Destination, wanted: Progress) -> Drift:
    drift = destination.drift(wanted)
    policy = destination.route.spec.sink.schema_changes
    refused = {"follow": [], "add": [*drift.widened, *drift.retyped], "strict": drift.changed}[policy]
    if refused:
        raise DataError(
            f"{destination.name}, column {refused[0]}: it changed in the source, and `schemaChanges` is "
            f"{policy}; relax that, or {reload_advice(destination)}"
        )
    return drift


def _has_declared_columns(wanted: Progress) -> bool:
    """A file or a message may leave a column out, and its types are found from its values."""
    return bool(wanted.origin.database) and wanted.reading != "topic"


def _refuse_missing_columns(destination: Destination, wanted: Progress, drift: Drift) -> None:
    is_declared = _has_declared_columns(wanted)
    may_be_renamed = drift.added and wanted.reading != "topic"
    if drift.missing and (may_be_renamed or (is_declared and not wanted.is_plain_append)):
        names = ", ".join(drift.missing)
        renamed = f", and {', '.join(drift.added)} is new, so it may have been renamed" if drift.added else ""
        raise DataError(
            f"{destination.name}, column {names}: the source no longer has it{renamed}. To keep its values "
            f"and go on, add `dropped: [{names}]`; to take the source as it is now, "
            f"{_replace_advice(destination, wanted)}"
        )


def _refuse_other_types(destination: Destination, wanted: Progress, drift: Drift) -> None:
    if drift.retyped and _has_declared_columns(wanted) and wanted.reading != "full":
        assert destination.saved is not None
        name = drift.retyped[0]
        raise DataError(
            f"{destination.name}, column {name}: its type changed from {destination.saved.columns[name]} to "
            f"{wanted.columns[name]}; give the old one under `types`, "
            f"or {_replace_advice(destination, wanted)}"
        )
