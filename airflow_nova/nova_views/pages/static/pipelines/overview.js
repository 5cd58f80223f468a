// A pipeline at a glance: why its last run failed, when it runs, its tasks and its latest runs.
import { get } from "../kit/api.js";
import { Button } from "../kit/controls.js";
import { plural, When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Card, Code, Empty, Facts, Loaded } from "../kit/layout.js";
import { component, Fragment, tags } from "../kit/react.js";
import { AirflowLink, Link, useParameter } from "../kit/router.js";
import { dagPage, pipelineApi, pipelinePage, runApi, runPage } from "./addresses.js";
import { Cause, causesOf } from "./causes.js";
import { describeSchedule } from "./cron.js";
import { Parameters } from "./parameters.js";
import { RunsTable } from "./runs.js";
import { TableLink } from "./table_link.js";
import { TaskGraph } from "./task_graph.js";

const { h3, span } = tags;
const RUNS_SHOWN = 5;
const NAMES_SHOWN = 5;

export const Overview = component(function Overview({ pipeline, outline, onChange }) {
  const { name, runs } = pipeline;
  const empty = Empty(
    { title: "It has not run yet" },
    pipeline.paused ? "Resume it, and then press “Run now”." : "Press “Run now” to try it.",
  );
  if (!pipeline.version) {
    return Empty(
      { title: "It has no tasks yet" },
      "Press “Edit on the canvas”, link a source to a destination, and save.",
    );
  }
  return Fragment(
    runs[0]?.state === "failed" && LastFailure({ name, run: runs[0] }),
    Card(Facts({ facts: factsOf(pipeline, outline) })),
    Tasks({ pipeline, tasks: outline.tasks }),
    Card(
      {
        title: "Latest runs",
        actions: runs.length > 0 && Link({ to: `${pipelinePage(name)}/runs` }, "All runs"),
      },
      RunsTable({ name, runs: runs.slice(0, RUNS_SHOWN), empty, onChange }),
    ),
  );
});

const LastFailure = component(function LastFailure({ name, run: { runId, endedAt } }) {
  const report = useLoad(
    (signal) => get(`${runApi(name, runId)}/report`, {}, { signal }),
    [name, runId, endedAt],
  );
  const [cause] = report.data ? causesOf(report.data) : [];
  return cause && Cause({ cause }, Button({ kind: "small", to: runPage(name, runId) }, "Open the last run"));
});

function some(names) {
  const listed = names
    .slice(0, NAMES_SHOWN)
    .flatMap((name) => [", ", name])
    .slice(1);
  const more = names.length - NAMES_SHOWN;
  return names.length > 0 && Fragment(...listed, more > 0 && ` and ${more} more`);
}

function factsOf(pipeline, { schedule, trigger, writes }) {
  const { options, deployment } = pipeline;
  return {
    Schedule: pipeline.schedule ? describeSchedule(pipeline.schedule) : schedule ? "Turned off" : "None",
    "Next run":
      pipeline.schedule &&
      pipeline.nextRun &&
      (pipeline.paused ? "Not while paused" : When({ at: pipeline.nextRun })),
    "Starts after": trigger?.enabled && some([...trigger.tables, ...trigger.pipelines]),
    Group: pipeline.ownerGroup ?? "administrators",
    Version: Link({ to: `${pipelinePage(pipeline.name)}/versions` }, pipeline.version),
    Retries: options.retries
      ? `${options.retries}, ${plural(options.backoffMinutes, "minute")} apart`
      : "None",
    "Time limit": options.timeoutMinutes ? plural(options.timeoutMinutes, "minute") : "None",
    Parameters: Parameters(pipeline.params),
    Writes: some(writes.map((name) => TableLink({ name }))),
    Deployed: deployment && Fragment(When({ at: deployment.deployedAt }), ` by ${deployment.deployedBy}`),
    "In Airflow": pipeline.loaded && AirflowLink({ to: dagPage(pipeline.name) }, "Open the DAG"),
  };
}

const Tasks = component(function Tasks({ pipeline: { name, version }, tasks }) {
  const [wanted, choose] = useParameter("task");
  const chosen = tasks.length === 1 ? tasks[0].name : tasks.find((task) => task.name === wanted)?.name;
  return Card(
    { title: "Tasks", actions: !chosen && span({ className: "muted" }, "Choose a task to see what it does") },
    tasks.length > 1 && TaskGraph({ tasks, chosen, onChoose: choose }),
    tasks.length > 1 && chosen && h3(chosen),
    chosen && Definition({ name, version, task: chosen }),
  );
});

const Definition = component(function Definition({ name, version, task }) {
  const text = useLoad(
    (signal) => get(`${pipelineApi(name)}/versions/${version}`, {}, { signal }),
    [name, version],
  );
  return Loaded({ from: text }, ({ parts }) =>
    Code({ label: `Definition of ${task}` }, parts[`task ${task}`]),
  );
});
