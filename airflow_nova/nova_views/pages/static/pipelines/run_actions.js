// Starting, stopping and repeating runs.
import { post } from "../kit/api.js";
import { ActionButton, CheckField, TextField } from "../kit/controls.js";
import { ConfirmButton, FormDialog } from "../kit/dialogs.js";
import { plural } from "../kit/format.js";
import { useFields } from "../kit/hooks.js";
import { component, tags } from "../kit/react.js";
import { useGo } from "../kit/router.js";
import { toast } from "../kit/toasts.js";
import { commaList } from "../kit/typed_lists.js";
import { pipelineApi, pipelinePage, runApi, runPage } from "./addresses.js";

const { div, fieldset, legend, p } = tags;

function useStart(name) {
  const go = useGo();
  return async (request = {}) => go(runPage(name, (await post(`${pipelineApi(name)}/runs`, request)).runId));
}

/** Starts a run with the pipeline's defaults, and shows it. */
export const RunButton = component(function RunButton({ name, ...props }) {
  const start = useStart(name);
  return ActionButton({ act: start, ...props }, "Run now");
});

export const PauseButton = component(function PauseButton({ pipeline: { name, paused }, onDone, ...props }) {
  const act = () => post(`${pipelineApi(name)}/${paused ? "resume" : "pause"}`).then(onDone);
  const done = paused ? `${name} is resumed.` : `${name} is paused, and starts no runs.`;
  return ActionButton({ act, done, ...props }, paused ? "Resume" : "Pause");
});

export const StopButton = component(({ name, runId, onDone, ...props }) =>
  ConfirmButton(
    {
      question: "Stop this run?",
      consequence:
        "It is marked as failed. A write that has not committed leaves its table as it was. You can retry it.",
      act: () => post(`${runApi(name, runId)}/stop`).then(onDone),
      done: "The run is stopped.",
      ...props,
    },
    "Stop",
  ),
);

export const RetryButton = component(({ name, runId, latestVersion = false, onDone, ...props }) =>
  ActionButton({
    act: () => post(`${runApi(name, runId)}/retry`, { latestVersion }).then(onDone),
    done: "The tasks that did not succeed are queued again.",
    ...props,
  }),
);

const ParameterValues = component(function ParameterValues({ value: params, onChange }) {
  const field = ([key, value]) =>
    TextField({
      key,
      label: key,
      code: true,
      value,
      onChange: (text) => onChange({ ...params, [key]: text }),
    });
  const entries = Object.entries(params);
  return entries.length > 0 && fieldset({ className: "pairs" }, legend("Parameters"), entries.map(field));
});

export const RunDialog = component(function RunDialog({ pipeline, onClose }) {
  const start = useStart(pipeline.name);
  const [{ date, params, reload }, bind] = useFields({ date: "", params: pipeline.params, reload: "" });
  const onSubmit = () => start({ date: date || undefined, params, reload: commaList(reload) });
  return FormDialog(
    { title: "Run with options", submit: "Run", onSubmit, onClose },
    ParameterValues(bind("params")),
    TextField({
      label: "Date",
      type: "date",
      hint: "The run's ${run.date}. Leave it empty for today.",
      ...bind("date"),
    }),
    pipeline.tasks.some((task) => task.kind === "ingest") &&
      TextField({
        label: "Tables to load afresh",
        hint: "With commas between them. Each is read from its start, and its rows are replaced.",
        ...bind("reload"),
      }),
  );
});

export const BackfillDialog = component(function BackfillDialog({ pipeline, onClose, onDone }) {
  const go = useGo();
  const { name } = pipeline;
  const all = pipeline.tasks.map((task) => task.name);
  const [{ from, to, params, left }, bind, change] = useFields({
    from: "",
    to: "",
    params: pipeline.params,
    left: [],
  });
  const onSubmit = async () => {
    const tasks = left.length ? all.filter((task) => !left.includes(task)) : undefined;
    const { runs } = await post(`${pipelineApi(name)}/backfill`, { from, to, params, tasks });
    toast(`Queued ${plural(runs.length, "run")}, oldest first.`);
    onDone();
    go(`${pipelinePage(name)}/runs`);
  };
  const choice = (task) =>
    CheckField({
      key: task,
      label: task,
      value: !left.includes(task),
      onChange: (runs) => change({ left: runs ? left.filter((each) => each !== task) : [...left, task] }),
    });
  return FormDialog(
    { title: "Backfill", submit: "Queue the runs", onSubmit, onClose },
    p(
      "Queues a run for each time that the schedule was due on these days, or one a day if there is none. ",
      "A task that appends adds its rows again.",
    ),
    div(
      { className: "columns" },
      TextField({ label: "First day", type: "date", required: true, ...bind("from") }),
      TextField({ label: "Last day", type: "date", required: true, min: from, ...bind("to") }),
    ),
    all.length > 1 && fieldset(legend("Tasks"), div({ className: "choices" }, all.map(choice))),
    ParameterValues(bind("params")),
  );
});
