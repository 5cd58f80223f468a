"""`nova trigger`, `retry`, `backfill`, `stop`, `runs` and `logs`."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from airflow_nova.cli.options import Params, RunDate, parse_pairs
from airflow_nova.cli.output import print_json_line, print_table
from airflow_nova.client import Client

if TYPE_CHECKING:
    from airflow_nova.cli.remote_runs import RemoteRuns

app = typer.Typer()

Pipeline = Annotated[str, typer.Argument(metavar="PIPELINE", show_default=False)]
RunId = Annotated[str | None, typer.Argument(metavar="[RUN]", help="The latest run when omitted.")]
Wait = Annotated[bool, typer.Option("--wait", help="Wait for the end, and exit with 1 unless it succeeded.")]
Timeout = Annotated[
    float | None, typer.Option(min=0, metavar="SECONDS", help="Wait at most this long. The run goes on.")
]
_DAY = ["%Y-%m-%d"]
# The server answers a backfill once it has queued every run.
_BACKFILL_SECONDS = 600


def start_run(
    client: Client,
    name: str,
    date: dt.date | str | None = None,
    params: Mapping[str, str] | None = None,
    wait: bool = False,
    timeout: float | None = None,
    reload: Sequence[str] = (),
) -> None:
    """Prints the run. Raises NovaError if it was waited for and did not succeed."""
    pipeline = _remote(name, client)
    # A datetime counts as its day.
    body: dict[str, object] = {"date": date and str(date)[:10], "params": dict(params or {})}
    run = pipeline.call("pipelines_run_trigger", body=body | ({"reload": list(reload)} if reload else {}))
    pipeline.report([run], wait, timeout)


@app.command()
def trigger(
    pipeline: Pipeline,
    wait: Wait = False,
    timeout: Timeout = None,
    date: RunDate = None,
    param: Params = None,
    reload: Annotated[
        list[str] | None, typer.Option(metavar="TABLE", help="Load this table afresh; repeatable.")
    ] = None,
) -> None:
    """Start a run on the server."""
    params = parse_pairs(param, "--param")
    start_run(Client(), pipeline, date, params, wait, timeout, reload or ())


@app.command()
def retry(
    pipeline: Pipeline,
    run: RunId = None,
    latest_version: Annotated[
        bool, typer.Option("--latest-version", help="Use the pipeline as it is now, after a fix.")
    ] = False,
    wait: Wait = False,
    timeout: Timeout = None,
) -> None:
    """Run a failed run's unfinished tasks again."""
    remote = _remote(pipeline)
    retried = remote.call(
        "pipelines_run_retry", run_id=run or remote.latest(), body={"latestVersion": latest_version}
    )
    remote.report([retried], wait, timeout)


@app.command()
def backfill(
    pipeline: Pipeline,
    first: Annotated[
        dt.datetime, typer.Option("--from", formats=_DAY, metavar="YYYY-MM-DD", help="The first day.")
    ],
    last: Annotated[
        dt.datetime, typer.Option("--to", formats=_DAY, metavar="YYYY-MM-DD", help="The last day.")
    ],
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Run only this task; repeatable.")
    ] = None,
    param: Params = None,
    wait: Wait = False,
    timeout: Timeout = None,
) -> None:
    """Run a range of days, oldest first."""
    days = {"from": str(first.date()), "to": str(last.date())}
    body = {**days, "tasks": task or None, "params": parse_pairs(param, "--param")}
    remote = _remote(pipeline, Client(timeout=_BACKFILL_SECONDS))
    remote.report(remote.call("pipelines_backfill", body=body)["runs"], wait, timeout)


@app.command()
def stop(
    pipeline: Pipeline,
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="The only active run when omitted.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Stop all queued and running runs.")] = False,
) -> None:
    """Stop a run, and cancel its query, load or kernel."""
    if run and every:
        raise typer.BadParameter("give RUN or --all, not both")
    remote = _remote(pipeline)
    if run:
        print_json_line(remote.call("pipelines_run_stop", run_id=run))
    else:
        remote.stop_active(every)


@app.command()
def runs(
    pipeline: Annotated[
        str | None, typer.Argument(metavar="[PIPELINE]", help="All yours when omitted.")
    ] = None,
    state: Annotated[str | None, typer.Option(help="queued, running, success or failed.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most runs to list.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each run.")] = False,
) -> None:
    """List runs, newest first."""
    from itertools import islice

    from airflow_nova.cli.remote_runs import listed_runs

    found = islice(listed_runs(Client(), pipeline, state), limit)
    if as_json:
        for run in found:
            print_json_line(run)
        return
    rows = (
        (
            run["pipeline"],
            run["runId"],
            run["state"],
            run["logicalDate"] or "",
            "" if run["durationSeconds"] is None else f"{run['durationSeconds']:.1f}",
        )
        for run in found
    )
    print_table(["pipeline", "run", "state", "due", "seconds"], rows)


@app.command()
def logs(
    pipeline: Pipeline,
    run: RunId = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Only this task's log.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the end.")] = False,
) -> None:
    """Print the logs of a run's tasks."""
    from airflow_nova.cli.run_logs import LogPrinter

    remote = _remote(pipeline)
    LogPrinter(remote, run or remote.latest(), task).print(follow)


def _remote(name: str, client: Client | None = None) -> RemoteRuns:
    from airflow_nova.cli.remote_runs import RemoteRuns

    return RemoteRuns(client or Client(), name)
