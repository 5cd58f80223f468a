"""Times every feature, small and ten times larger, and prints the manual's table."""

import argparse
import signal
import time
import traceback
from typing import NamedTuple

from benchmarks import (
    apis,
    changes,
    files,
    ingestion,
    loads,
    policies,
    queries,
    rules,
    search,
    server,
    table,
    tasks,
    topics,
)
from benchmarks.measure import CACHE

PARTS = {
    **loads.PARTS,
    "files": files.run,
    "apis": apis.run,
    "topics": topics.run,
    **changes.PARTS,
    "server": server.run,
    "ingestion": ingestion.run,
    "tasks": tasks.run,
    "queries": queries.run,
    "rules": rules.run,
    "policies": policies.run,
    "search": search.run,
}


class Options(NamedTuple):
    scales: list[float]
    rounds: int
    with_peers: bool


def give_up(*_):
    raise SystemExit("this part took longer than --minutes")


def succeeds(name, arguments):
    started = time.monotonic()
    signal.alarm(60 * arguments.minutes)
    try:
        PARTS[name](Options(arguments.scales, arguments.rounds, not arguments.alone))
    except (Exception, SystemExit):
        traceback.print_exc()
        return False
    finally:
        signal.alarm(0)
        print(f"({name} took {time.monotonic() - started:.0f} s)", flush=True)
        (CACHE / "speed.md").write_text(table.markdown())
    return True


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--scales", nargs="+", type=float, default=[0.1, 1])
parser.add_argument("--rounds", type=int, default=2)
parser.add_argument("--minutes", type=int, default=8, help="How long one part may take.")
parser.add_argument("--alone", action="store_true", help="Leave the peers out.")
arguments = parser.parse_args()
CACHE.mkdir(exist_ok=True)
signal.signal(signal.SIGALRM, give_up)
failed = [name for name in arguments.parts if not succeeds(name, arguments)]
print(f"\n{table.markdown()}")
if failed:
    raise SystemExit(f"failed: {', '.join(failed)}")
