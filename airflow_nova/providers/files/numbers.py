"""Numbers written as text: which notation a column uses, and its exact values."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.files.chunk import all_match, any_match, matches, null_where

MAX_DIGITS = 38
MARKS = (".", ",")
_INTEGER = r"-?(?:0|[1-9]\d*)"
_PLAIN = rf"{_INTEGER}(?:\.\d+)?"
_GAPS = " '\u2019\u00a0\u202f\u2009"
_MINUS = "\u2212"
_NOT_FINITE = r"(?i:[-+]?(?:nan|inf|infinity))"
# One such value shows that a column holds codes: 0042, or a phone number.
_CODE = rf"[-+({_MINUS}]?0\d.*|\+[\d ]{{7,}}"
# These are numbers only in the company of others: 12E3, (1), 123 456 789, an IP address.
_CODE_LIKE = r"\d+[eE]\d+|\(\d+\)|\d{3}(?:[ .,]\d{3}){2,}|\d{1,3}(?:\.\d{3}){3}"


def _grammar(mark: str, separator: str) -> str:
    grouped = [rf"[1-9]\d{{0,2}}(?:[{gap}]\d{{3}})+" for gap in separator + _GAPS]
    lakhs = r"[1-9]\d?(?:,\d\d)+,\d{3}|" if mark == "." else ""
    whole = rf"(?:\d+|{lakhs}{'|'.join(grouped)})"
    unsigned = rf"(?:{whole}(?:[{mark}]\d+)?|[{mark}]\d+)"
    accounting = rf"\({unsigned}\)|{whole}[{mark}]\d+-"
    return rf"[-+{_MINUS}]?{unsigned}(?:[eE][-+]?\d{{1,3}})?|{accounting}"


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


@dataclass(frozen=True)
class Digits:
    """What a type needs in order to hold some numbers."""

    whole: int = 0
    scale: int = 0
    fits_bigint: bool = True
    fits_double: bool = True
    has_exponent: bool = False

    def __or__(self, other: "Digits") -> "Digits":
        return Digits(
            max(self.whole, other.whole),
            max(self.scale, other.scale),
            self.fits_bigint and other.fits_bigint,
            self.fits_double and other.fits_double,
            self.has_exponent or other.has_exponent,
        )

    @property
    def type(self) -> pa.DataType:
        if self.fits_bigint:
            return pa.int64()
        if not self.has_exponent and self.whole + self.scale <= MAX_DIGITS:
            # Two precisions only, so that the type seldom changes from one load to the next.
            return pa.decimal128(18 if self.whole + self.scale <= 18 else MAX_DIGITS, self.scale)
        return pa.float64() if self.fits_double else pa.string()


class NumberProfile:
    """The decimal marks under which every value so far is a number."""

    def __init__(self, mark: str | None) -> None:
        self.digits = dict.fromkeys([mark] if mark else MARKS, Digits())
        self.doubt: tuple[int, str] | None = None
        """The first line and value that mean different numbers under the two marks."""
        self.has_code = False
        self.all_code_like = True

    def observe(self, values: pa.Array, lines: pa.Array) -> bool:
        """Take in more values. False, with the marks unchanged, if they are not all numbers."""
        if all_match(values, _INTEGER):
            digits = _measure(values)
            found = dict.fromkeys(self.digits, digits)
            self.all_code_like = False
        elif list(self.digits) == ["."] and all_match(values, _PLAIN):
            found = {".": _measure(values)}
            self.all_code_like = False
        else:
            fitting = [mark for mark in self.digits if all_match(values, _GRAMMARS[mark])]
            if not fitting:
                return False
            found = {mark: _measure(_respelt(values, mark)) for mark in fitting}
            self.has_code = self.has_code or any_match(values, _CODE)
            self.all_code_like = self.all_code_like and all_match(values, _CODE_LIKE)
            if self.doubt is None and (at := pc.index(matches(values, ".*[.,].*"), True).as_py()) >= 0:
                self.doubt = (lines[at].as_py(), values[at].as_py())
        self.digits = {mark: self.digits[mark] | digits for mark, digits in found.items()}
        return True


def _respelt(values: pa.Array, mark: str) -> pa.Array:
    """Numbers of the mark's grammar, with a decimal point and nothing between the digits."""
    swaps = {
        "," if mark == "." else ".": "",
        mark: ".",
        _MINUS: "-",
        "(": "-",
        ")": "",
        **dict.fromkeys(_GAPS, ""),
    }
    data = values.buffers()[2].to_pybytes()
    for old, new in swaps.items():
        if old != new and old.encode() in data:
            values = pc.replace_substring(values, old, new)
    if pc.ends_with(values, "-").true_count:
        values = pc.replace_substring_regex(values, "^(.*)-$", r"-\1")
    return pc.ascii_ltrim(values, "+")


