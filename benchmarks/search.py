"""Semantic search through the REST API and a worker, on passages that the real model has embedded."""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from airflow_nova.settings import Settings
from benchmarks.measure import seconds_of
from tests.knowledge.support import run_ok
from tests.projects.support import project_api

ROUNDS = 60
PASSAGES_A_DOCUMENT = 20
WHO = ("driver", "nurse", "welder", "clerk", "pilot", "baker", "guard", "tenant", "auditor", "student")
DOES = (
    "inspects",
    "orders",
    "cleans",
    "reports",
    "stores",
    "repairs",
    "signs",
    "returns",
    "labels",
    "weighs",
)
WHAT = ("invoice", "helmet", "engine", "contract", "ladder", "sample", "parcel", "laptop", "permit", "oven")
WHERE = ("harbour", "clinic", "depot", "office", "mine", "airport", "school", "kitchen", "garage", "farm")
WHEN = ("before dawn", "every Monday", "twice a year", "after each shift", "on request", "within an hour")


def sentence(chance):
    who, does, what, where, when = map(chance.choice, (WHO, DOES, WHAT, WHERE, WHEN))
    return f"The {who} {does} the {what} at the {where} {when}, under rule {chance.randrange(100, 999)}."


def documents(passages, sentences, chance):
    def paragraph():
        return " ".join(sentence(chance) for _ in range(sentences))

    return {
        f"{number % 2}/{number}.txt": "\n\n".join(paragraph() for _ in range(PASSAGES_A_DOCUMENT))
        for number in range(passages // PASSAGES_A_DOCUMENT)
    }


def report(name, api, chance):
    def search():
        question = f"Who looks after the {chance.choice(WHAT)} in the {chance.choice(WHERE)}?"
        found = api("ann", "POST /governance/projects/p/sources/a/search", body={"question": question})
        assert len(found["passages"]) == 5

    first, *times = (1000 * seconds_of(search) for _ in range(ROUNDS + 1))
    p95 = quantiles(times, n=20)[-1]
    print(f"{name}: median {median(times):.0f} ms, 95% under {p95:.0f} ms; the first took {first:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=10_000)
    parser.add_argument("--sentences", type=int, default=2, help="in a passage, of about 17 tokens each")
    options, chance = parser.parse_args(), random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NOVA_HOME"] = str(Path(folder) / "home")
        api, main_branch = project_api(Settings.load()), "/governance/projects/p/branches/main"
        knowledge = {"chunkTokens": 24 * options.sentences, "overlapTokens": 0}
        api("ann", "POST /governance/projects", body={"name": "p"})
        api("ann", f"POST {main_branch}/uploads", body={"name": "a.txt", "source": "a", "text": "a"})
        api("ann", f"PATCH {main_branch}/sources/a", body={"changes": {"knowledge": knowledge}})
        recipe = {"sources": {"a": {"from": {"files": "**"}, "knowledge": knowledge}}}
        files = documents(options.passages, options.sentences, chance)
        for name in ("indexing", "with nothing changed"):
            started = time.perf_counter()
            notes = run_ok(recipe, files)
            print(f"{name}: {time.perf_counter() - started:.1f} s", *notes, sep="; ")
        report("search", api, chance)
        policy = {"tables": ["warehouse.sources.p_a_passages"], "rowFilter": "path LIKE '1/%'"}
        api("admin", "PUT /governance/policies/half", body=policy)
        report("under a row filter", api, chance)


if __name__ == "__main__":
    main()
