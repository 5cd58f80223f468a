"""The configured language model: any endpoint that speaks OpenAI's chat completions."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import httpx
from tenacity import RetryCallState, retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from airflow_nova.errors import ConfigError, DataError, NotConfiguredError, UnavailableError
from airflow_nova.providers.web.transport import retry_after_seconds
from airflow_nova.settings import Settings

T = TypeVar("T")
ATTEMPTS = 3
_TIMEOUT = httpx.Timeout(120, connect=10)
_LONGEST_PAUSE_SECONDS = 60
_TOO_LONG = re.compile("context.(length|size|window)")


def require_model(settings: Settings) -> None:
    if not (settings.model_url and settings.model_name):
        raise NotConfiguredError("no model is configured; set [nova] model_url and model_name")


def record_schema(**fields: object) -> dict[str, Any]:
    """An object with exactly these fields, as providers' strict mode wants it."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def ask_model(
    settings: Settings,
    instructions: str,
    question: object,
    schema: dict[str, Any],
    accept: Callable[[Any], T],
) -> T:
    """`accept` takes the answer's JSON. On its ValueError or ConfigError, the model must try again."""
    require_model(settings)
    messages = [
        {"role": "system", "content": instructions},
        {"role": "user", "content": json.dumps(question, ensure_ascii=False)},
    ]
    for _ in range(ATTEMPTS):
        answer = _complete(settings, messages, schema)
        try:
            return accept(json.loads(answer))
        except (ValueError, RecursionError, ConfigError) as error:
            fault = str(error)[:500]
        messages += [
            {"role": "assistant", "content": answer},
            {"role": "user", "content": f"That answer cannot be used: {fault}. Give the whole answer again."},
        ]
    raise DataError(
        f"the model {settings.model_name} gave no usable answer in {ATTEMPTS} tries; the last: {fault}"
    )


class _BusyError(UnavailableError):
    seconds = 0.0


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return max(error.seconds if isinstance(error, _BusyError) else 0, wait_exponential(0.25)(state))


@cache
def _client() -> httpx.Client:
    """One for all calls: making it costs more than a call does."""
    return httpx.Client(timeout=_TIMEOUT)


@retry(
    retry=retry_if_exception_type(UnavailableError),
    stop=stop_after_attempt(ATTEMPTS),
    wait=_pause,
    reraise=True,
)
def _complete(settings: Settings, messages: list[dict[str, str]], schema: dict[str, Any]) -> str:
    """No error quotes the provider's own words, which may repeat the key."""
    shape = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
    try:
        response = _client().post(
            f"{settings.model_url.rstrip('/')}/chat/completions",
            json={"model": settings.model_name, "messages": messages, "response_format": shape},
            headers={"Authorization": f"Bearer {settings.model_key}"} if settings.model_key else {},
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(f"[nova] model_url did not answer: {type(error).__name__}") from None
    if response.status_code == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
        busy = _BusyError(f"the model provider answered {response.status_code}; try again later")
        busy.seconds = min(retry_after_seconds(response), _LONGEST_PAUSE_SECONDS)
        raise busy
    if response.status_code == 413 or (response.status_code == 400 and _TOO_LONG.search(response.text)):
        raise DataError(f"the question is too long for the model {settings.model_name}")
    try:
        return str(response.raise_for_status().json()["choices"][0]["message"]["content"] or "")
    except (httpx.HTTPStatusError, ValueError, LookupError, TypeError):
        raise NotConfiguredError(
            f"the model provider answered {response.status_code} with no completion; "
            "check [nova] model_url, model_name and model_key"
        ) from None
