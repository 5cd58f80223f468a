"""What a table needs from each of its files, whatever the format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from airflow_nova.errors import DataError
from airflow_nova.providers.files.chunk import shown
from airflow_nova.providers.files.column_types import Found, first_misfit, type_name
from airflow_nova.providers.files.data_file import DataFile


@dataclass(frozen=True)
class Target:
    """A column of the table, as one file fills it."""

    column: str | None
    """The file's name for it; None if the file lacks it."""
    type: pa.DataType
    declared: bool


@dataclass(frozen=True)
class Piece:
    """Some rows of a file. `read` can be pickled, and yields the targets' columns batch by batch."""

    rows: int
    bytes: int
    read: Callable[[], Iterator[list[pa.Array]]]


class Scan(Protocol):
    """A file whose columns are known."""

    @property
    def found(self) -> Mapping[str, Found]: ...

    def pieces(self, targets: Sequence[Target]) -> list[Piece]: ...


def converted(
    file: DataFile,
    target: Target,
    values: pa.Array,
    numbers: pa.Array,
    convert: Callable[[pa.Array], pa.Array],
) -> pa.Array:
    """`convert(values)`, or an error that names the first value it refuses."""
    try:
        return convert(values)
    except ValueError as error:
        index = first_misfit(values, convert)
        found = shown(_printed(values[index : index + 1]))
        hint = "" if file.format == "parquet" else ", list it in `nullValues`"
        raise DataError(
            f"{file.at(numbers[index].as_py())}, column {target.column!r}: {found} does not fit "
            f"{type_name(target.type)} exactly; correct it{hint}, or give the column another type in `types`"
        ) from error


def _printed(value: pa.Array) -> object:
    """Arrow prints times, as Python's own cannot hold nanoseconds."""
    if pa.types.is_nested(value.type):
        return " ".join(value.to_string().split())
    return (value.cast(pa.string()) if pa.types.is_temporal(value.type) else value)[0].as_py()
