"""Every failure is answered as `{"error": "<sentence>"}`."""

from __future__ import annotations

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from airflow_nova import errors
from airflow_nova.resources.problems import Problem


class ErrorBody(BaseModel):
    error: str


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "The request was refused."},
    "5XX": {"model": ErrorBody, "description": "The server, or a system behind it, failed."},
}
_STATUS = {
    errors.ConfigError: 400,
    errors.DataError: 400,
    errors.NotSignedInError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.RateLimitError: 429,
    errors.UnavailableError: 502,
    errors.CommitUnknownError: 502,
    errors.NotConfiguredError: 503,
}


def error_response(status: int, message: str) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    # A message may quote text that is not valid Unicode.
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers)


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(errors.NovaError)
    async def refused(_: Request, error: errors.NovaError) -> JSONResponse:
        status = next((_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS), 500)
        return error_response(status, str(error))

    @app.exception_handler(HTTPException)
    async def unroutable(_: Request, error: HTTPException) -> JSONResponse:
        response = error_response(error.status_code, str(error.detail))
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        place, *path = first["loc"]
        if first["type"] == "json_invalid":
            return error_response(400, f"the body is not valid JSON: {first['ctx']['error']}")
        if place == "body" and isinstance(error.body, bytes):
            return error_response(415, "send the body as Content-Type: application/json")
        message = first["msg"].removeprefix("Value error, ")
        return error_response(422 if place == "body" else 400, str(Problem(tuple(path or [place]), message)))

    @app.exception_handler(Exception)
    async def crashed(_: Request, error: Exception) -> JSONResponse:
        return error_response(500, "the server failed; its log has the cause")
