"""Every failure is answered as Connect's `{"code": ..., "message": ...}`."""

from __future__ import annotations

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from airflow_nova import errors
from airflow_nova.control.conflicts import AlreadyExistsError, StaleError
from airflow_nova.control.workers import StoppedError

_STATUS = {
    "invalid_argument": 400,
    "failed_precondition": 400,
    "unauthenticated": 401,
    "permission_denied": 403,
    "not_found": 404,
    "already_exists": 409,
    "aborted": 409,
    "resource_exhausted": 429,
    "internal": 500,
    "unimplemented": 501,
    "unavailable": 503,
    "deadline_exceeded": 504,
}


class UnimplementedError(errors.NovaError):
    """There is no such RPC, or the connector cannot do this."""


_CODE: dict[type, str] = {
    errors.ConfigError: "invalid_argument",
    errors.DataError: "failed_precondition",
    errors.ConflictError: "failed_precondition",
    errors.NotConfiguredError: "failed_precondition",
    errors.NotSignedInError: "unauthenticated",
    errors.ForbiddenError: "permission_denied",
    errors.NotFoundError: "not_found",
    AlreadyExistsError: "already_exists",
    StaleError: "aborted",
    errors.RateLimitError: "resource_exhausted",
    UnimplementedError: "unimplemented",
    errors.UnavailableError: "unavailable",
    errors.CommitUnknownError: "unavailable",
}
_CODE_OF_HTTP = {404: "unimplemented", 405: "unimplemented", 413: "resource_exhausted"}


def _response(code: str, message: str, status: int | None = None) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if code == "unauthenticated" else None
    body = {"code": code, "message": message.encode(errors="replace").decode()}
    return JSONResponse(body, status or _STATUS[code], headers)


def _code(error: errors.NovaError) -> str:
    if isinstance(error, StoppedError):
        return "deadline_exceeded" if error.code == "EXCEEDED_TIME_LIMIT" else "resource_exhausted"
    return next((_CODE[kind] for kind in type(error).__mro__ if kind in _CODE), "internal")


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(errors.NovaError)
    async def refused(_: Request, error: errors.NovaError) -> JSONResponse:
        return _response(_code(error), str(error))

    @app.exception_handler(HTTPException)
    async def unroutable(_: Request, error: HTTPException) -> JSONResponse:
        code = _CODE_OF_HTTP.get(error.status_code, "invalid_argument")
        response = _response(code, str(error.detail), error.status_code)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def crashed(_: Request, error: Exception) -> JSONResponse:
        return _response("internal", "the server failed; its log has the cause")
