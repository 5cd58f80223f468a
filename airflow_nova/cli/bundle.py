"""`nova bundle`"""

from __future__ import annotations

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from airflow_nova.cli.options import HERE, BundleFolder, Params, RunDate, TargetName, local_user, parse_pairs
from airflow_nova.cli.output import complain, print_json_line
from airflow_nova.errors import ConfigError

app = typer.Typer(help="Create, check and deploy bundles.", no_args_is_help=True)
Prune = Annotated[bool, typer.Option("--prune", help="Delete what the bundle no longer has.")]
AcceptDrift = Annotated[bool, typer.Option("--accept-drift", help="Overwrite edits made on the server.")]
Diff = Annotated[bool, typer.Option("--diff", help="Show each change as a unified diff.")]


class SchemaKind(StrEnum):
    BUNDLE = "bundle"
    PIPELINE = "pipeline"
    STREAM = "stream"
    PROJECT = "project"
    POLICY = "policy"


@app.command()
def init(
    folder: BundleFolder = HERE,
    name: Annotated[str | None, typer.Option(help="The bundle's name; the folder's when omitted.")] = None,
    group: Annotated[str, typer.Option(help="The group that owns it.")] = "data",
) -> None:
    """Start a bundle with one pipeline."""
    from airflow_nova.resources.bundle.starter import write_starter

    write_starter(folder, name, group)


@app.command()
def validate(
    folder: BundleFolder = HERE,
    target: Annotated[str | None, typer.Option("--target", "-t", help="Just this target.")] = None,
) -> None:
    """Report every problem of a bundle, without a server."""
    from airflow_nova.resources.base import skip_field_descriptions

    skip_field_descriptions()
    from airflow_nova.cli.project_checks import require_projects_compile
    from airflow_nova.resources.bundle.loader import Bundle

    bundle = Bundle(folder)
    names = [bundle.target_name(target)] if target else list(bundle.spec.targets)
    targets = bundle.resolve(names, local_user())
    require_projects_compile(targets)
    for resolved in targets:
        pipelines = ", ".join(pipeline.header.name for pipeline in resolved.pipelines)
        print(f"{resolved.name} ({resolved.target.mode}): {pipelines}")
    for warning in bundle.warnings:
        complain(f"warning: {warning}")


@app.command()
def schema(kind: Annotated[SchemaKind, typer.Argument()] = SchemaKind.PIPELINE) -> None:
    """Print the JSON Schema of a resource file or of bundle.yaml, for editors."""
    from airflow_nova.resources.bundle.editor_schema import editor_schema

    print(json.dumps(editor_schema(kind), indent=2))


@app.command()
def plan(
    folder: BundleFolder = HERE,
    target: TargetName = None,
    prune: Prune = False,
    accept_drift: AcceptDrift = False,
    diff: Diff = False,
) -> None:
    """Show what a deploy would change."""
    deploy(folder, target, prune, accept_drift, diff, dry_run=True)


@app.command()
def deploy(
    folder: BundleFolder = HERE,
    target: TargetName = None,
    prune: Prune = False,
    accept_drift: AcceptDrift = False,
    diff: Diff = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="The same as `plan`.")] = False,
) -> None:
    """Put all of a bundle's pipelines on the server, or none, and wait until Airflow has them."""
    from airflow_nova.cli.deployer import Deployer
    from airflow_nova.cli.project_checks import require_projects_compile

    deployer = Deployer(folder, target, accept_drift)
    require_projects_compile([deployer.resolved])
    (deployer.plan if dry_run else deployer.deploy)(prune, diff)


@app.command()
def run(
    pipeline: Annotated[str, typer.Argument(help="The pipeline's name in the bundle.")],
    folder: BundleFolder = HERE,
    target: TargetName = None,
    date: RunDate = None,
    param: Params = None,
    wait: Annotated[bool, typer.Option(help="Wait for the run's end.")] = True,
) -> None:
    """Start one of the bundle's deployed pipelines on the server."""
    from airflow_nova.cli.deployer import Deployer
    from airflow_nova.cli.runs import start_run
    from airflow_nova.resources.project import pipeline_of

    deployer = Deployer(folder, target)
    name = deployer.resolved.deployed_name(pipeline)
    if any(each.is_project and each.header.name == pipeline for each in deployer.resolved.pipelines):
        name = pipeline_of(name)
    if name not in (state.name for state in deployer.summary()):
        raise ConfigError(
            f"{name} is not deployed on the target {deployer.resolved.name}; deploy it, or choose with -t"
        )
    start_run(deployer.client, name, date and date.date(), parse_pairs(param, "--param"), wait)


@app.command()
def generate(
    arguments: Annotated[list[str], typer.Argument(metavar="[NAMESPACE] PIPELINE [DIR]")],
    project: Annotated[
        bool, typer.Option("--project", help="The name is a project's: write its main.")
    ] = False,
) -> None:
    """Write a pipeline or a project of the server into the bundle."""
    from airflow_nova.cli import documents
    from airflow_nova.client import Client
    from airflow_nova.resources.bundle.loader import Bundle
    from airflow_nova.resources.pipeline import NAMESPACE

    split = 2 if len(arguments) > 2 or (len(arguments) == 2 and arguments[0] == NAMESPACE) else 1
    bundle = Bundle(Path(*arguments[split:]))
    if project:
        address = {"project": (name := arguments[split - 1]), "branch": "main"}
        documents.add_files(bundle, name, Client().call("governance_export_project", address)["yaml"])
    else:
        documents.generate(bundle, documents.fetch_spec(Client(), arguments[:split]))


@app.command()
def summary(folder: BundleFolder = HERE, target: TargetName = None) -> None:
    """List what the bundle has deployed."""
    from airflow_nova.cli.deployer import Deployer

    for state in Deployer(folder, target).summary():
        origin = state.deployment.model_dump(
            mode="json", include={"revision", "deployed_by", "deployed_at"}, exclude_none=True
        )
        flags = {"modified": state.modified, "error": state.error}
        line = {"name": state.name, **origin, "version": state.version, "loaded": state.loaded}
        print_json_line(line | {key: value for key, value in flags.items() if value})


@app.command()
def rollback(
    folder: BundleFolder = HERE, target: TargetName = None, accept_drift: AcceptDrift = False
) -> None:
    """Undo the last deploy. Tables are left as they are."""
    from airflow_nova.cli.deployer import Deployer

    Deployer(folder, target, accept_drift).roll_back()


@app.command()
def destroy(
    folder: BundleFolder = HERE,
    target: TargetName = None,
    yes: Annotated[bool, typer.Option("--yes", help="Delete them, instead of listing them.")] = False,
) -> None:
    """Delete the bundle's pipelines from a target. Tables are left as they are."""
    from airflow_nova.cli.deployer import Deployer

    Deployer(folder, target, accept_drift=True).destroy(yes)