def _measure(values: pa.Array) -> Digits:
    unsigned = pc.ascii_ltrim(values, "-")
    lengths = pc.binary_length(unsigned)
    longest = pc.max(lengths).as_py()
    data = values.buffers()[2].to_pybytes()
    if b"e" in data or b"E" in data:
        return Digits(fits_bigint=False, fits_double=_survive_double(values), has_exponent=True)
    fits_double = longest <= 15 or _survive_double(values)
    if b"." not in data:
        return Digits(longest, 0, longest <= 18 or _fit_bigint(values), fits_double)
    points = pc.find_substring(unsigned, ".")
    whole = pc.if_else(pc.less(points, 0), lengths, points)
    scale = pc.max(pc.subtract(lengths, whole)).as_py() - 1
    return Digits(pc.max(whole).as_py(), scale, False, fits_double)


def _fit_bigint(values: pa.Array) -> bool:
    try:
        values.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return True


def _survive_double(values: pa.Array) -> bool:
    return not survives_double(values).false_count


def survives_double(values: pa.Array) -> pa.Array:
    """Whether each value, printed again from a double, has the same significant digits."""

    def significant(text: pa.Array) -> pa.Array:
        mantissas = pc.list_element(pc.split_pattern(pc.ascii_lower(text), "e"), 0)
        return pc.ascii_trim(pc.replace_substring(mantissas, ".", ""), "-0")

    printed = values.cast(pa.float64()).cast(pa.string())
    differs = pc.not_equal(values, printed)
    is_alike = pc.equal(significant(values.filter(differs)), significant(printed.filter(differs)))
    return pc.replace_with_mask(pc.invert(differs), differs.fill_null(False), is_alike)


def to_number(values: pa.Array, target: pa.DataType, mark: str) -> pa.Array:
    """Raises ValueError unless every value is a number that `target` holds. Only floats round."""
    if pa.types.is_floating(target):
        return _to_float(values, target, mark)
    if pa.types.is_integer(target):
        if pc.all(pc.ascii_is_decimal(values)).as_py() or all_match(values, _INTEGER):
            return values.cast(target)
        return to_number(values, pa.decimal128(19, 0), mark).cast(target)
    fits = _fitting(target)
    if mark != "." or not all_match(values, fits):
        values = _checked(values, mark, _GRAMMARS[mark])
        if not all_match(values, fits):
            values = _shortest(values)
            if not all_match(values, fits):
                raise ValueError("too many digits")
    return values.cast(target)


def number_or_null(values: pa.Array, target: pa.DataType, mark: str) -> pa.Array:
    """Like `to_number`, with NULL for each value that it would refuse."""
    if pa.types.is_integer(target):
        longest = 9 if target == pa.int32() else 18
        is_plain = pc.and_(pc.ascii_is_decimal(values), pc.less_equal(pc.binary_length(values), longest))
    else:
        plain = _fitting(target) if pa.types.is_decimal(target) else r"-?\d{1,30}(?:\.\d{1,30})?"
        is_plain = matches(values, plain)
        is_plain = is_plain if mark == "." else pc.and_not(is_plain, pc.match_substring(values, "."))
    return cast_or_else(values, is_plain, target, lambda rest: _spelt_number_or_null(rest, target, mark))


