"""Sources that a master builds from a brief."""

from typing import Annotated

from pydantic import Field

from airflow_nova.control.masters import SourcePreview
from airflow_nova.control.projects.views import Saved
from airflow_nova.nova_views.governance.operations import BRANCH, Call, Message, Operations
from airflow_nova.resources.base import Model, spelled
from airflow_nova.resources.masters import Master
from airflow_nova.resources.recipe.words import Name, Prose
from airflow_nova.runtime.masters.catalogue import MASTERS

operations = Operations()
ConnectionName = Annotated[str, spelled(r"[^\x00-\x1f]{1,200}", "a connection's name")]


class MasterList(Model):
    masters: list[Master]


@operations.add("GET", "/masters")
def list_masters(call: Call) -> MasterList:
    """The kinds of source that build_source makes from a brief, each with an example."""
    return MasterList(masters=list(MASTERS.values()))


@operations.add("POST", BRANCH + "/masters/{name}/build")
def build_source(
    call: Call,
    name: Annotated[str, Field(description=f"The master: {', '.join(MASTERS)}.")],
    brief: Annotated[Prose, Field(min_length=1, description="What you want, with any address. No secret.")],
    connection: Annotated[
        ConnectionName | None, Field(description="For what needs signing in, and for documents.")
    ] = None,
    source: Annotated[Name | None, Field(description="For ai_enrichment: the source to enrich.")] = None,
) -> SourcePreview:
    """Have a master work out a source from a plain-language brief, and try it. This creates nothing.

    It fetches only from the origins of the brief and the connection, and asks the configured model. Show the
    person the preview's rows, and if they agree call create_built_source with its `draft`.
    """
    return call.services.masters.build(call.caller, call.at, name, brief, connection, source)


@operations.add("POST", BRANCH + "/built-sources")
def create_built_source(
    call: Call,
    draft: Annotated[str, Field(description="Of the preview that build_source gave.")],
    name: Annotated[Name | None, Field(description="In place of the preview's name.")] = None,
    message: Message = "",
) -> Saved:
    """Commit the source that a preview showed, unchanged, with the connection that it needs."""
    return call.services.masters.create(call.caller, call.at, draft, name, message)
