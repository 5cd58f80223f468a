"""Which tables a pattern of files stands for."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.providers.files.data_file import DataFile
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.patterns import matching


class FileSource:
    """`files` maps relative POSIX paths, which give names and formats, to where the bytes are."""

    def __init__(self, files: Mapping[str, Path], options: SourceOptions) -> None:
        self._files, self._options = files, options

    def discover(self) -> list[str]:
        return list(self._tables)

    def read(self, table: str, options: TableOptions) -> AbstractContextManager[TableRead]:
        return self.read_files(table, options, self._files)

    def versions(self, table: str) -> dict[str, str]:
        """By content, as a deploy or a copy gives the same file another time."""
        versions = {}
        for name in dict.fromkeys(file.name for file in self._files_of(table)):
            with self._files[name].open("rb") as content:
                versions[name] = hashlib.file_digest(content, "sha256").hexdigest()
        return versions

    @contextmanager
    def read_files(self, table: str, options: TableOptions, names: Collection[str]) -> Iterator[TableRead]:
        from airflow_nova.providers.files.table import plan_table

        wanted = set(names)
        with ExitStack() as cleanup:
            yield plan_table(table, [f for f in self._files_of(table) if f.name in wanted], options, cleanup)

    def _files_of(self, table: str) -> list[DataFile]:
        name = next((name for name in self._tables if snake_case(name) == snake_case(table)), None)
        if name is None:
            raise ConfigError(
                f"no file matching {self._options.files!r} gives the table {table!r}; "
                f"name one of {', '.join(self._tables)}"
            )
        return self._tables[name]

    @cached_property
    def _tables(self) -> dict[str, list[DataFile]]:
        pattern = self._options.files or ""
        names = matching(pattern, self._files)
        if not names:
            raise ConfigError(f"no file matches {pattern!r}; correct the `files` pattern")
        files = [DataFile(name, self._files[name], self._options) for name in names]
        named = [pair for file in files for pair in _tables_of(file)]
        if self._options.table is not None:
            return {self._options.table: [file for _, file in named]}
        owners: dict[str, DataFile] = {}
        for table, file in named:
            other = owners.setdefault(snake_case(table), file)
            if other is not file:
                raise ConfigError(
                    f"{other} and {file} would both be the table {snake_case(table)}; "
                    "rename one, narrow `files`, or gather them with `table`"
                )
        return {table: [file] for table, file in named}


def _tables_of(file: DataFile) -> list[tuple[str, DataFile]]:
    if file.format != "spreadsheet":
        return [(file.stem, file)]
    from airflow_nova.providers.files.sheets import sheets_of

    try:
        sheets = sheets_of(file)
    except NovaError:
        # Reading it raises the same error, and then fails only its own table.
        return [(file.stem, file)]
    return [
        (file.stem if len(sheets) == 1 else f"{file.stem} {name}", file.with_sheet(name)) for name in sheets
    ]