def cast_or_else(
    values: pa.Array, is_plain: pa.Array, target: pa.DataType, convert: Callable[[pa.Array], pa.Array]
) -> pa.Array:
    """Arrow casts the plain values, so that a few odd ones do not send them all the slow way."""
    is_odd = pc.invert(is_plain).fill_null(False)
    if not is_odd.true_count:
        return values.cast(target)
    # The same text under a narrower validity, which costs no copy.
    validity = pc.and_not(values.is_valid(), is_odd).buffers()[1]
    whole = pa.concat_arrays([values]) if values.offset else values
    plain = pa.Array.from_buffers(values.type, len(values), [validity, *whole.buffers()[1:]])
    return pc.replace_with_mask(plain.cast(target), is_odd, convert(values.filter(is_odd)))


def _spelt_number_or_null(values: pa.Array, target: pa.DataType, mark: str) -> pa.Array:
    is_whole, is_float = pa.types.is_integer(target), pa.types.is_floating(target)
    values = _only(values, f"{_GRAMMARS[mark]}|{_NOT_FINITE}" if is_float else _GRAMMARS[mark])
    if values.null_count == len(values):
        return pa.nulls(len(values), target)
    text = _respelt(values, mark)
    if is_float:
        floats = text.cast(target)
        overflown = pc.and_not(pc.is_inf(floats), matches(values, _NOT_FINITE))
        vanished = pc.and_(pc.equal(floats, 0), matches(values, "[^eE]*[1-9].*"))
        return null_where(pc.or_(overflown, vanished), floats)
    exact = pa.decimal128(19, 0) if is_whole else target
    if not all_match(text, _fitting(exact)):
        text = _only(_shortest(text), _fitting(exact))
    numbers = text.cast(exact)
    if is_whole:
        limit = Decimal(2 ** (target.bit_width - 1))
        numbers = null_where(pc.or_(pc.less(numbers, -limit), pc.greater_equal(numbers, limit)), numbers)
    return numbers.cast(target)


def _fitting(target: pa.DataType) -> str:
    """Arrow's own cast to a decimal overflows in silence, so the digits are counted first."""
    whole = (
        rf"-?(?:0|\d{{1,{target.precision - target.scale}}})" if target.precision > target.scale else "-?0"
    )
    return whole + (rf"(?:\.\d{{1,{target.scale}}})?" if target.scale else "")


def _only(values: pa.Array, pattern: str) -> pa.Array:
    return null_where(pc.invert(matches(values, pattern)), values)


def _checked(values: pa.Array, mark: str, grammar: str) -> pa.Array:
    if not all_match(values, grammar):
        raise ValueError("not a number")
    return _respelt(values, mark)


def _shortest(values: pa.Array) -> pa.Array:
    """Without exponents and idle zeros."""
    scientific = pc.fill_null(matches(values, ".*[eE].*"), False)
    if scientific.true_count:
        written_out = [format(Decimal(text), "f") for text in values.filter(scientific).to_pylist()]
        values = pc.replace_with_mask(values, scientific, pa.array(written_out))
    values = pc.replace_substring_regex(values, r"^(-?)0*([1-9]\d*)?(?:(\.\d*[1-9])0*|\.0*)?$", r"\10\2\3")
    return pc.replace_substring_regex(values, r"^(-?)0(\d)", r"\1\2")


def _to_float(values: pa.Array, target: pa.DataType, mark: str) -> pa.Array:
    floats = _checked(values, mark, f"{_GRAMMARS[mark]}|{_NOT_FINITE}").cast(target)
    overflown = not all_match(values.filter(pc.is_inf(floats)), _NOT_FINITE)
    if overflown or any_match(values.filter(pc.equal(floats, 0)), "[^eE]*[1-9].*"):
        raise ValueError("out of range")
    return floats
