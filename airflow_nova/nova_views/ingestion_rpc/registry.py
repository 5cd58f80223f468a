"""An RPC is a plain function of a call and a request. `get_run` is served as `GetRun`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, get_type_hints

from pydantic.alias_generators import to_pascal

from airflow_nova.control.caller import Caller
from airflow_nova.control.services import Services
from airflow_nova.errors import ConfigError, ForbiddenError
from airflow_nova.nova_views.ingestion_rpc.messages import Message

GROUP_HEADER = "Nova-Owner-Group"
Answer = dict[str, Any]
"""By the wire's field names. Values are messages, lists of them, or plain JSON."""
Handler = TypeVar("Handler", bound=Callable[..., Answer])


@dataclass(frozen=True)
class Call:
    caller: Caller
    services: Services
    chosen_group: str | None = None

    @property
    def group(self) -> str:
        """Who owns what this call creates. The requests have no field for it."""
        if self.chosen_group:
            self.caller.require_member(self.chosen_group)
            return self.chosen_group
        match sorted(self.caller.groups):
            case [only]:
                return only
            case []:
                raise ForbiddenError("you are in no group; ask an administrator to add you to one")
            case several:
                raise ConfigError(
                    f"you are in several groups; name one in the header {GROUP_HEADER}: {', '.join(several)}"
                )


class Rpc(NamedTuple):
    handler: Callable[..., Answer]
    request: type[Message]


RPCS: dict[str, Rpc] = {}


def rpc(handler: Handler) -> Handler:
    RPCS[to_pascal(handler.__name__)] = Rpc(handler, get_type_hints(handler)["request"])
    return handler
