"""Who the caller is."""

from fastapi import APIRouter
from pydantic import BaseModel

from airflow_nova.nova_views.rest.dependencies import CallerDep

router = APIRouter()


class Me(BaseModel):
    user: str
    groups: list[str]
    is_admin: bool


@router.get("/me")
async def me(caller: CallerDep) -> Me:
    """The caller."""
    return Me(user=caller.user, groups=sorted(caller.groups), is_admin=caller.is_admin)
