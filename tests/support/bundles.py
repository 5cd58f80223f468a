"""Writes bundles for tests."""

import json
import secrets

import yaml


def unique(prefix):
    """A name that no other test has used on the shared server."""
    return prefix + secrets.token_hex(4)


def write_bundle(folder, pipelines, contents=None, group="data", **keys):
    """`pipelines` are dicts or YAML text. The bundle has the targets `dev` and `prod`, and keeps its name."""
    descriptor = folder / "bundle.yaml"
    name = yaml.safe_load(descriptor.read_text())["bundle"]["name"] if descriptor.exists() else unique("b")
    (folder / "resources").mkdir(parents=True, exist_ok=True)
    for old in (folder / "resources").iterdir():
        old.unlink()
    targets = {"dev": {"mode": "development"}, "prod": {"mode": "production", "runAs": f"pipeline-{group}"}}
    bundle = {
        "bundle": {"name": name, "ownerGroup": group},
        "include": ["resources/*.yaml"],
        "targets": targets,
    }
    descriptor.write_text(yaml.safe_dump(bundle | keys, sort_keys=False))
    for index, pipeline in enumerate(pipelines):
        text = pipeline if isinstance(pipeline, str) else yaml.safe_dump(pipeline, sort_keys=False)
        (folder / "resources" / f"p{index}.yaml").write_text(text)
    for path, text in (contents or {}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def notebook(*sources, parameters=""):
    def cell(source, **metadata):
        return {
            "cell_type": "code",
            "source": source,
            "metadata": metadata,
            "outputs": [],
            "execution_count": None,
        }

    cells = [cell(parameters, tags=["parameters"]), *map(cell, sources)]
    return json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": cells})


def printed(executed):
    """All that an executed notebook's cells printed."""
    outputs = (output for cell in json.loads(executed)["cells"] for output in cell.get("outputs", ()))
    return "".join("".join(output.get("text", "")) for output in outputs)
