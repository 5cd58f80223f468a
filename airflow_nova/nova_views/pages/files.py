"""Serves the pages' scripts and styles."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

router = APIRouter()
_FILES = StaticFiles(directory=Path(__file__).parent / "static")


@router.get("/nova/{path:path}")
async def page_file(path: str, request: Request) -> Response:
    response = await _FILES.get_response(path, request.scope)
    # A browser keeps the file, but asks each time whether an upgrade has changed it.
    response.headers["Cache-Control"] = "private, no-cache"
    return response
