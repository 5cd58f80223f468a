"""Times every feature, small and ten times larger, and prints the manual's table."""

import argparse
from typing import NamedTuple

from benchmarks import apis, changes, files, ingestion, loads, policies, queries, rules, search, server, table
from benchmarks.measure import CACHE

PARTS = {
    **loads.PARTS,
    "files": files.run,
    "apis": apis.run,
    **changes.PARTS,
    "ingestion": ingestion.run,
    "queries": queries.run,
    "rules": rules.run,
    "policies": policies.run,
    "search": search.run,
    "server": server.run,
}


class Options(NamedTuple):
    scales: list[float]
    rounds: int
    with_peers: bool


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--scales", nargs="+", type=float, default=[0.1, 1])
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--alone", action="store_true", help="Leave the peers out.")
arguments = parser.parse_args()
CACHE.mkdir(exist_ok=True)
try:
    for name in arguments.parts:
        PARTS[name](Options(arguments.scales, arguments.rounds, not arguments.alone))
finally:
    print(f"\n{table.markdown()}")
