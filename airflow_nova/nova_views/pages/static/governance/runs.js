// A project's runs, each pinned to a commit.
import { get, path, post } from "../kit/api.js";
import { ActionButton, Button } from "../kit/controls.js";
import { count, plural, When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Empty, Facts, Figures, Loaded, Notice, Problem } from "../kit/layout.js";
import { Pager } from "../kit/pager.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Link, useGo, useParams } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { isActive, RunState, timeTaken } from "../pipelines/states.js";
import { TableLink } from "../pipelines/table_link.js";
import { shortId } from "./changes.js";
import { MAIN, projectPage, sizeOf, useProject } from "./context.js";
import { Section } from "./entries.js";
import { logPage } from "./links.js";

const { code, div } = tags;
const PAGE_SIZE = 20;
const POLL_MILLISECONDS = 1500;

export function useRuns(query) {
  const { root } = useProject();
  const every = (runs) => runs.some(isActive) && POLL_MILLISECONDS;
  return useLoad(async (signal) => (await get(`${root}/runs`, query, { signal })).runs, [query], { every });
}

/** Over its targets. A row that goes to two counts twice. */
export function totalsOf(run) {
  const sum = (key) => Object.values(run?.counts ?? {}).reduce((total, counts) => total + counts[key], 0);
  return Object.fromEntries(["read", "written", "rejected", "deduplicated"].map((key) => [key, sum(key)]));
}

/** Rounded down, so that only a run without rejections shows 100%. */
export const passRate = ({ read, rejected }) =>
  read ? `${Math.floor((1000 * (read - rejected)) / read) / 10}%` : "–";

export const RunFigures = component(({ run }) =>
  Object.entries(run.counts).map(([target, counts]) =>
    Figures({
      key: target,
      figures: {
        Target: sizeOf(run.counts) > 1 && target,
        "Rows read": count(counts.read),
        Written: count(counts.written),
        Rejected: count(counts.rejected),
        Duplicates: count(counts.deduplicated),
        Passed: passRate(counts),
      },
    }),
  ),
);

export const RunButton = component(function RunButton(props) {
  const project = useProject();
  const go = useGo();
  const start = async () => go(project.page(path`runs/${(await post(`${project.api}/runs`)).id}`));
  const [problem] = project.problems;
  if (problem) return Button({ ...props, disabled: true, title: `It cannot run yet: ${problem}` });
  return ActionButton({ kind: "primary", act: start, ...props });
});

/** For a page that needs a run. */
export const NoRun = component(function NoRun({ title, children }) {
  const project = useProject();
  const action = project.problems.length
    ? Button({ kind: "primary", to: projectPage(project.name, project.branch) }, "See the next step")
    : RunButton("Run now");
  return Empty({ title, action }, children);
});

const startedBy = (run) => run.startedBy ?? "Its pipeline";
const branchOf = (run) => div({ className: "row" }, run.branch, run.sandbox && Badge("Trial"));

export const Runs = component(function Runs() {
  const project = useProject();
  const [offset, setOffset] = useState(0);
  const runs = useRuns({ offset, limit: PAGE_SIZE + 1 });
  const total = (key) => (run) => count(sizeOf(run.counts) ? totalsOf(run)[key] : null);
  const columns = [
    {
      title: "Run",
      cell: (run) => Link({ to: project.page(path`runs/${run.id}`), className: "mono" }, shortId(run.id)),
    },
    { title: "State", cell: (run) => RunState({ state: run.state }) },
    { title: "Branch", cell: branchOf },
    { title: "Commit", cell: (run) => code(shortId(run.commit)) },
    { title: "Started", cell: (run) => When({ at: run.createdAt }) },
    { title: "By", cell: startedBy },
    { title: "Took", number: true, cell: timeTaken },
    { title: "Written", number: true, cell: total("written") },
    { title: "Rejected", number: true, cell: total("rejected") },
  ];
  const empty = NoRun(
    { title: "No runs yet" },
    "A run reads the sources, applies the rules and writes the targets.",
  );
  const table = (found) => {
    const rows = found.slice(0, PAGE_SIZE);
    return Fragment(
      Table({ label: "Runs", columns, rows, empty }),
      Pager({
        offset,
        size: PAGE_SIZE,
        shown: rows.length,
        hasMore: found.length > PAGE_SIZE,
        onChange: setOffset,
      }),
    );
  };
  return Section(
    { title: "Runs", about: "Of all branches. A branch's run is a trial, with tables of its own." },
    Loaded({ from: runs }, table),
  );
});

const TABLE_COLUMNS = [
  {
    title: "Table",
    cell: ([table]) => TableLink({ name: table }),
  },
  { title: "Rows", number: true, cell: ([, rows]) => count(rows) },
];

export const RunPage = component(function RunPage() {
  const project = useProject();
  const { id } = useParams();
  const every = (run) => isActive(run) && POLL_MILLISECONDS;
  const loaded = useLoad((signal) => get(project.root + path`/runs/${id}`, {}, { signal }), [id], { every });
  return Loaded({ from: loaded }, (run) => {
    const { rejected } = totalsOf(run);
    const quality = Button(
      { kind: "primary", to: `${projectPage(project.name, run.branch)}/quality` },
      "See the quality",
    );
    const facts = {
      Branch: branchOf(run),
      Commit: code(shortId(run.commit)),
      Started: When({ at: run.createdAt }),
      By: startedBy(run),
      Took: timeTaken(run),
    };
    return Section(
      {
        title: `Run ${shortId(run.id)}`,
        badges: RunState({ state: run.state }),
        actions: Fragment(Button({ to: logPage(run) }, "Logs"), sizeOf(run.invalid) > 0 && quality),
      },
      Facts({ facts }),
      div(
        { role: "status", className: "stack news" },
        isActive(run) &&
          Notice(
            run.state === "queued"
              ? "Waiting for its turn. This page follows the run."
              : "Running. This page follows the run.",
          ),
        run.state === "success" &&
          Notice(
            { tone: rejected ? "warn" : "good" },
            rejected
              ? `Finished, and set ${plural(rejected, "row")} aside for breaking a rule.`
              : "Finished.",
          ),
      ),
      run.state === "failed" &&
        Problem({
          title: "The run failed",
          error: run.error ?? "It ended without a reason. Its logs may have one.",
        }),
      run.sandbox &&
        Notice(`This is a trial. It writes tables of its own, and leaves those of ${MAIN} alone.`),
      RunFigures({ run }),
      sizeOf(run.tables) > 0 &&
        Table({ label: "Tables written", columns: TABLE_COLUMNS, rows: Object.entries(run.tables) }),
    );
  });
});
