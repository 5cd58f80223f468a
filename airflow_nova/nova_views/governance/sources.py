"""Sources: uploads, connections, analysis and samples."""

import binascii
from base64 import b64decode
from typing import Annotated, Any

from pydantic import Field, JsonValue

from airflow_nova.control.projects.commits import Opened
from airflow_nova.control.projects.snapshots import Snapshot, entry_of, reads_same_data
from airflow_nova.control.projects.trees import Delta
from airflow_nova.control.projects.views import Checked, Rows, Saved
from airflow_nova.errors import ConfigError, ConflictError, ForbiddenError
from airflow_nova.nova_views.governance.entries import (
    Search,
    add_collection,
    compiles,
    page,
    patched,
    save,
    shown,
)
from airflow_nova.nova_views.governance.operations import BRANCH, Call, Limit, Message, Offset, Operations
from airflow_nova.resources.base import Digest, Model, spelled
from airflow_nova.resources.recipe.places import ColumnAnalysis, Source
from airflow_nova.resources.recipe.words import Name

operations = Operations()
_SOURCE = BRANCH + "/sources/{name}"
MAX_INLINE_BYTES = 3 * 2**20
_COLUMNS_SHOWN = 100
FileName = Annotated[
    str, spelled(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,254}", "a file's name with its extension, and no folder")
]


class Upload(Model):
    name: str
    digest: str
    saved: Saved | None


class Columns(Model):
    commit: str
    rows: int
    """How many were looked at."""
    is_complete: bool
    total: int
    columns: dict[str, ColumnAnalysis]


class Tables(Model):
    tables: dict[str, dict[str, str]]
    """Each table's columns, with their types."""


def patched_source(source: dict[str, Any], changes: dict[str, JsonValue]) -> Any:
    """A patch can keep or lose the source's analysis, but not write one."""
    changed = patched(source, changes)
    holds = reads_same_data(source, changed) and source.get("analysis") == changed.get("analysis")
    return changed if holds else patched(changed, {"analysis": None})


add_collection(
    operations,
    "sources",
    "source",
    Source,
    'A database table is {"from": {"connection": "shop"}, "table": "customers"}, with one of your group\'s '
    'connections (list_connections); a lake table is {"lake": "warehouse.bronze.orders"}. For a file use '
    "upload_file. Names are lower-case letters, digits and underscores.",
    patch=patched_source,
    check=compiles,
)


@operations.add("POST", BRANCH + "/uploads")
def upload_file(
    call: Call,
    name: Annotated[FileName, Field(description="Such as customers.csv. The extension gives the format.")],
    source: Annotated[
        Name | None, Field(description="The source to create, or whose file to replace.")
    ] = None,
    text: Annotated[str | None, Field(description="The content of a CSV or JSON file.")] = None,
    base64: Annotated[str | None, Field(description="The content of any file.")] = None,
    digest: Annotated[
        Digest | None, Field(description="The SHA-256 of a file that is on the server.")
    ] = None,
    message: Message = "",
) -> Upload:
    """Store a CSV, spreadsheet, JSON or Parquet file of up to 3 MiB, and make it the data of `source`.

    Give one of `text`, `base64` and `digest`. A larger file goes to PUT /api/bundles/files/GROUP/SHA256
    first. With no `source` the file is only stored, as an ONNX model is. Set a sheet, delimiter or date order
    with update_source, under `from`.
    """
    if [text, base64, digest].count(None) != 2 or (digest and not source):
        raise ConfigError("give exactly one of `text`, `base64` and `digest`; `digest` goes with `source`")
    digest = digest or call.services.projects.sources.upload(call.caller, call.at, _content(text, base64))
    if source is None:
        return Upload(name=name, digest=digest, saved=None)

    def change(head: Snapshot) -> Delta:
        before = head.tree.get("sources", {}).get(source, {})
        if before and "digest" not in before:
            raise ConflictError(f"the source {source} does not read an upload; choose another name")
        return {"sources": {source: patched_source(before, {"from": {"files": name}, "digest": digest})}}

    return Upload(name=name, digest=digest, saved=save(call, change, message))


@operations.add("POST", _SOURCE + "/analysis")
def analyse_source(call: Call, name: str) -> Columns:
    """Read up to 100,000 rows, and commit each column's type and its counts of nulls and distinct values.

    Mappings are proposed from this. It answers with the first 100 columns; get_source_columns has the rest.
    """
    analysis, saved = call.services.projects.sources.analyse(call.caller, call.at, name)
    return _columns(saved.commit, analysis.model_dump(), "", 0, _COLUMNS_SHOWN)


@operations.add("GET", _SOURCE + "/analysis")
def get_source_columns(
    call: Call, name: str, search: Search = "", offset: Offset = 0, limit: Limit = _COLUMNS_SHOWN
) -> Columns:
    """A source's columns and their statistics, as analyse_source stored them."""
    opened, analysis = shown_analysis(call, name)
    return _columns(opened.commit, analysis, search, offset, limit)


def shown_analysis(call: Call, name: str) -> tuple[Opened, dict[str, Any]]:
    opened = call.services.projects.commits.open(call.caller, call.at)
    if entry_of(opened.recipe.sources, "source", name).analysis is None:
        raise ConflictError(f"the source {name} has not been analysed since it changed; call analyse_source")
    _, tree = shown(call, opened.commit)
    if "analysis" not in tree["sources"][name]:
        raise ForbiddenError("a policy binds you, so this source's statistics are withheld")
    return opened, tree["sources"][name]["analysis"]


@operations.add("GET", _SOURCE + "/sample")
def sample_source(call: Call, name: str, limit: Limit = 20) -> Rows:
    """A source's first rows, before any rule. A column that a policy masks for you is null."""
    return call.services.projects.sources.sample(call.caller, call.at, name, limit)


@operations.add("GET", _SOURCE + "/check")
def check_source(call: Call, name: str) -> Checked:
    """Test that a source can be reached and opened."""
    call.services.projects.sources.check_source(call.caller, call.at, name)
    return Checked(message=f"{name} can be read.")


@operations.add("GET", _SOURCE + "/tables")
def discover_source(call: Call, name: str) -> Tables:
    """The tables or sheets that a source could choose as its `table`, with their columns."""
    return Tables(tables=call.services.projects.sources.discover(call.caller, call.at, name))


def _content(text: str | None, encoded: str | None) -> bytes:
    try:
        content = b64decode("".join(encoded.split()), validate=True) if encoded else (text or "").encode()
    except (binascii.Error, ValueError):
        raise ConfigError("base64: this is not base64; encode the file's bytes, with padding") from None
    if len(content) > MAX_INLINE_BYTES:
        raise ConfigError(
            f"the file has {len(content):,} bytes, and at most 3 MiB fit in this call; "
            "send it to PUT /api/bundles/files/GROUP/SHA256, and give that as `digest`"
        )
    return content


def _columns(commit: str, analysis: dict[str, Any], search: str, offset: int, limit: int) -> Columns:
    found = page(commit, analysis["columns"], search, offset, limit)
    return Columns.model_validate(
        {"isComplete": True, **analysis, "commit": commit, "total": found.total, "columns": found.entries}
    )
