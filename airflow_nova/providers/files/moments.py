"""Dates and times written as text: which order a column uses, and its exact values."""

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.files.chunk import all_match, any_match, matches, null_where
from airflow_nova.providers.files.numbers import cast_or_else

ORDERS = ("dmy", "mdy", "ymd")
DATE, TIME = pa.date32(), pa.time64("us")
TIMESTAMP, ZONED = pa.timestamp("us"), pa.timestamp("us", "UTC")

_ISO_DATE = r"\d{4}-\d\d-\d\d"
_ISO_TIMESTAMP = rf"{_ISO_DATE}[T ]\d\d:\d\d(?::\d\d(?:\.\d{{1,6}})?)?"
_ISO_ZONED = rf"{_ISO_TIMESTAMP}(?:Z|[-+]\d\d(?::?\d\d)?)"
_ISO = {DATE: _ISO_DATE, TIMESTAMP: f"{_ISO_DATE}|{_ISO_TIMESTAMP}", ZONED: _ISO_ZONED}
_IN_RANGE = (
    r"(?:[1-9]...|.[1-9]..|..[1-9].|...[1-9])-..-.."
    r"(?: (?:[01].|2[0-3]):[0-5].:[0-5].\.\d+(?:Z|[-+](?:[01].|2[0-3])(?::?[0-5].)?)?)?"
)

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: f"{number:02}"
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], str(number), f"{number:02}")
} | {"sept": "09"}
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})0*)?)?"
    "[ \u202f]?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[-+]\\d\\d(?::?\\d\\d)?)?"
)
_FIELDS = rf"(?P<year>\d{{4}}|\d\d)~(?P<month>\w+)~(?P<day>\d\d?)(?:(?:t|,? +){_CLOCK})?"
_YEAR, _DAY, _MONTH = r"(\d{4}|\d\d)", r"(\d\d?)(?:st|nd|rd|th)?", r"([a-z]{3,9})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_REST = r"($|[t, ].*)"
_CLEAR_SPELLINGS = {
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)": r"\1~\2~\3",
    r"(\d{4})\.(\d\d)\.(\d\d)": r"\1~\2~\3",
    rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_MONTH}[-/ ]?{_YEAR}": r"\3~\2~\1",
    rf"{_WEEKDAY}{_MONTH}[- ]{_DAY},?[- ]{_YEAR}": r"\3~\1~\2",
}
_ORDERED_SPELLINGS = (
    rf"(\d\d?)[-/](\d\d?)[-/]{_YEAR}",
    r"(\d\d?)\. ?(\d\d?)\. ?(\d{4})",
    r"(\d\d)\.(\d\d)\.(\d\d)",
)
_REORDER = {"dmy": r"\3~\2~\1", "mdy": r"\3~\1~\2", "ymd": r"\1~\2~\3"}
_ANY_DATE = f"(?i:(?:{'|'.join([*_CLEAR_SPELLINGS, *_ORDERED_SPELLINGS])}){_REST})"
_LONG_YEAR = r"(?:[^:]*\D)?\d{4}(?:\D.*)?"
# Without seconds or am/pm, 10:30 may as well be a score or a duration.
_EVIDENT_TIME = r"(?i:\d\d?:\d\d(?::\d\d.*|.*[ap]m))"


class MomentProfile:
    """The orders under which every value so far is a date or time."""

    def __init__(self, order: str | None) -> None:
        self.orders = [order] if order else list(ORDERS)
        self.types: set[pa.DataType] = set()
        self.doubt: tuple[int, str] | None = None
        """The first line and value that mean different days under two orders."""
        self.short_year: tuple[int, str] | None = None

    def observe(self, values: pa.Array, lines: pa.Array) -> bool:
        """Take in more values. False, with the orders unchanged, if they are not all dates or times."""
        first = values.drop_null()[:1]
        for kind, pattern in _ISO.items():
            if all_match(first, pattern) and all_match(values, pattern):
                return self._observe_as(kind, values)
        if all_match(first, _EVIDENT_TIME):
            return all_match(values, _EVIDENT_TIME) and self._observe_as(TIME, values)
        return all_match(first, _ANY_DATE) and self._observe_spelt(values, lines)

    def _observe_as(self, kind: pa.DataType, values: pa.Array) -> bool:
        try:
            _to_time(values) if kind == TIME else values.cast(kind)
        except ValueError:
            return False
        self.types.add(kind)
        return True

    def _observe_spelt(self, values: pa.Array, lines: pa.Array) -> bool:
        def locate(mask: pa.Array) -> tuple[int, str] | None:
            if not mask.true_count:
                return None
            value = distinct.filter(mask)[0]
            return lines[pc.index(values, value).as_py()].as_py(), value.as_py()

        distinct = values.unique().drop_null()
        readings = {}
        for order in self.orders:
            try:
                text = _to_iso(distinct, order)
            except ValueError:
                continue
            kind = next((kind for kind, pattern in _ISO.items() if all_match(text, pattern)), None)
            if kind is not None and self._observe_as(kind, text):
                readings[order] = text
        if not readings:
            return False
        self.orders = list(readings)
        one, *others = readings.values()
        for other in others:
            self.doubt = self.doubt or locate(pc.not_equal(one, other))
        self.short_year = self.short_year or locate(pc.invert(matches(distinct, _LONG_YEAR)))
        return True


