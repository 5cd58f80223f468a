"""Serves the pages' scripts and styles, and parses Markdown for them."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from starlette.staticfiles import StaticFiles

from airflow_nova.nova_views.pages.markdown import Element, markdown_tree

router = APIRouter()
_FILES = StaticFiles(directory=Path(__file__).parent / "static")


@router.get("/nova/{path:path}")
async def page_file(path: str, request: Request) -> Response:
    response = await _FILES.get_response(path, request.scope)
    # A browser keeps the file, but asks each time whether an upgrade has changed it.
    response.headers["Cache-Control"] = "private, no-cache"
    return response


@router.post("/nova/markdown")
def page_markdown(text: Annotated[str, Body(embed=True, max_length=100_000)]) -> list[Element | str]:
    return markdown_tree(text)
