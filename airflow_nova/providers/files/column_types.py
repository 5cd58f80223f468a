"""Decides the type of a column of text from all its values, and converts them. Every format shares it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import DataError
from airflow_nova.providers.column_options import ARROW_TYPES
from airflow_nova.providers.files.chunk import Spelling, all_match, shown, trimmed
from airflow_nova.providers.files.data_file import DataFile
from airflow_nova.providers.files.moments import DATE, TIMESTAMP, MomentProfile, to_moment
from airflow_nova.providers.files.numbers import Digits, NumberProfile, to_number

Found: TypeAlias = pa.DataType | Digits
"""What one file's column holds."""

_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}


@dataclass(frozen=True)
class Notation:
    decimal_mark: str = "."
    date_order: str = "ymd"


class ColumnProfile:
    """What all the values of one file's column could be."""

    def __init__(self, file: DataFile, name: str) -> None:
        self._file, self._name = file, name
        self._spelling = Spelling.FREE
        self._numbers = NumberProfile(file.options.decimal_mark)
        self._moments = MomentProfile(file.options.date_order)
        self._is_empty = self._is_boolean = self._is_number = self._is_moment = True

    def observe(self, values: pa.Array, lines: pa.Array, spelling: Spelling) -> None:
        if Spelling.MACHINE in spelling and Spelling.MACHINE not in self._spelling:
            point = self._numbers.digits.get(".")
            self._is_number = self._is_number and (self._is_empty or point is not None)
            self._numbers.digits = {".": point or Digits()}
        self._spelling |= spelling
        if not (self._is_boolean or self._is_number or self._is_moment):
            return
        values = trimmed(values)
        if values.null_count == len(values):
            return
        self._is_empty = False
        self._is_boolean = self._is_boolean and all_match(values, "(?i:true|false)")
        self._is_number = self._is_number and self._numbers.observe(values, lines)
        self._is_moment = self._is_moment and self._moments.observe(values, lines)

    @property
    def _holds_numbers(self) -> bool:
        if not self._is_number or self._numbers.has_code or Spelling.STRING in self._spelling:
            return False
        return Spelling.MACHINE in self._spelling or not self._numbers.all_code_like

    @property
    def evident_mark(self) -> str | None:
        """The decimal mark, if this column's own values prove it."""
        marks = list(self._numbers.digits)
        typed_by_hand = self._holds_numbers and Spelling.MACHINE not in self._spelling
        return marks[0] if typed_by_hand and len(marks) == 1 else None

    @property
    def evident_order(self) -> str | None:
        orders = self._moments.orders
        return orders[0] if self._is_moment and len(orders) == 1 else None

    def settle(self, marks: set[str], orders: set[str], usual_mark: str | None) -> None:
        """Where the values allow several notations, follow the rest of the file."""
        digits, doubt = self._numbers.digits, self._numbers.doubt
        if usual_mark in marks:
            marks = {usual_mark}
            # Beside a column of 1.5, one of "1,2" holds lists.
            self._is_number = self._is_number and usual_mark in digits
        elif usual_mark and doubt and usual_mark in doubt[1]:
            marks = set() if marks else {usual_mark}
        if len(digits) > 1 and len(marks) == 1:
            self._numbers.digits = {mark: digits[mark] for mark in marks}
        if len(orders) == 1 and orders <= set(self._moments.orders):
            self._moments.orders = list(orders)

    @property
    def found(self) -> Found:
        if self._is_empty:
            return pa.null()
        if self._is_boolean and Spelling.STRING not in self._spelling:
            return pa.bool_()
        if self._holds_numbers:
            return next(iter(self._numbers.digits.values()))
        return common_type(list(self._moments.types)) if self._is_moment else pa.string()

    def notation(self, target: pa.DataType, declared: bool) -> Notation:
        """How to read the values as `target`. Fails where that would be a guess."""
        numbers, moments = self._numbers, self._moments
        if _is_numeric(target) and self._is_number and len(numbers.digits) > 1 and numbers.doubt:
            raise self._doubt(
                numbers.doubt, 'may have decimals or a thousands separator; set `decimalMark` to "." or ","'
            )
        if _is_numeric(target) and Spelling.MACHINE | Spelling.MARKED in self._spelling:
            raise DataError(
                f"{self._file}, column {self._name!r}: number cells are mixed with text such as 1,234 or "
                '1.234; make those cells numbers, or set `decimalMark` to "." if the text uses that'
            )
        if pa.types.is_temporal(target) and self._is_moment:
            if len(moments.orders) > 1 and moments.doubt:
                orders = " or ".join(moments.orders)
                raise self._doubt(moments.doubt, f"may be more than one day; set `dateOrder` to {orders}")
            if moments.short_year and not declared:
                raise self._doubt(
                    moments.short_year,
                    f"has no century; declare the column {type_name(target)} in `types` to read 1969 to 2068",
                )
        return Notation(next(iter(numbers.digits)), moments.orders[0])

    def _doubt(self, example: tuple[int, str], problem: str) -> DataError:
        line, value = example
        return DataError(
            f"{self._file.at(line)}, column {self._name!r}: {shown(value)} {problem}, "
            "or keep it as text with varchar in `types`"
        )


