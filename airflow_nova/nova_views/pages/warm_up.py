"""Starts a worker when someone opens the pages, so that their first look at a table does not wait for one."""

from fastapi import BackgroundTasks, Request

from airflow_nova.nova_views.rest.dependencies import ServicesDep


async def warm_up(request: Request, services: ServicesDep, afterwards: BackgroundTasks) -> None:
    if request.path_params.get("path") == "app.js":
        afterwards.add_task(services.catalogs.browsing.warm_up)
