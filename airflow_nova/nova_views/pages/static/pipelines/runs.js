// Runs as a table, newest first.
import { SelectField } from "../kit/controls.js";
import { CursorPages } from "../kit/cursor_pages.js";
import { moment, When } from "../kit/format.js";
import { Empty } from "../kit/layout.js";
import { component, tags } from "../kit/react.js";
import { Link, useParameter } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { pipelinePage, runPage } from "./addresses.js";
import { RetryButton, StopButton } from "./run_actions.js";
import { isActive, RunState, startedBy, stateWord, timeTaken } from "./states.js";

const { div } = tags;
const STATES = ["queued", "running", "success", "failed"].map((state) => [state, stateWord(state)]);

/** A run is known by the time that it is for. */
export const runTitle = (run) =>
  run.logicalDate || run.startedAt ? moment(run.logicalDate ?? run.startedAt) : run.runId;

/** Without `name`, each run says which pipeline it is of. */
export const RunsTable = component(function RunsTable({ name, runs, onChange, empty }) {
  const pipelineOf = (run) => name ?? run.pipeline;
  const action = (run) => {
    const props = { name: pipelineOf(run), runId: run.runId, kind: "small", onDone: onChange };
    return isActive(run) ? StopButton(props) : run.state === "failed" && RetryButton(props, "Retry");
  };
  const columns = [
    { title: "Run for", cell: (run) => Link({ to: runPage(pipelineOf(run), run.runId) }, runTitle(run)) },
    !name && { title: "Pipeline", cell: (run) => Link({ to: pipelinePage(run.pipeline) }, run.pipeline) },
    { title: "State", cell: (run) => RunState({ state: run.state }) },
    { title: "Started", cell: (run) => When({ at: run.startedAt }) },
    { title: "Took", number: true, cell: timeTaken },
    { title: "Started by", cell: startedBy },
    { title: "Actions", hideTitle: true, number: true, cell: action },
  ];
  return Table({ label: "Runs", columns, rows: runs, keyOf: (run) => `${run.pipeline} ${run.runId}`, empty });
});

/** Every run of the pipeline `name`, or of all pipelines. `advice` shows while there is none. */
export const RunHistory = component(function RunHistory({
  name,
  advice = "Press “Run now” on a pipeline, or give it a schedule.",
}) {
  const [state, setState] = useParameter("state");
  const every = ({ runs }) => (runs.some(isActive) ? 2000 : 5000);
  const empty = state
    ? Empty({ title: "No run is in this state" }, "Choose another state to see more.")
    : Empty({ title: "No runs yet" }, advice);

  return div(
    { className: "stack" },
    div(
      { className: "row" },
      SelectField({
        label: "State",
        hideLabel: true,
        blank: "Any state",
        options: STATES,
        value: state,
        onChange: setState,
      }),
    ),
    CursorPages(
      { key: name, address: "/pipelines/runs", filters: { pipeline: name, state }, every },
      ({ runs }, onChange) => RunsTable({ name, runs, empty, onChange }),
    ),
  );
});
