"""`nova api`, `nova apply` and `nova export`: the REST API from the command line."""

from __future__ import annotations

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from airflow_nova.cli.options import parse_pairs
from airflow_nova.cli.output import print_table
from airflow_nova.client import Client
from airflow_nova.errors import ConfigError

app = typer.Typer()


class AnswerFormat(StrEnum):
    JSON = "json"
    TABLE = "table"


class DocumentFormat(StrEnum):
    YAML = "yaml"
    JSON = "json"


@app.command()
def api(
    operation: Annotated[str | None, typer.Argument(help="An operation id, such as pipelines_list.")] = None,
    path: Annotated[list[str] | None, typer.Option("--path", "-p", metavar="NAME=VALUE")] = None,
    query: Annotated[list[str] | None, typer.Option("--query", "-q", metavar="NAME=VALUE")] = None,
    body: Annotated[str | None, typer.Option(help="JSON, @FILE, or @- for standard input.")] = None,
    output: Annotated[AnswerFormat, typer.Option("--format")] = AnswerFormat.JSON,
    list_all: Annotated[bool, typer.Option("--list", help="List the operations.")] = False,
) -> None:
    """Call any operation of the Nova API."""
    client = Client()
    if list_all or operation is None:
        rows = sorted((name, *target) for name, target in client.operations.items())
        print_table(["id", "method", "path"], rows)
        return
    try:
        answer = client.call(
            operation, parse_pairs(path, "--path"), parse_pairs(query, "--query"), _body(body)
        )
    except ValueError as error:
        raise ConfigError(str(error)) from None
    if output is AnswerFormat.TABLE and answer is not None:
        print_table(*_as_table(answer))
    elif answer is not None:
        print(json.dumps(answer, indent=2))


@app.command()
def apply(
    source: Annotated[str, typer.Option("--file", "-f", help="A pipeline document, a folder of them, or -.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
) -> None:
    """Create or update pipelines from documents."""
    from airflow_nova.cli.documents import apply_documents, read_documents

    apply_documents(read_documents(source), Client(), dry_run)


@app.command()
def export(
    pipeline: Annotated[list[str], typer.Argument(metavar="[NAMESPACE] PIPELINE")],
    output: Annotated[DocumentFormat, typer.Option("--format")] = DocumentFormat.YAML,
) -> None:
    """Print a pipeline as a document that `nova apply` takes."""
    from airflow_nova.cli.documents import fetch_spec
    from airflow_nova.resources.yaml_text import as_yaml

    document = fetch_spec(Client(), pipeline)["document"]
    sys.stdout.write(
        as_yaml(document) if output is DocumentFormat.YAML else json.dumps(document, indent=2) + "\n"
    )


def _body(text: str | None) -> Any:
    if text is None:
        return None
    try:
        if text.startswith("@"):
            return json.loads(sys.stdin.buffer.read() if text == "@-" else Path(text[1:]).read_bytes())
        return json.loads(text)
    except (OSError, ValueError) as error:
        raise ConfigError(f"--body is not readable JSON: {error}") from None


def _as_table(answer: Any) -> tuple[list[str], list[list[Any]]]:
    match answer:
        case {"columns": list(columns), "rows": list(rows)}:
            return [column["name"] for column in columns], rows
        case dict() if (
            len(lists := [v for v in answer.values() if isinstance(v, list)]) == 1 and len(answer) <= 3
        ):
            return _as_table(lists[0])
        case dict():
            return ["field", "value"], [list(item) for item in answer.items()]
        case [dict(), *_]:
            names = list({key: None for item in answer for key in item})
            return names, [[item.get(name, "") for name in names] for item in answer]
    return ["value"], [[item] for item in (answer if isinstance(answer, list) else [answer])]
