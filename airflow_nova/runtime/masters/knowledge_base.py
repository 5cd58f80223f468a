"""Knowledge Base: which folder's documents, and how long their passages are."""

from __future__ import annotations

import glob
import re
from collections import defaultdict
from pathlib import PurePosixPath

from airflow_nova.errors import ConfigError
from airflow_nova.resources.recipe import Source
from airflow_nova.runtime.masters.bench import Bench, Built, source_of
from airflow_nova.runtime.masters.briefs import mentioned
from airflow_nova.runtime.recipe import inspection

_EVERYTHING = "**"
_MOST_FOLDERS = 12
_NAMES_SHOWN = 3
_PASSAGES = {
    "paragraph": (128, "the usual: handbooks, policies, articles"),
    "sentence": (64, "short entries: questions and answers, glossaries"),
    "section": (240, "long arguments: contracts, papers"),
}


def build(bench: Bench) -> Built:
    if bench.connection is None:
        raise ConfigError("give `connection`: the bucket or folder that holds the documents")
    connection = bench.connection.name
    everything = _collection(connection, _EVERYTHING)
    paths = inspection.list_documents(*bench.recipe_with(everything), bench.reach)
    bench.probed(f"{connection} has {len(paths):,} documents")
    folders = _folders(bench.brief, paths)
    pattern = bench.choose(
        "documents",
        "Each option is a folder, with some of its documents. Choose the one that the brief asks for.",
        {
            pattern: [PurePosixPath(path).name for path in held[:_NAMES_SHOWN]]
            for pattern, held in folders.items()
        },
    )
    size = bench.choose(
        "passages",
        "Choose how long a search result should be.",
        {name: about for name, (_, about) in _PASSAGES.items()},
    )
    source = _collection(connection, pattern, _PASSAGES[size][0])
    sample = inspection.preview_knowledge(*bench.recipe_with(source), bench.reach)
    bench.probed(f"{pattern} has {len(folders[pattern]):,} documents, and the first were cut into passages")
    return Built(source, sample)


def _collection(connection: str, pattern: str, tokens: int | None = None) -> Source:
    cut = {"chunkTokens": tokens, "overlapTokens": tokens // 8} if tokens else {}
    return source_of({"from": {"connection": connection, "files": pattern}, "knowledge": cut})


def _folders(brief: str, paths: list[str]) -> dict[str, list[str]]:
    """By pattern: those that the brief names, or else those whose paths share the most words with it."""
    words = _words(brief)
    shared = {path: len(words & _words(path)) for path in paths}
    held = defaultdict(list)
    for path in sorted(paths, key=lambda path: -shared[path]):
        for folder in PurePosixPath(path).parents[:-1]:
            held[folder].append(path)
    names = set(mentioned(brief, {folder.name for folder in held}))
    named = [folder for folder in held if folder.name in names]
    likeliest = sorted(named or held, key=lambda folder: (-shared[held[folder][0]], -len(held[folder])))
    patterns = {f"{glob.escape(str(folder))}/**": held[folder] for folder in likeliest[:_MOST_FOLDERS]}
    return patterns if len(named) == 1 else patterns | {_EVERYTHING: paths}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{4,}", text.lower()))
