"""How to read a data file, where the file itself does not say."""

from typing import Literal

from pydantic import Field, field_validator

from airflow_nova.resources.base import Model

FileFormat = Literal["csv", "json", "jsonl", "parquet", "spreadsheet"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]


class FileOptions(Model):
    table: str | None = None
    """Gather every matching file into this one table, instead of a table per file."""
    format: FileFormat | None = None
    """The format of the files; taken from their extension when omitted."""
    encoding: str = "utf-8"
    """The encoding of CSV and JSON files, such as `cp1252` or `utf-16`."""
    delimiter: str | None = None
    """The character between the fields of a CSV file; a comma, semicolon, tab or `|` is recognised."""
    sheet: str | None = None
    """The one sheet to read from each workbook; every sheet that holds values when omitted."""
    header_row: int | None = Field(default=None, ge=0, le=1000)
    """The line or row that holds the column names, counted from 1; 0 if there is none."""
    footer_rows: int | None = Field(default=None, ge=0, le=1000)
    """How many non-empty lines or rows at the end are totals or notes to leave out; 0 if none is."""
    date_order: DateOrder | None = None
    """The order of day, month and year in dates such as 01/02/2024."""
    decimal_mark: DecimalMark | None = None
    """The mark before the decimals in numbers such as 1.234; the other one separates thousands."""
    null_values: list[str] = Field(default=[])
    """Values that stand for NULL in every column, such as `NA` or a spreadsheet's `#N/A`."""

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError(f"found {encoding!r}; use a name such as utf-8, cp1252 or utf-16") from None
        return encoding

    @field_validator("delimiter")
    @classmethod
    def _check_delimiter(cls, delimiter: str | None) -> str | None:
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n\0'):
            raise ValueError(f'found {delimiter!r}; use one ASCII character, such as ";" or "\\t"')
        return delimiter
