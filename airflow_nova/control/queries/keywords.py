"""What a statement's first words tell. The server itself never parses one: that is a worker's job."""

import re

_START = re.compile(r"(?:\s|--[^\r\n]*|/\*.*?\*/)*+(\w+|\()", re.DOTALL)
_CREATE_TABLE_AS = re.compile(r"\s+(?:OR\s+REPLACE\s+)?TABLE\b.*?\bAS\b", re.DOTALL | re.IGNORECASE)
_TYPES = {
    **dict.fromkeys(("SELECT", "WITH", "VALUES", "TABLE", "("), "SELECT"),
    **dict.fromkeys(("SHOW", "DESCRIBE", "DESC"), "DESCRIBE"),
    **dict.fromkeys(("CREATE", "ALTER", "DROP", "COMMENT"), "DATA_DEFINITION"),
    **{word: word for word in ("EXPLAIN", "INSERT", "UPDATE", "DELETE", "MERGE")},
}
_CHECKED_WORDS = ("SELECT", "WITH", "VALUES")
_ROW_WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE")


def query_type(sql: str) -> str | None:
    """Trino's name for the kind of statement."""
    if not (start := _START.match(sql)):
        return None
    word = start[1].upper()
    return "INSERT" if word == "CREATE" and _CREATE_TABLE_AS.match(sql, start.end()) else _TYPES.get(word)


def may_write(kind: str | None) -> bool:
    return kind not in ("SELECT", "DESCRIBE", "EXPLAIN")


def is_explainable(sql: str) -> bool:
    start = _START.match(sql)
    return bool(start and (start[1].upper() in _CHECKED_WORDS or query_type(sql) in _ROW_WRITES))
