from tests.projects.support import MAIN
from tests.support.bundles import unique

PEOPLE = """\
name,country,phone,spent
Ada,DE,030-SECRET,10.10
<b>O'Bob</b>,DE,040-SECRET,0.20
Cy-SECRET,FR,331-SECRET,7.00
"""


def add(api, section, at=MAIN, **entry):
    """The new entry's name."""
    name = unique("n").replace("-", "_")
    api("admin", f"POST {at}/{section}", body={"entries": {name: entry}})
    return name


def refusal(api, section, **entry):
    return api("admin", f"POST {MAIN}/{section}", 400, {"entries": {"bad": entry}})["error"]
