"""sqlglot's Trino grammar, without the other dialects' spellings that it also reads."""

from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.trino import Trino
from sqlglot.parsers.trino import TrinoParser
from sqlglot.tokens import Token, TokenType

_OPERATORS = {"||", ">=", "<=", "<>", "!=", "->", "=>"}
_TYPE_NAMES = {
    *(
        "ARRAY",
        "BIGINT",
        "BOOLEAN",
        "CHAR",
        "DATE",
        "DECIMAL",
        "DOUBLE",
        "DOUBLE PRECISION",
        "INT",
        "INTEGER",
    ),
    *("INTERVAL", "IPADDRESS", "JSON", "MAP", "REAL", "ROW", "SMALLINT", "TIME", "TIMESTAMP", "TINYINT"),
    *("UUID", "VARBINARY", "VARCHAR", "HYPERLOGLOG", "TDIGEST"),
}
_TYPES_ELSEWHERE = {"NULL", "RANGE", "UNION"}
_FOREIGN_WORDS = {
    *(
        "ANTI",
        "APPLY",
        "ASOF",
        "AUTOINCREMENT",
        "AUTO_INCREMENT",
        "CACHE",
        "CLUSTER BY",
        "COLLATE",
        "CONNECT BY",
    ),
    *(
        "COPY",
        "DISTRIBUTE BY",
        "DIV",
        "GLOB",
        "ILIKE",
        "ISNULL",
        "KILL",
        "LOAD",
        "LOCK",
        "NOTNULL",
        "OPERATOR",
    ),
    *("OUT", "OVERLAPS", "PIVOT", "PRAGMA", "REGEXP", "RETURNING", "RLIKE", "SEMI", "SIMILAR TO", "SORT BY"),
    *("STRAIGHT_JOIN", "UNCACHE", "UNPIVOT", "USER-DEFINED", "XOR"),
}
_SPECIAL_CALLS = (
    *("CAST", "EXTRACT", "JSON_OBJECT", "JSON_QUERY", "JSON_TABLE", "JSON_VALUE", "LISTAGG", "POSITION"),
    *("SUBSTRING", "TRIM", "TRY_CAST"),
)


def _is_trinos(word: str, token: TokenType) -> bool:
    if not word[0].isalpha():
        return word in _OPERATORS
    return (
        word in _TYPE_NAMES | _TYPES_ELSEWHERE
        if token in TrinoParser.TYPE_TOKENS
        else word not in _FOREIGN_WORDS
    )


def precision_and_scale(number: Decimal) -> tuple[int, int]:
    _, digits, exponent = number.as_tuple()
    scale = max(0, -int(exponent))
    return max(len(digits), scale), scale


class StrictTokenizer(Trino.Tokenizer):
    KEYWORDS: ClassVar = {
        word: token for word, token in Trino.Tokenizer.KEYWORDS.items() if _is_trinos(word, token)
    }


class StrictParser(TrinoParser):
    # Every plain call stays `Anonymous`, under the name and with the arguments that the user wrote.
    FUNCTIONS: ClassVar[dict[str, Callable]] = {}
    FUNCTION_PARSERS: ClassVar = {name: TrinoParser.FUNCTION_PARSERS[name] for name in _SPECIAL_CALLS}
    NO_PAREN_FUNCTION_PARSERS: ClassVar = {
        name: TrinoParser.NO_PAREN_FUNCTION_PARSERS[name] for name in ("CASE", "CURRENT_PATH")
    }
    COLUMN_OPERATORS: ClassVar = {TokenType.DOT: None}
    LAMBDAS: ClassVar = {
        **TrinoParser.LAMBDAS,
        TokenType.ARROW: lambda self, names: exp.Lambda(this=self._parse_disjunction(), expressions=names),
    }
    SUBQUERY_TOKENS: ClassVar = {TokenType.SELECT, TokenType.WITH, TokenType.VALUES, TokenType.TABLE}
    PRIMARY_PARSERS: ClassVar = {
        **TrinoParser.PRIMARY_PARSERS,
        TokenType.HEX_STRING: lambda self, token: self._parse_hex(token),
    }
    TYPE_LITERAL_PARSERS: ClassVar = {
        **TrinoParser.TYPE_LITERAL_PARSERS,
        exp.DType.DECIMAL: lambda self, text, _: self._parse_decimal_literal(text),
    }

    def _parse_hex(self, token: Token) -> exp.Expr:
        if self.sql[token.start] == "0":
            return exp.Literal.number(int(token.text, 16))
        return exp.HexString(this=token.text)

    def _parse_decimal_literal(self, text: exp.Literal) -> exp.Expr:
        try:
            return exp.cast(
                text, "decimal({},{})".format(*precision_and_scale(Decimal(text.name))), dialect="trino"
            )
        except (InvalidOperation, TypeError):
            self.raise_error(f"'{text.name}' is not a valid DECIMAL literal", self._prev)
            raise

    def _parse_type(
        self, parse_interval: bool = True, fallback_to_identifier: bool = False
    ) -> exp.Expr | None:
        """Only a string makes a type name a literal. Trying each as a type is exponential in nesting."""
        if self._curr.token_type == TokenType.INTERVAL and (interval := self._parse_interval_literal()):
            return interval
        is_type_name = self._curr.token_type in self.TYPE_TOKENS and self._curr.token_type != TokenType.NULL
        if is_type_name and self._next.token_type != TokenType.STRING and not fallback_to_identifier:
            return self._parse_column()
        return super()._parse_type(False, fallback_to_identifier)

    def _parse_types(
        self,
        check_func: bool = False,
        schema: bool = False,
        allow_identifiers: bool = True,
        *args: Any,
        **options: Any,
    ) -> exp.Expr | None:
        """Any other word would be looked up among the type names of all dialects."""
        return super()._parse_types(check_func, schema, False, *args, **options)

    def _parse_interval_literal(self) -> exp.Expr | None:
        start = self._index
        self._advance()
        negative = self._match_set((TokenType.DASH, TokenType.PLUS)) and self._prev.text == "-"
        if self._match(TokenType.NUMBER, advance=False) and self._index == start + 1:
            self.raise_error("An interval's amount is quoted, as in INTERVAL '3' DAY")
        if not self._match(TokenType.STRING):
            self._retreat(start)
            return None
        amount = exp.Literal.string(self._prev.text).update_positions(self._prev)
        unit = self._parse_interval_unit()
        if self._match_text_seq("TO"):
            unit = exp.IntervalSpan(this=unit, expression=self._parse_interval_unit())
        interval = exp.Interval(this=amount, unit=unit)
        return exp.Neg(this=interval) if negative else interval

    def _parse_interval_unit(self) -> exp.Expr:
        if not self._match_texts(("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")):
            self.raise_error("Expected YEAR, MONTH, DAY, HOUR, MINUTE or SECOND, as in INTERVAL '3' DAY")
        return exp.var(self._prev.text.upper())

    def _parse_join(self, *args: Any, **options: Any) -> exp.Join | None:
        """In the tree, a JOIN without a condition would look like a CROSS JOIN."""
        first = self._curr
        join = super()._parse_join(*args, **options)
        if join and first.token_type != TokenType.COMMA:
            has_condition = join.args.get("on") or join.args.get("using") or join.method
            if bool(has_condition) == (first.token_type == TokenType.CROSS):
                self.raise_error("A JOIN needs ON or USING, and a CROSS JOIN takes neither", first)
        return join
