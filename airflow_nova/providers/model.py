"""The configured language model: any endpoint that speaks OpenAI's chat completions."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypeVar

import httpx
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from airflow_nova.errors import ConfigError, DataError, NotConfiguredError, UnavailableError
from airflow_nova.settings import Settings

T = TypeVar("T")
ATTEMPTS = 3
_TIMEOUT = httpx.Timeout(120, connect=10)


def ask_model(
    settings: Settings,
    instructions: str,
    question: object,
    schema: dict[str, Any],
    accept: Callable[[Any], T],
) -> T:
    """`accept` takes the answer's JSON. On its ValueError or ConfigError, the model must try again."""
    if not (settings.model_url and settings.model_name):
        raise NotConfiguredError("no model is configured; set [nova] model_url and model_name")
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


@retry(
    retry=retry_if_exception_type(UnavailableError),
    stop=stop_after_attempt(ATTEMPTS),
    wait=wait_exponential(0.25),
    reraise=True,
)
def _complete(settings: Settings, messages: list[dict[str, str]], schema: dict[str, Any]) -> str:
    """No error quotes the provider's own words, which may repeat the key."""
    shape = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
    try:
        response = httpx.post(
            f"{settings.model_url.rstrip('/')}/chat/completions",
            json={"model": settings.model_name, "messages": messages, "response_format": shape},
            headers={"Authorization": f"Bearer {settings.model_key}"} if settings.model_key else {},
            timeout=_TIMEOUT,
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(f"[nova] model_url did not answer: {type(error).__name__}") from None
    if response.status_code == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
        raise UnavailableError(f"the model provider answered {response.status_code}; try again later")
    try:
        return str(response.raise_for_status().json()["choices"][0]["message"]["content"] or "")
    except (httpx.HTTPStatusError, ValueError, LookupError, TypeError):
        raise NotConfiguredError(
            f"the model provider answered {response.status_code} with no completion; "
            "check [nova] model_url, model_name and model_key"
        ) from None