def to_moment(values: pa.Array, target: pa.DataType, order: str) -> pa.Array:
    """Raises ValueError unless every value is a date or time that `target` holds exactly."""
    if target == TIME:
        return _to_time(values)
    if all_match(values, _ISO[target]):
        return values.cast(target)
    coded = values.dictionary_encode()
    text = _to_iso(coded.dictionary, order)
    if target == DATE:
        text = pc.replace_substring_regex(text, r" 00:00:00\.000000$", "")
    return text.cast(target).take(coded.indices)


def _to_time(values: pa.Array) -> pa.Array:
    on_a_day = pc.binary_join_element_wise("1970-01-01", values, " ")
    return to_moment(on_a_day, TIMESTAMP, ORDERS[0]).cast(TIME)


def moment_or_null(values: pa.Array, target: pa.DataType, order: str) -> pa.Array:
    """Like `to_moment`, with NULL for each value that it would refuse."""
    if target == TIME:
        on_a_day = pc.binary_join_element_wise("1970-01-01", values, " ")
        return moment_or_null(on_a_day, TIMESTAMP, order).cast(TIME)
    is_iso = pc.and_not(matches(values, _ISO[target]), pc.starts_with(values, "0000"))
    try:
        return cast_or_else(values, is_iso, target, lambda rest: _spelt_moment_or_null(rest, target, order))
    except ValueError:  # One of them, such as 2023-02-29, does not exist.
        return _spelt_moment_or_null(values, target, order)


def _spelt_moment_or_null(values: pa.Array, target: pa.DataType, order: str) -> pa.Array:
    coded = values.dictionary_encode()
    if not any_match(coded.dictionary, _ANY_DATE):
        return pa.nulls(len(values), target)
    text = _iso_or_null(coded.dictionary, order)
    if target == DATE:
        text = pc.replace_substring_regex(text, r" 00:00:00\.000000$", "")
    day = pc.utf8_slice_codeunits(text, 0, 10)
    # Arrow reads 30 February as a day in March, which is then spelt differently.
    respelt = pc.strptime(day, "%Y-%m-%d", "s", error_is_null=True).cast(DATE).cast(pa.string())
    exists = pc.and_(pc.equal(day, respelt), pc.and_(matches(text, _ISO[target]), matches(text, _IN_RANGE)))
    return pc.if_else(exists, text, None).cast(target).take(coded.indices)


def _to_iso(values: pa.Array, order: str) -> pa.Array:
    text = _iso_or_null(values, order)
    if text.null_count:
        raise ValueError("not a date")
    return text


def _iso_or_null(values: pa.Array, order: str) -> pa.Array:
    """In ISO 8601. The days and hours are not yet known to exist."""
    text = pc.ascii_lower(null_where(pc.invert(matches(values, _ANY_DATE)), values))
    for pattern, fields in (_CLEAR_SPELLINGS | dict.fromkeys(_ORDERED_SPELLINGS, _REORDER[order])).items():
        if any_match(text, pattern + _REST):
            text = pc.replace_substring_regex(text, f"^{pattern}{_REST}", fields + r"\4")
    parts = pc.extract_regex(text, f"^{_FIELDS}$")
    year = parts.field("year")
    century = pc.if_else(pc.equal(pc.binary_length(year), 4), "", pc.if_else(pc.less(year, "69"), "20", "19"))
    known = pc.index_in(parts.field("month"), pa.array(list(_MONTH_NUMBERS)))
    month = pa.array(list(_MONTH_NUMBERS.values())).take(known)
    return _joined(century, year, "-", month, "-", _two_digits(parts.field("day")), _iso_clock(parts))


def _iso_clock(parts: pa.StructArray) -> pa.Array:
    hour, half = _two_digits(parts.field("hour")).cast(pa.int32()), parts.field("half")
    has_half = pc.not_equal(half, "")
    hour = null_where(pc.and_(has_half, pc.greater(hour, 12)), hour)
    hour = pc.if_else(pc.and_(has_half, pc.equal(hour, 12)), 0, hour)
    hour = pc.if_else(pc.equal(half, "pm"), pc.add(hour, 12), hour)
    zone = pc.if_else(pc.ascii_is_alpha(parts.field("zone")), "Z", parts.field("zone"))
    minutes = _joined(" ", _two_digits(hour.cast(pa.string())), ":", parts.field("minute"))
    seconds = _joined(_two_digits(parts.field("second")), ".", pc.ascii_rpad(parts.field("fraction"), 6, "0"))
    return pc.if_else(pc.equal(parts.field("hour"), ""), "", _joined(minutes, ":", seconds, zone))


def _two_digits(values: pa.Array) -> pa.Array:
    return pc.ascii_lpad(values, 2, "0")


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")
