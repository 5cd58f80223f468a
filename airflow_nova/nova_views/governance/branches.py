"""Branches, the log, diffs and merges."""

from typing import Annotated, Literal

from pydantic import Field

from airflow_nova.control.projects.views import MAIN, Address, Asked, BranchView, CommitView, Diff
from airflow_nova.nova_views.governance.operations import (
    BRANCH,
    PROJECT,
    Call,
    Confirm,
    Limit,
    Message,
    Offset,
    Operations,
)
from airflow_nova.resources.base import Model
from airflow_nova.resources.project import BranchName

operations = Operations()


class BranchList(Model):
    branches: list[BranchView]


class Log(Model):
    commits: list[CommitView]


@operations.add("GET", PROJECT + "/branches")
def list_branches(call: Call) -> BranchList:
    """The project's branches, each with its newest commit."""
    return BranchList(branches=call.services.projects.branches.all(call.caller, call.at.project))


@operations.add("GET", BRANCH)
def get_branch(call: Call) -> BranchView:
    """The current branch, which is the one in the address, and its newest commit."""
    return call.services.projects.branches.get(call.caller, call.at)


@operations.add("GET", BRANCH + "/log")
def get_log(call: Call, offset: Offset = 0, limit: Limit = 20) -> Log:
    """The commits that lead to the branch's head, newest first, with their authors."""
    return Log(commits=call.services.projects.branches.log(call.caller, call.at, offset, limit))


@operations.add("GET", BRANCH + "/diff")
def get_diff(
    call: Call,
    since: Annotated[str, Field(description="A branch or a commit.")] = "",
    until: Annotated[str, Field(description="A branch or a commit. The current branch when omitted.")] = "",
    offset: Offset = 0,
    limit: Limit = 200,
) -> Diff:
    """What changed in the recipe, field by field.

    With no `since`: a branch's changes that main lacks or, for a commit of main, that commit's own.
    """
    return call.services.projects.branches.diff(call.caller, call.at, since, until, offset, limit)


@operations.add("POST", PROJECT + "/branches")
def create_branch(
    call: Call,
    name: Annotated[BranchName, Field(description="Up to 32 lower-case letters, digits and dashes.")],
    start: Annotated[str, Field(description="Main, or a commit in its log.")] = MAIN,
) -> BranchView:
    """Start a branch for an experiment. It changes no recipe and no run.

    This address stays on its own branch: to edit or run the new one, connect to /mcp/branches/NAME.
    """
    return call.services.projects.branches.create(call.caller, Address(call.at.project, name), start)


@operations.add("POST", PROJECT + "/merges")
def merge_branch(
    call: Call,
    source: Annotated[
        str, Field(description="The branch with the changes. The current one when omitted.")
    ] = "",
    into: Annotated[str, Field(description="One of the two must be main.")] = MAIN,
    resolve: Annotated[
        dict[str, Literal["source", "into"]] | None,
        Field(description="By a conflict's `path`, the side to keep."),
    ] = None,
    message: Message = "",
    confirm: Confirm = "",
) -> Asked:
    """Merge a branch into main, which changes what the next run executes, or main into a branch.

    The first call changes nothing: it answers with the conflicts, or with the diff and a `confirm`. Show the
    diff to the person, and if they agree repeat the call with that `confirm`.
    """
    target = Address(call.at.project, into)
    return call.services.projects.branches.merge(
        call.caller, target, source or call.at.branch, resolve or {}, message, confirm
    )


@operations.add("POST", BRANCH + "/restore")
def restore_commit(call: Call, commit: str, message: Message = "", confirm: Confirm = "") -> Asked:
    """Make the branch's recipe that of an earlier commit, as a new commit. Shows the diff and asks first."""
    return call.services.projects.branches.restore(call.caller, call.at, commit, message, confirm)


@operations.add("DELETE", BRANCH)
def delete_branch(call: Call, branch: str, confirm: Confirm = "") -> Asked:
    """Delete a branch. Shows the changes that main lacks, and asks first. Its runs and their tables stay."""
    return call.services.projects.branches.delete(call.caller, Address(call.at.project, branch), confirm)
