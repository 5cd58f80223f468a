// One run, followed while it goes. If it failed, the cause comes first.
import { get, rpc } from "../kit/api.js";
import { ActionButton, Button } from "../kit/controls.js";
import { count, moment } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Card, Empty, Facts, Loaded, Page } from "../kit/layout.js";
import { component, Fragment, tags, useRef } from "../kit/react.js";
import { AirflowLink, Link, useParameter, useParams } from "../kit/router.js";
import { Cells } from "../notebooks/cells.js";
import { dagRunPage, pipelinePage, runApi, taskApi } from "./addresses.js";
import { Cause, causesOf, isDeclared, taskState } from "./causes.js";
import { Logs } from "./logs.js";
import { Parameters } from "./parameters.js";
import { RetryButton, StopButton } from "./run_actions.js";
import { Checks, RecipeCounts, Tables, Upkeep } from "./run_results.js";
import { runTitle } from "./runs.js";
import { isActive, RunState, startedBy, timeTaken } from "./states.js";
import { TaskGraph } from "./task_graph.js";

const { div, p, span } = tags;
const CAUSES_SHOWN = 3;

export const RunPage = component(function RunPage() {
  const { name, runId } = useParams();
  const found = useLoad((signal) => get(`${runApi(name, runId)}/report`, {}, { signal }), [name, runId], {
    every: ({ run }) => (isActive(run) ? 1000 : 8000),
  });
  const trail = [
    ["Pipelines", "pipelines"],
    [name, pipelinePage(name)],
    ["Runs", `${pipelinePage(name)}/runs`],
  ];
  if (found.error?.status === 404) {
    const advice =
      "It may have been cleared away, or its pipeline deleted. The links above lead to the others.";
    return Page({ title: "Run", trail }, Empty({ title: "There is no such run" }, advice));
  }
  if (found.error && !found.data) return Page({ title: "Run", trail }, Loaded({ from: found }));
  return Loaded({ from: found }, (report) =>
    Run({ key: runId, name, report, trail, onChange: found.reload }),
  );
});

const Run = component(function Run({ name, report, trail, onChange }) {
  const { run, tasks } = report;
  const { runId } = run;
  const causes = causesOf(report);
  const [wanted, choose] = useParameter("task");
  const declared = tasks.filter(isDeclared);
  const logs = useRef();
  const chosen =
    tasks.find((task) => task.taskId === wanted) ??
    causes[0]?.task ??
    declared.findLast((task) => task.attempts) ??
    tasks[0];
  const showLog = (task) => {
    choose(task);
    logs.current.scrollIntoView({ block: "nearest" });
  };
  const cause = (each, key) =>
    Cause(
      { key, cause: each },
      each.task?.load?.status === "paused" && signalButtons(each.task, onChange),
      each.task && Button({ kind: "small", onClick: () => showLog(each.task.taskId) }, "Show its log"),
    );
  const nodes = declared.map((task) => ({ ...task, name: task.taskId, state: taskState(task) }));
  return Page(
    {
      title: `Run for ${runTitle(run)}`,
      trail,
      badges: span(
        { role: "status", "aria-label": "State of the run" },
        RunState({ state: stateOf(run, causes) }),
      ),
      actions: actionsOf(name, report, onChange),
    },
    causes.slice(0, CAUSES_SHOWN).map(cause),
    causes.length > CAUSES_SHOWN &&
      p(`${count(causes.length - CAUSES_SHOWN)} more of its tasks did not succeed.`),
    Card(Facts({ facts: factsOf(name, report) })),
    nodes.length > 1 &&
      Card({ title: "Tasks" }, TaskGraph({ tasks: nodes, chosen: chosen.taskId, onChoose: showLog })),
    Tables({
      tasks: declared,
      actions: tasks
        .filter((task) => task.load?.status === "running")
        .map((task) => signalButtons(task, onChange)),
    }),
    Checks({ tasks: declared }),
    RecipeCounts({ tasks }),
    Upkeep({ tasks }),
    div({ ref: logs }, chosen && Logs({ name, runId, tasks, chosen, onChoose: choose })),
    tasks.filter(hasNotebook).map((task) => ExecutedNotebook({ key: task.taskId, name, runId, task })),
  );
});

/** A failed run is called partial, paused or canceled if that is all that went wrong. */
function stateOf(run, causes) {
  const states = new Set(causes.map(({ task }) => (task?.state === "failed" ? taskState(task) : "failed")));
  return run.state === "failed" && states.size === 1 ? [...states][0] : run.state;
}

function actionsOf(name, { run, version, latestVersion }, onDone) {
  const props = { name, runId: run.runId, onDone };
  if (isActive(run)) return StopButton(props);
  if (run.state !== "failed") return null;
  if (version === latestVersion) return RetryButton({ ...props, kind: "primary" }, "Retry");
  return Fragment(
    RetryButton(props, "Retry as it was"),
    RetryButton({ ...props, kind: "primary", latestVersion: true }, `Retry with version ${latestVersion}`),
  );
}

function signalButtons({ taskId, load }, onChange) {
  const signal = (verb) => {
    const act = () =>
      rpc("SignalRun", { runId: load.id, signal: `RUN_SIGNAL_${verb.toUpperCase()}` }).then(onChange);
    return ActionButton({ kind: "small", act }, `${verb} ${taskId}`);
  };
  return Fragment(
    { key: taskId },
    ...(load.status === "paused" ? ["Resume", "Cancel"] : ["Pause"]).map(signal),
  );
}

function factsOf(name, { run, version, latestVersion, params }) {
  const newer = version < latestVersion && ` (the pipeline is now at ${latestVersion})`;
  return {
    Started: moment(run.startedAt),
    Took: timeTaken(run),
    "Started by": startedBy(run),
    Version:
      version && Fragment(Link({ to: `${pipelinePage(name)}/versions?version=${version}` }, version), newer),
    Parameters: Parameters(params),
    "In Airflow": AirflowLink({ to: dagRunPage(name, run.runId) }, run.runId),
  };
}

// A notebook that was stopped leaves its copy, but may leave no result.
const hasNotebook = ({ kind, state, attempts, result }) =>
  result ? result.notebook : kind === "notebook" && state === "failed" && attempts > 0;

const ExecutedNotebook = component(function ExecutedNotebook({ name, runId, task: { taskId, attempts } }) {
  const address = `${taskApi(name, runId, taskId)}/notebook`;
  const notebook = useLoad((signal) => get(address, {}, { signal }), [address, attempts]);
  if (notebook.error?.status === 404) return null;
  return Card(
    { title: `Notebook of ${taskId}` },
    Loaded({ from: notebook }, (content) => Cells({ notebook: content, file: `${name}-${taskId}.ipynb` })),
  );
});
