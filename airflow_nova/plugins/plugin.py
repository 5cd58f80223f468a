"""The Airflow plugin. Every Airflow process imports this, so the API is built only when it is served."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from airflow.plugins_manager import AirflowPlugin

from airflow_nova.dag_factory.timetable import NovaTimetable

if TYPE_CHECKING:
    from starlette.types import ASGIApp

# The addresses are relative, as Airflow may be served under a path.
_PAGES = {
    "name": "Nova",
    "destination": "nav",
    "nav_top_level": True,
    "url_route": "nova",
    "bundle_url": "nova/app.js",
    "icon": "nova/icon.svg",
}


def serve_nova(app: ASGIApp) -> ASGIApp:
    from airflow_nova.plugins.middleware import NovaMiddleware

    return NovaMiddleware(app)


class NovaPlugin(AirflowPlugin):
    name = "nova"
    timetables: ClassVar[list[Any]] = [NovaTimetable]  # type: ignore[misc]
    fastapi_root_middlewares: ClassVar[list[Any]] = [{"name": "Nova API", "middleware": serve_nova}]  # type: ignore[misc]
    react_apps: ClassVar[list[Any]] = [_PAGES]  # type: ignore[misc]
