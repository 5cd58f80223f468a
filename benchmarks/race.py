"""Runs contenders in turn, each into an empty folder, and checks what they wrote."""

import os

from benchmarks.measure import is_enough, measure, scratch


def race(contenders, is_right, options):
    """A contender takes a folder and gives a command and its environment. Returns ours, and the peers'."""
    results = {name: [] for name in contenders if name == "nova" or options.with_peers}
    for round_number in range(options.rounds):
        for name, runs in results.items():
            if is_enough(runs):
                continue
            with scratch() as folder:
                os.sync()  # Leaves no earlier writes for this one to wait on.
                runs.append(measure(*contenders[name](folder), folder))
                if round_number == 0 and not is_right(folder):
                    raise SystemExit(f"what {name} loaded differs from the source")
    return results.pop("nova"), results
