"""Semantic search through the REST API and a worker, on passages that the real model has embedded."""

import os
import random
from unittest import mock

from airflow_nova.settings import Settings
from benchmarks.measure import scratch, seconds_of
from benchmarks.table import record
from tests.knowledge.support import run_ok
from tests.projects.support import project_api

ROUNDS = 60
PASSAGES_A_DOCUMENT = 20
SENTENCES_A_PASSAGE = 2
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


def documents(passages, chance):
    def paragraph():
        return " ".join(sentence(chance) for _ in range(SENTENCES_A_PASSAGE))

    return {
        f"{number % 2}/{number}.txt": "\n\n".join(paragraph() for _ in range(PASSAGES_A_DOCUMENT))
        for number in range(passages // PASSAGES_A_DOCUMENT)
    }


def searches(api, chance):
    def search():
        question = f"Who looks after the {chance.choice(WHAT)} in the {chance.choice(WHERE)}?"
        found = api("ann", "POST /governance/projects/p/sources/a/search", body={"question": question})
        assert len(found["passages"]) == 5

    return [seconds_of(search) for _ in range(ROUNDS)]


def index_and_search(passages):
    api, main_branch = project_api(Settings.load()), "/governance/projects/p/branches/main"
    knowledge = {"chunkTokens": 24 * SENTENCES_A_PASSAGE, "overlapTokens": 0}
    api("ann", "POST /governance/projects", body={"name": "p"})
    api("ann", f"POST {main_branch}/uploads", body={"name": "a.txt", "source": "a", "text": "a"})
    api("ann", f"PATCH {main_branch}/sources/a", body={"changes": {"knowledge": knowledge}})
    recipe = {"sources": {"a": {"from": {"files": "**"}, "knowledge": knowledge}}}
    chance, size = random.Random(1), f"{passages:,} passages"
    record("Embed documents", "a task", size, [seconds_of(run_ok, recipe, documents(passages, chance))])
    record("Semantic search", "REST", size, searches(api, chance))


def run(options):
    for scale in options.scales:
        with scratch() as folder, mock.patch.dict(os.environ, NOVA_HOME=str(folder / "home")):
            index_and_search(round(10_000 * scale))
