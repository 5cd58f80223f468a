"""An operation is one plain function. Its signature and docstring make a REST route and an MCP tool."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from anyio import CapacityLimiter, to_thread
from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.alias_generators import to_pascal

from airflow_nova.control.caller import Caller
from airflow_nova.control.projects.views import Address
from airflow_nova.control.services import Services
from airflow_nova.resources.base import Model

PROJECT = "/projects/{project}"
BRANCH = PROJECT + "/branches/{branch}"
Method = Literal["GET", "POST", "PATCH", "DELETE"]
Function = TypeVar("Function", bound=Callable[..., BaseModel])
Offset = Annotated[int, Field(ge=0, le=10**9, description="How many to skip, for the next page.")]
Limit = Annotated[int, Field(ge=1, le=1000, description="The most to answer with.")]
Message = Annotated[str, Field(max_length=1000, description="Why, for the log. Made up when omitted.")]
Confirm = Annotated[
    str,
    Field(description="Leave out at first. To go ahead, give the `confirm` of the answer that was shown."),
]
# Not the server's pool: operations wait for workers, and for Airflow's routes, which need that pool.
_THREADS = CapacityLimiter(32)


class _Arguments(Model):
    # These models have no source to read docstrings from, and the search for it slows the server's start.
    model_config = ConfigDict(use_attribute_docstrings=False)


@dataclass(frozen=True)
class Call:
    services: Services
    caller: Caller
    at: Address
    """The project is empty for an operation whose path names none."""
    server_url: str


@dataclass(frozen=True)
class Operation:
    function: Callable[..., BaseModel]
    name: str
    description: str
    method: Method
    path: str | None
    """Under /api/governance. None for a tool whose route is elsewhere in the REST API."""
    reads: bool
    """It changes nothing, so the read-only surface has it."""
    analyst: bool

    @property
    def in_project(self) -> bool:
        return (self.path or "").startswith(PROJECT)

    @property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function, eval_str=True)

    @property
    def fields(self) -> dict[str, tuple[Any, Any]]:
        """The type and default of each argument."""
        _, *parameters = self.signature.parameters.values()
        return {
            one.name: (one.annotation, ... if one.default is one.empty else one.default) for one in parameters
        }

    def model_of(self, fields: Mapping[str, Any]) -> type[Model]:
        return create_model(f"{to_pascal(self.name)}Request", __base__=_Arguments, **fields)


class Operations(list[Operation]):
    def add(
        self,
        method: Method,
        path: str | None,
        *,
        reads: bool = False,
        analyst: bool = False,
        name: str = "",
        description: str = "",
    ) -> Callable[[Function], Function]:
        """The function takes a `Call` and then its arguments, runs in a thread, and returns a model."""

        def register(function: Function) -> Function:
            text = inspect.cleandoc(description or function.__doc__ or "")
            only_reads = reads or method == "GET"
            self.append(
                Operation(function, name or function.__name__, text, method, path, only_reads, analyst)
            )
            return function

        return register


Answer = TypeVar("Answer")


async def in_thread(function: Callable[..., Answer], /, *arguments: Any, **keywords: Any) -> Answer:
    return await to_thread.run_sync(partial(function, *arguments, **keywords), limiter=_THREADS)
