"""The columns of a table as they were when a statement changed it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from pymysql.constants import FIELD_TYPE

from airflow_nova.errors import ConfigError
from airflow_nova.providers.mysql.binlog.charsets import Charsets
from airflow_nova.providers.mysql.binlog.fields import Fields
from airflow_nova.providers.mysql.catalog import Attribute

BODY_START = 8
"""After the table's id and the flags."""
_INTEGERS = {
    FIELD_TYPE.TINY: ("tinyint", 1),
    FIELD_TYPE.SHORT: ("smallint", 2),
    FIELD_TYPE.INT24: ("mediumint", 3),
    FIELD_TYPE.LONG: ("int", 4),
    FIELD_TYPE.LONGLONG: ("bigint", 8),
    FIELD_TYPE.YEAR: ("year", 1),
}
_FLOATS = {FIELD_TYPE.FLOAT: "float", FIELD_TYPE.DOUBLE: "double"}
_CLOCKS = {17: ("timestamp", 4), 18: ("datetime", 5), 19: ("time", 3)}
_LONG_VALUES = {FIELD_TYPE.BLOB: "text", FIELD_TYPE.GEOMETRY: "geometry", FIELD_TYPE.JSON: "json"}
_LABELLED = {FIELD_TYPE.ENUM: "enum", FIELD_TYPE.SET: "set"}
_SIGNED = (*(name for name, _ in _INTEGERS.values()), *_FLOATS.values(), "decimal")
_BINARY_TWINS = {"char": "binary", "varchar": "varbinary", "text": "blob"}
# The kinds of metadata that `binlog_row_metadata` adds.
_SIGNS, _NAMES = 1, 4
_LABELS = {"set": 5, "enum": 6}
_TEXT_CHARSETS, _LABEL_CHARSETS = (2, 3), (10, 11)
_DIGIT_BYTES = (0, 1, 1, 2, 2, 3, 3, 4, 4, 4)


@dataclass
class Cell:
    """How a column's values lie in a row."""

    type: str
    size: int = 0
    """Of every value; where they have a prefix, the most that a `binary` holds."""
    prefix: int = 0
    """The size of the length before each value, if they differ."""
    precision: int = 0
    scale: int = 0
    name: str = ""
    is_unsigned: bool = False
    charset: str | None = None
    labels: Sequence[bytes] = ()

    @property
    def attribute(self) -> Attribute:
        native = f"{self.type} unsigned" if self.is_unsigned else self.type
        return Attribute(self.name, self.type, native, self.charset, self.precision, self.scale)


def table_of(event: bytes) -> tuple[str, str]:
    return _read_names(Fields(event, BODY_START))


def cells_of(event: bytes, label: str, charsets: Charsets, *, is_mariadb: bool) -> list[Cell]:
    fields = Fields(event, BODY_START)
    _read_names(fields)
    codes, details = fields.string(), Fields(fields.string())
    fields.take((len(codes) + 7) // 8)
    extras = {}
    while fields:
        kind = fields.number()
        extras[kind] = Fields(fields.string())
    if _NAMES not in extras:
        raise ConfigError(
            f"{label}: a change was logged without column names; "
            "set binlog_row_metadata = FULL, then load it again with --reload"
        )
    cells = []
    for code in codes:
        name = extras[_NAMES].string().decode()
        if (cell := _cell(code, details)) is None:
            raise ConfigError(
                f"{label}: CDC cannot read the column {name}, which is compressed, a vector or in an "
                "old format; change its type or run ALTER TABLE ... FORCE, then load it again with --reload"
            )
        cell.name = name
        cells.append(cell)

    signs = extras[_SIGNS].rest() if _SIGNS in extras else b""
    for index, cell in enumerate(cell for cell in cells if cell.type in _SIGNED):
        cell.is_unsigned = bool(signs[index // 8] & 0x80 >> index % 8)
    texts = (*_BINARY_TWINS, "geometry") if is_mariadb else tuple(_BINARY_TWINS)
    for types, kinds in ((texts, _TEXT_CHARSETS), (tuple(_LABELS), _LABEL_CHARSETS)):
        for cell, collation in zip(
            (c for c in cells if c.type in types), _collations(extras, *kinds), strict=False
        ):
            cell.charset = charsets.name(collation)
    for cell in cells:
        if cell.type in _LABELS:
            labels = extras[_LABELS[cell.type]]
            cell.labels = [labels.string() for _ in range(labels.packed())]
        elif cell.charset == "binary":
            cell.type = _BINARY_TWINS.get(cell.type, cell.type)
    return cells


def digit_groups(precision: int, scale: int) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """A decimal's groups before and after its point, each as its number of digits and of bytes."""
    whole, fraction = divmod(precision - scale, 9), divmod(scale, 9)
    before, after = [whole[1], *[9] * whole[0]], [*[9] * fraction[0], fraction[1]]
    return [(n, _DIGIT_BYTES[n]) for n in before if n], [(n, _DIGIT_BYTES[n]) for n in after if n]


def _read_names(fields: Fields) -> tuple[str, str]:
    database, table = (fields.take(fields.number() + 1)[:-1].decode() for _ in range(2))
    return database, table


def _cell(code: int, details: Fields) -> Cell | None:
    if code in _INTEGERS:
        return Cell(*_INTEGERS[code])
    if code in _FLOATS:
        return Cell(_FLOATS[code], details.number())
    if code in _CLOCKS:
        (name, size), digits = _CLOCKS[code], details.number()
        return Cell(name, size + (digits + 1) // 2, scale=digits)
    if code in _LONG_VALUES:
        return Cell(_LONG_VALUES[code], prefix=details.number())
    match code:
        case FIELD_TYPE.DATE:
            return Cell("date", 3)
        case FIELD_TYPE.VARCHAR:
            return Cell("varchar", prefix=1 + (details.number(2) > 255))
        case FIELD_TYPE.BIT:
            bits = details.number() + 8 * details.number()
            return Cell("bit", (bits + 7) // 8, precision=bits)
        case FIELD_TYPE.NEWDECIMAL:
            precision, scale = details.take(2)
            size = sum(size for groups in digit_groups(precision, scale) for _, size in groups)
            return Cell("decimal", size, precision=precision, scale=scale)
        case FIELD_TYPE.STRING:
            real_code, size = details.take(2)
            if real_code in _LABELLED:
                return Cell(_LABELLED[real_code], size)
            size += (~real_code & 0x30) << 4  # A long CHAR keeps two bits of its size in its type.
            return Cell("char", size, prefix=1 + (size > 255))
    return None


def _collations(extras: dict[int, Fields], by_exception: int, by_column: int) -> Iterator[int]:
    while extras.get(by_column):
        yield extras[by_column].packed()
    if listed := extras.get(by_exception):
        usual, others = listed.packed(), {}
        while listed:
            index = listed.packed()
            others[index] = listed.packed()
        yield from (others.get(index, usual) for index in count())
