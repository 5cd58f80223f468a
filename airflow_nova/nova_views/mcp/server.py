"""Serves one MCP request. There are no sessions, so each request signs in and any replica can answer it."""

from __future__ import annotations

import logging
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Annotated, Any

import mcp_types as types
from fastapi import Response
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import Field
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from starlette.types import Receive, Scope, Send

from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.nova_views.governance.operations import Call, Operation, in_thread
from airflow_nova.nova_views.mcp.bounds import bounded
from airflow_nova.nova_views.mcp.surfaces import GOVERNANCE, SURFACES
from airflow_nova.resources.base import MAX_TEXT, Model
from airflow_nova.resources.problems import closest, validated
from airflow_nova.resources.project import MAX_REQUEST_BYTES

log = logging.getLogger(__name__)
# The SDK would log the start and end of every request.
logging.getLogger("mcp").setLevel(logging.WARNING)
_VERSION = version("airflow-nova")
_LONGEST_ERROR = 4000
_Project = Annotated[str, Field(description="The project's name. May be left out if there is a current one.")]


class Exchange(Response):
    def __init__(self, surface: str, call: Call) -> None:
        super().__init__()
        self._surface = SURFACES[surface]
        self._call = call

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server: Server[Any] = Server(
            f"nova-{self._surface.name}",
            version=_VERSION,
            instructions=self._surface.instructions,
            # No tool mirrors an argument into a header. Without this the SDK lists all tools for each call.
            get_tool_input_schema=lambda name: None,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_REQUEST_BYTES
        )
        try:
            async with manager.run():
                await manager.handle_request(scope, receive, send)
        except ExceptionGroup as group:
            # The SDK's task group wraps the refusal of a body that turned out too large.
            raise group.exceptions[0] from None

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await in_thread(list, map(_tool, self._surface.tools.values())))

    async def _call_tool(self, _: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            answer, text, png = await in_thread(self._answer, request.name, request.arguments or {})
        except NovaError as error:
            return _refusal(str(error))
        except Exception:
            log.exception("The tool %s failed", request.name)
            return _refusal("the server failed; its log has the cause")
        images = [types.ImageContent(data=png, mime_type="image/png")] if png else []
        return types.CallToolResult(
            content=[types.TextContent(text=text), *images], structured_content=answer
        )

    def _answer(self, name: str, given: dict[str, Any]) -> tuple[dict[str, Any], str, str | None]:
        """The answer, its JSON, and a chart's picture, which travels as an image."""
        tools, call = self._surface.tools, self._call
        if name not in tools:
            advice = (
                "it is on the governance surface, /mcp"
                if name in GOVERNANCE.tools
                else closest(name[:80], tools)
            )
            raise ConfigError(f"the {self._surface.name} surface has no tool {name[:80]!r}; {advice}")
        operation = tools[name]
        arguments = dict(validated(_arguments(operation), given))
        if operation.in_project:
            project = arguments.pop("project") or call.at.project or _only_project(call)
            call = replace(call, at=call.at._replace(project=project))
        answer = operation.function(call, **arguments).model_dump(mode="json")
        png = answer.pop("png", None)
        return *bounded(answer), png


def _only_project(call: Call) -> str:
    names = [project.name for project in call.services.projects.visible(call.caller)]
    if len(names) == 1:
        return names[0]
    raise ConfigError(
        f"project: say which one, of {', '.join(names[:20])}"
        if names
        else "you have no project; call create_project"
    )


def _refusal(message: str) -> types.CallToolResult:
    text = message[:_LONGEST_ERROR].encode(errors="replace").decode()
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


@cache
def _arguments(operation: Operation) -> type[Model]:
    return operation.model_of(
        operation.fields | ({"project": (_Project, "")} if operation.in_project else {})
    )


class _Terse(GenerateJsonSchema):
    """A model pays for each word, so titles and the limit that every text has are left out."""

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        keys = super().str_schema(schema)
        return {key: value for key, value in keys.items() if (key, value) != ("maxLength", MAX_TEXT)}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def _tool(operation: Operation) -> types.Tool:
    return types.Tool(
        name=operation.name,
        description=operation.description,
        input_schema=_arguments(operation).model_json_schema(schema_generator=_Terse),
        annotations=types.ToolAnnotations(read_only_hint=operation.reads),
    )
