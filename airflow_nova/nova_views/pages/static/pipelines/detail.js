// One pipeline: what can be done with it, above its tabs.
import { get, path, put, remove } from "../kit/api.js";
import { Button } from "../kit/controls.js";
import { ConfirmButton, DialogButton } from "../kit/dialogs.js";
import { useLoad } from "../kit/hooks.js";
import { Empty, Loaded, Notice, Page, Problem, Tabs } from "../kit/layout.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Link, Routes, useGo, useParams } from "../kit/router.js";
import { pipelineApi, pipelinePage } from "./addresses.js";
import { Notifiers } from "./notifiers.js";
import { Overview } from "./overview.js";
import { BackfillDialog, PauseButton, RunButton, RunDialog } from "./run_actions.js";
import { RunHistory } from "./runs.js";
import { ScheduleDialog } from "./schedule_dialog.js";
import { isActive, pipelineState, RunState } from "./states.js";
import { TimingDialog } from "./timing_dialog.js";
import { Versions } from "./versions.js";

const { code, p, strong } = tags;
const TRAIL = [["Pipelines", "pipelines"]];

export const PipelinePage = component(function PipelinePage() {
  const { name } = useParams();
  const load = (signal) =>
    Promise.all(["", "/outline"].map((part) => get(pipelineApi(name) + part, {}, { signal })));
  const found = useLoad(load, [name], {
    every: ([pipeline]) => (pipeline.state === "loading" || pipeline.runs.some(isActive) ? 2000 : 10_000),
  });
  if (found.error?.status === 404) {
    const advice = "It may have been deleted, or belong to a group that you are not in.";
    const action = Button({ to: "pipelines" }, "See your pipelines");
    return Page({ title: name, trail: TRAIL }, Empty({ title: "There is no such pipeline", action }, advice));
  }
  if (found.error && !found.data) return Page({ title: name, trail: TRAIL }, Loaded({ from: found }));
  return Loaded({ from: found }, ([pipeline, outline]) =>
    Pipeline({ key: name, pipeline, outline, onChange: found.reload }),
  );
});

const Pipeline = component(function Pipeline(props) {
  const { pipeline, outline } = props;
  const { name } = pipeline;
  const here = pipelinePage(name);
  const tabs = [
    ["Overview", here],
    ...["Runs", "Versions", "Notifiers"].map((tab) => [tab, `${here}/${tab.toLowerCase()}`]),
  ];
  const routes = {
    "": Overview(props),
    runs: RunHistory({ name }),
    versions: Versions({ name, latest: pipeline.version }),
    notifiers: Notifiers({ outline }),
  };
  return Page(
    {
      title: pipeline.title ?? name,
      trail: TRAIL,
      badges: RunState({ state: pipelineState(pipeline) }),
      about: pipeline.description,
      actions: Actions(props),
    },
    Problem({ title: "Airflow could not load this pipeline", error: pipeline.loadError }),
    keeper(pipeline, outline),
    Tabs({ label: "Parts of the pipeline", tabs }),
    Routes({ routes }),
  );
});

const isReadOnly = ({ origin }) => origin === "bundle" || origin === "watched";

/** Says who manages the pipeline, if that is not this page. */
function keeper({ deployment }, { origin, source }) {
  const still = " You can still run it here.";
  if (origin === "watched") {
    return Notice(
      p(
        strong("Read-only: "),
        "it is managed outside Nova. To change or delete it, edit ",
        code(source),
        ".",
        still,
      ),
    );
  }
  if (origin === "bundle") {
    const edited =
      deployment.modified && " Someone has edited it on the server since; the next deploy undoes that.";
    const advice = [
      "To change or delete it, edit the bundle and run ",
      code(`nova bundle deploy -t ${deployment.target}`),
      ".",
    ];
    return Notice(
      { tone: edited ? "warn" : "info" },
      p(strong("Read-only: "), "the bundle ", code(source), " manages it. ", ...advice, edited || still),
    );
  }
  if (origin === "project") {
    const project = Link({ to: path`governance/${source}` }, source);
    return Notice(p("It runs the recipe of the project ", project, ". What it does is changed there."));
  }
}

const Actions = component(function Actions({ pipeline, outline, onChange }) {
  const go = useGo();
  const { name, paused, version, tasks } = pipeline;
  const mayRun = version > 0 && !paused;
  const isEditable = !isReadOnly(outline);
  const isForm = outline.origin === "notebook" || (tasks.length === 1 && tasks[0].kind === "sql");
  const { schedule } = outline;
  const reschedule = async (chosen) => {
    const wanted = chosen ?? (schedule && { ...schedule, enabled: false });
    if (wanted) await put(`${pipelineApi(name)}/schedule`, wanted);
    onChange();
  };
  const opens = (title, dialog) => DialogButton({ dialog }, title);
  const deletion = {
    kind: "danger",
    question: `Delete ${name}?`,
    consequence:
      "It stops running, and leaves these pages with its runs and versions. The tables that it wrote stay.",
    act: () => remove(pipelineApi(name)).then(() => go("pipelines")),
    done: `${name} is deleted.`,
  };
  return Fragment(
    isEditable && ConfirmButton(deletion, "Delete"),
    outline.origin === "graph" && Button({ to: path`loads/${name}` }, "Edit on the canvas"),
    isEditable &&
      isForm &&
      opens("Edit", (onClose) => ScheduleDialog({ pipeline: name, onClose, onSaved: onChange })),
    isEditable && opens("Schedule", (onClose) => TimingDialog({ schedule, save: reschedule, onClose })),
    pipeline.loaded && PauseButton({ pipeline, kind: paused && "primary", onDone: onChange }),
    mayRun && opens("Backfill", (onClose) => BackfillDialog({ pipeline, onClose, onDone: onChange })),
    mayRun && opens("Run with options", (onClose) => RunDialog({ pipeline, onClose })),
    mayRun && RunButton({ name, kind: "primary" }),
  );
});
