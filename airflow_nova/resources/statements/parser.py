"""Text to syntax tree, within limits."""

import re
import sys
from itertools import pairwise

from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokens import Token, TokenType

from airflow_nova.errors import SqlError
from airflow_nova.resources.statements.grammar import StrictParser, StrictTokenizer

MAX_CHARACTERS = 1_000_000
MAX_NESTING = 100

# sqlglot's parser takes about 25 frames for each level of nesting.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 50 * MAX_NESTING))

_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.CASE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.END}
_BEFORE_ITEM = {TokenType.COMMA, TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.SELECT}
_AFTER_ITEM = {
    *(TokenType.COMMA, TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.SEMICOLON, TokenType.FROM),
    *(TokenType.WHERE, TokenType.GROUP_BY, TokenType.HAVING, TokenType.ORDER_BY),
}


def parse(sql: str) -> exp.Expr:
    """Exactly one Trino statement. Identifiers are in lower case, as Trino ignores case even in quotes."""
    if len(sql) > MAX_CHARACTERS:
        raise SqlError(f"The statement has {len(sql):,} characters; the limit is {MAX_CHARACTERS:,}.")
    tokens = _tokenize(sql)
    _check_tokens(sql, tokens)
    try:
        statement = StrictParser(dialect="trino").parse(tokens, sql)[0]
    except ParseError as error:
        raise _syntax_error(sql, error) from None
    if statement is None or isinstance(statement, exp.Condition | exp.Alias):
        raise _error_at(sql, tokens[0].start, f"'{tokens[0].text}' does not start a statement.")
    for identifier in statement.find_all(exp.Identifier):
        identifier.set("this", identifier.name.lower())
    return statement


def _tokenize(sql: str) -> list[Token]:
    tokenizer = StrictTokenizer("trino")
    try:
        tokens = tokenizer.tokenize(sql)
    except TokenError:
        read = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        start = len(sql) - len(sql[read:].lstrip())
        raise _error_at(
            sql, start, "This string, quoted name or comment is malformed or not closed."
        ) from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise SqlError("The statement is empty.")
    return tokens


def _check_tokens(sql: str, tokens: list[Token]) -> None:
    """Nesting is measured before the parser recurses; and the parser would skip an empty item of a list."""
    depth = 0
    for token, following in pairwise([*tokens, Token(TokenType.SEMICOLON, ";")]):
        kind, after = token.token_type, following.token_type
        depth = max(0, depth + (kind in _OPENING) - (kind in _CLOSING))
        if depth > MAX_NESTING:
            raise _error_at(
                sql, token.start, f"The statement is nested more than {MAX_NESTING} deep; split it up."
            )
        if kind == TokenType.SEMICOLON:
            raise _error_at(sql, following.start, "Expected one statement, but a second starts here.")
        if TokenType.COMMA in (kind, after) and kind in _BEFORE_ITEM and after in _AFTER_ITEM:
            raise _error_at(sql, token.start, f"Expected an item after '{token.text}'.")
        if after == TokenType.L_BRACKET and kind in _BEFORE_ITEM:
            raise _error_at(sql, following.start, "An array is written ARRAY[1, 2].")
        if kind == TokenType.NUMBER and after == TokenType.VAR and following.start == token.end + 1:
            raise _error_at(sql, token.start, "A name that starts with a digit goes in double quotes.")
        if kind == TokenType.ALIAS and after == TokenType.STRING:
            raise _error_at(
                sql, following.start, "A name goes in double quotes; single quotes make a string."
            )
        if kind == TokenType.COLON == after:
            raise _error_at(sql, token.start, "Trino has no '::'; write CAST(value AS type).")


def _syntax_error(sql: str, error: ParseError) -> SqlError:
    if not error.errors:
        return SqlError(f"The statement is malformed: {error}.")
    found = error.errors[0]
    # Some of sqlglot's messages describe its own classes.
    problem = (
        found["description"] if "<" not in found["description"] else "Something is missing or out of place"
    )
    column = max(1, found["col"] - len(found["highlight"]) + 1)
    return SqlError(
        f"line {found['line']}:{column}: {problem.rstrip('.')}, near '{found['highlight'][:40]}'."
    )


def _error_at(sql: str, offset: int, message: str) -> SqlError:
    lines = re.split(r"\r\n?|\n", sql[:offset])
    return SqlError(f"line {len(lines)}:{len(lines[-1]) + 1}: {message}")