def common_type(found: Sequence[Found]) -> pa.DataType:
    """The type that holds every file's values of a column exactly; text if no other does."""
    kinds = {kind for kind in found if isinstance(kind, Digits) or not pa.types.is_null(kind)}
    if len(kinds) == 1:
        (kind,) = kinds
        return kind.type if isinstance(kind, Digits) else kind
    if kinds == {DATE, TIMESTAMP}:
        return TIMESTAMP
    digits = [digits for kind in kinds if (digits := _digits(kind))]
    return reduce(or_, digits).type if kinds and len(digits) == len(kinds) else pa.string()


def _digits(kind: Found) -> Digits | None:
    if isinstance(kind, Digits):
        return kind
    if pa.types.is_integer(kind):
        return Digits(len(str(2 ** (kind.bit_width - 1))), fits_double=kind.bit_width <= 32)
    if pa.types.is_decimal(kind):
        return Digits(kind.precision - kind.scale, kind.scale, False, fits_double=kind.precision <= 15)
    return Digits(fits_bigint=False, has_exponent=True) if pa.types.is_floating(kind) else None


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_floating(kind)


def from_text(values: pa.Array, target: pa.DataType, notation: Notation) -> pa.Array:
    """Raises ValueError unless every value is one of `target`."""
    if pa.types.is_string(target):
        return values
    values = trimmed(values)
    if values.null_count == len(values):
        return pa.nulls(len(values), target)
    if _is_numeric(target):
        return to_number(values, target, notation.decimal_mark)
    if pa.types.is_temporal(target):
        return to_moment(values, target, notation.date_order)
    booleans = boolean_or_null(values)
    if booleans.null_count > values.null_count:
        raise ValueError("not a boolean")
    return booleans


def boolean_or_null(values: pa.Array) -> pa.Array:
    known = pc.index_in(pc.ascii_lower(values), pa.array(list(_TRUTHS)))
    return pa.array(list(_TRUTHS.values())).take(known)


def uuid_text(uuids: pa.Array) -> pa.Array:
    values = uuids.storage
    buffers = [values.buffers()[0], pa.py_buffer(values.buffers()[1].hex().lower())]
    text = pa.Array.from_buffers(pa.binary(32), len(values), buffers, offset=values.offset).cast(pa.binary())
    for place in (20, 16, 12, 8):
        text = pc.binary_replace_slice(text, place, place, "-")
    return text.cast(pa.string())


def first_misfit(values: pa.Array, convert: Callable[[pa.Array], pa.Array]) -> int:
    """The index of the first value that makes `convert` raise ValueError, found by halving."""
    start, end = 0, len(values)
    while end - start > 1:
        middle = (start + end) // 2
        try:
            convert(values[start:middle])
            start = middle
        except ValueError:
            end = middle
    return start


def type_name(kind: pa.DataType) -> str:
    """As `types` spells it."""
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    return next((name for name, known in ARROW_TYPES.items() if known == kind), str(kind))
