"""A pipeline's errors go to logs and notifiers, whose readers a policy may bind."""

import re

# Nova's messages put each value in quotes, and of all else only a column's name need be kept.
_BEFORE_ANY_VALUE = re.compile(r"""[^'"]*(?:(?<=column )'[^']*')?""")


def without_values(message: str) -> str:
    start = _BEFORE_ANY_VALUE.findall(message)[0]
    return message if start == message else f"{start} ... (the rest could quote what a policy hides)"
