"""Which tables a pattern of files stands for."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.providers.files.data_file import DataFile
from airflow_nova.providers.files.store import FileStore, LocalFiles
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.patterns import matching


class FileSource:
    """Files go by relative POSIX paths, which give their tables' names and their formats."""

    def __init__(self, files: FileStore | Mapping[str, Path], options: SourceOptions) -> None:
        self.store: FileStore = LocalFiles(files) if isinstance(files, Mapping) else files
        self._options = options

    def discover(self) -> list[str]:
        return list(self._tables)

    def read(self, table: str, options: TableOptions) -> AbstractContextManager[TableRead]:
        return self.read_files(table, options, self.store.paths)

    def versions(self, table: str) -> dict[str, str]:
        return self.store.versions([file.name for file in self._files_of(table)])

    @contextmanager
    def read_files(self, table: str, options: TableOptions, names: Collection[str]) -> Iterator[TableRead]:
        from airflow_nova.providers.files.table import plan_table

        wanted = set(names)
        files = [file for file in self._files_of(table) if file.name in wanted]
        self.store.fetch([file.name for file in files])
        sheets = [each for file in files for _, each in _tables_of(file)]
        with ExitStack() as cleanup:
            yield plan_table(table, sheets, options, cleanup)

    def _files_of(self, table: str) -> list[DataFile]:
        alike = (name for name in self._tables if snake_case(name) == snake_case(table))
        name = table if table in self._tables else next(alike, None)
        if name is None:
            raise ConfigError(
                f"no file matching {self._options.files!r} gives the table {table!r}; "
                f"name one of {', '.join(self._tables)}"
            )
        return self._tables[name]

    @cached_property
    def _tables(self) -> dict[str, list[DataFile]]:
        pattern = self._options.files or ""
        names = matching(pattern, self.store.paths)
        if not names:
            raise ConfigError(f"no file matches {pattern!r}; correct the `files` pattern")
        files = [DataFile(name, self.store.paths[name], self._options) for name in names]
        workbooks = [file.name for file in files if file.format == "spreadsheet"]
        if self._options.table is not None:
            return {self._options.table: files}
        if self._options.sheet is None:
            # Their sheets name their tables.
            self.store.fetch(workbooks)
            named = [pair for file in files for pair in _tables_of(file)]
        else:
            named = [(file.stem, file) for file in files]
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
    if file.format != "spreadsheet" or file.sheet is not None:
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
