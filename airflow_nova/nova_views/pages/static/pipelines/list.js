// All pipelines, from one request, and all their runs.
import { get } from "../kit/api.js";
import { Button, SelectField } from "../kit/controls.js";
import { DialogButton } from "../kit/dialogs.js";
import { count, When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Empty, Loaded, Page, Problem, Tabs, toneOf } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Link, useParameter } from "../kit/router.js";
import { pipelinePage, runPage } from "./addresses.js";
import { describeSchedule } from "./cron.js";
import { PauseButton, RunButton } from "./run_actions.js";
import { RunHistory } from "./runs.js";
import { ScheduleDialog } from "./schedule_dialog.js";
import { isActive, pipelineState, RunState, stateWord } from "./states.js";
import { kindWord } from "./task_graph.js";

const { code, div, span } = tags;
const RECENT_RUNS = 5;
const TABS = [
  ["Pipelines", "pipelines"],
  ["Runs", "pipelines/_runs"],
];

function Frame(...children) {
  const actions = Fragment(
    Button({ to: "loads/new" }, "New load"),
    DialogButton({ kind: "primary", dialog: (onClose) => ScheduleDialog({ onClose }) }, "New pipeline"),
  );
  return Page(
    { title: "Pipelines", actions },
    Tabs({ label: "Pipelines and runs", tabs: TABS }),
    ...children,
  );
}

export const AllRunsPage = component(() => Frame(RunHistory()));

export const PipelinesPage = component(function PipelinesPage() {
  const list = useLoad((signal) => get("/pipelines", { recent: RECENT_RUNS }, { signal }), [], {
    every: ({ pipelines }) =>
      pipelines.some((each) => isActive(each.lastRun) || each.state === "loading") ? 4000 : 15_000,
  });
  const empty = Empty(
    {
      title: "No pipelines yet",
      action: Button({ kind: "primary", to: "loads/new" }, "Load your first tables"),
    },
    "“New load” copies tables from a database. “New pipeline” schedules a statement or a notebook. ",
    "For pipelines kept in git, start with ",
    code("nova bundle init"),
    ".",
  );
  return Frame(
    useMe().is_admin && WatchedProblems(),
    Loaded({ from: list }, ({ pipelines }) =>
      pipelines.length ? Filtered({ pipelines, onChange: list.reload }) : empty,
    ),
  );
});

const WatchedProblems = component(function WatchedProblems() {
  const problems = useLoad((signal) => get("/pipelines/watched-problems", {}, { signal }), []);
  return Object.entries(problems.data ?? {}).map(([file, error]) =>
    Problem({ key: file, title: `${file} was not taken in`, error }),
  );
});

const searched = ({ name, title, description, deployment }) =>
  [name, title, description, deployment?.bundle].join(" ");

/** A filter that lives in the address, and offers the values that the pipelines have. */
function useFilter(pipelines, parameter, label, valuesOf) {
  const [value, onChange] = useParameter(parameter);
  const counts = new Map(value ? [[value, 0]] : []);
  for (const each of pipelines.flatMap(valuesOf)) counts.set(each, (counts.get(each) ?? 0) + 1);
  const options = [...counts.keys()].sort().map((each) => [each, `${each} (${count(counts.get(each))})`]);
  const blank = `Any ${label.toLowerCase()}`;
  return {
    field: SelectField({ key: parameter, label, hideLabel: true, blank, options, value, onChange }),
    passes: (pipeline) => !value || valuesOf(pipeline).includes(value),
  };
}

const kindsOf = (pipeline) => [...new Set(pipeline.tasks.map((task) => kindWord(task.kind)))];
const groupOf = (pipeline) => pipeline.ownerGroup ?? "administrators";

const Filtered = component(function Filtered({ pipelines, onChange }) {
  const filters = [
    useFilter(pipelines, "state", "State", (each) => [stateWord(pipelineState(each))]),
    useFilter(pipelines, "kind", "Kind", kindsOf),
    useFilter(pipelines, "group", "Group", (each) => [groupOf(each)]),
  ];
  const rows = pipelines.filter((each) => filters.every(({ passes }) => passes(each)));
  const actions = (pipeline) =>
    div(
      { className: "row end unbroken" },
      pipeline.loaded && !pipeline.paused && RunButton({ name: pipeline.name, kind: "small" }),
      pipeline.loaded && PauseButton({ pipeline, kind: "small", onDone: onChange }),
    );
  const columns = [
    { title: "Pipeline", sort: (each) => each.title ?? each.name, cell: nameCell },
    { title: "State", sort: pipelineState, cell: (each) => RunState({ state: pipelineState(each) }) },
    { title: "Recent runs", cell: recentRuns },
    {
      title: "Last run",
      sort: (each) => each.lastRun?.startedAt,
      cell: (each) => When({ at: each.lastRun?.startedAt }),
    },
    { title: "Schedule", sort: (each) => each.nextRun, cell: scheduleCell },
    { title: "Group", sort: groupOf, cell: groupOf },
    { title: "Actions", hideTitle: true, cell: actions },
  ];
  return Listing({
    label: "Pipelines",
    columns,
    rows,
    textOf: searched,
    filters: filters.map(({ field }) => field),
  });
});

function nameCell(pipeline) {
  const { name, title, description, deployment, managedBy } = pipeline;
  const keeper = managedBy === "other" ? "managed outside Nova" : deployment && `bundle ${deployment.bundle}`;
  const about = [kindsOf(pipeline).join(", "), keeper, description].filter(Boolean).join(" · ");
  return div(
    { className: "named" },
    Link({ to: pipelinePage(name) }, title ?? name),
    div({ className: "hint clip", title: about }, about),
  );
}

function scheduleCell({ schedule, nextRun, paused }) {
  if (!schedule) return span({ className: "muted" }, "None");
  return Fragment(
    describeSchedule(schedule),
    nextRun && !paused && div({ className: "hint" }, "next ", When({ at: nextRun })),
  );
}

// Each state has a sign as well as a colour.
const SIGNS = { success: "✓", failed: "✕" };

function recentRuns({ name, recentRuns: runs = [] }) {
  const mark = ({ runId, state }) => {
    const title = `${stateWord(state)}: ${runId}`;
    const props = {
      key: runId,
      to: runPage(name, runId),
      className: toneOf(state),
      title,
      "aria-label": title,
    };
    return Link(props, SIGNS[state] ?? "•");
  };
  return runs.length ? div({ className: "recent-runs" }, runs.toReversed().map(mark)) : "–";
}
