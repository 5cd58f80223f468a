"""A file's name, format and text."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.resources.file_options import FileFormat, FileOptions

BLOCK_BYTES = 4 << 20
MAX_RECORD_BYTES = 64 << 20
MAX_COLUMNS = 10_000
_GZIP = ".gz"
_FORMATS: dict[str, FileFormat] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".tab": "csv",
    ".txt": "csv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "spreadsheet",
    ".xlsm": "spreadsheet",
    ".xls": "spreadsheet",
    ".ods": "spreadsheet",
}


@dataclass(frozen=True)
class DataFile:
    """One file, or one sheet of a workbook."""

    name: str
    path: Path
    options: FileOptions
    sheet: str | None = None

    def __str__(self) -> str:
        return self.name if self.sheet is None else f"{self.name}, sheet {self.sheet!r}"

    def with_sheet(self, sheet: str) -> "DataFile":
        return replace(self, sheet=sheet)

    @property
    def gzipped(self) -> bool:
        return self.name.lower().endswith(_GZIP)

    @property
    def _plain_name(self) -> PurePosixPath:
        return PurePosixPath(self.name[: -len(_GZIP)] if self.gzipped else self.name)

    @property
    def stem(self) -> str:
        return self._plain_name.stem

    @property
    def extension(self) -> str:
        return self._plain_name.suffix.lower()

    @property
    def known_format(self) -> FileFormat | None:
        return self.options.format or _FORMATS.get(self.extension)

    @property
    def format(self) -> FileFormat:
        if (found := self.known_format) is None:
            raise ConfigError(
                f"{self}: the name does not end in one of {', '.join(_FORMATS)}; "
                "set `format`, or narrow the `files` pattern"
            )
        if self.gzipped and found in ("parquet", "spreadsheet"):
            raise ConfigError(f"{self}: only CSV and JSON files are read through gzip; unpack it")
        return found

    @property
    def unit(self) -> str:
        return {"csv": "line", "jsonl": "line", "json": "record"}.get(self.format, "row")

    def at(self, number: int) -> str:
        """Where a row is, for a message."""
        return f"{self}, {self.unit} {number}"

    def blocks(self) -> Iterator[bytes]:
        """The text in UTF-8, without its byte-order mark, in pieces of bounded size."""
        decoder = codecs.getincrementaldecoder(self.options.encoding)()
        line, mark = 1, "\ufeff"
        try:
            with gzip.open(self.path) if self.gzipped else self.path.open("rb") as stream:
                while raw := stream.read(BLOCK_BYTES):
                    block = decoder.decode(raw).removeprefix(mark).encode()
                    line, mark = line + block.count(b"\n"), ""
                    yield block
                yield decoder.decode(b"", final=True).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise DataError(
                f"{self}, line {line}: the text is not {self.options.encoding}; "
                "set `encoding` to the one it was saved in, such as cp1252 or utf-16"
            ) from error
        except (OSError, EOFError, zlib.error) as error:
            raise self.unreadable(error) from error

    def unreadable(self, error: Exception) -> DataError:
        reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error).strip()
        return DataError(
            f"{self}: cannot be read as {self.format} ({reason}); check that it is complete, or set `format`"
        )
