// How the rows fared in the last runs, which rules rejected them, and what the dictionary lacks.
import { get, path, withQuery } from "../kit/api.js";
import { count, When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Card, Figures, Loaded, Notice } from "../kit/layout.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { shortId } from "./changes.js";
import { sizeOf, useProject } from "./context.js";
import { ELEMENT_FILTERS, elementRows } from "./elements.js";
import { Section, Text } from "./entries.js";
import { NoRun, passRate, RunFigures, totalsOf, useRuns } from "./runs.js";

const { p, span } = tags;
const Bar = (share, tone) =>
  span({ className: `bar ${tone}`, "aria-hidden": true }, span({ style: { width: `${100 * share}%` } }));

/** The child is a function of the branch's last run that has an invalid set, and of all such recent runs. */
export const CheckedRun = component(function CheckedRun({ children: show }) {
  const project = useProject();
  const runLink = (run, text) => Link({ to: project.page(path`runs/${run.id}`) }, text);
  return Loaded({ from: useRuns({ ofBranch: project.branch, limit: 10 }) }, (all) => {
    const runs = all.filter((run) => sizeOf(run.invalid));
    const [[last], [run]] = [all, runs];
    return Fragment(
      last?.state === "failed" && Notice({ tone: "bad" }, p(runLink(last, "The last run"), " failed.")),
      run
        ? Fragment(
            p(
              { className: "muted" },
              "From ",
              runLink(run, `the run ${shortId(run.id)}`),
              ", ",
              When({ at: run.createdAt }),
              run.commit === project.commit
                ? "."
                : ". The recipe has changed since; run it to see the effect.",
            ),
            show(run, runs),
          )
        : NoRun(
            { title: "No run of this branch has checked rows yet" },
            "After one, this page shows which rows the rules rejected, and why.",
          ),
    );
  });
});

export function useRejections(run, source) {
  const { root } = useProject();
  return useLoad(
    () => get(root + path`/runs/${run.id}/rejections`, { source, limit: 1000 }),
    [run.id, source],
  );
}

const Rejections = component(function Rejections({ run, source }) {
  const project = useProject();
  const table = ({ rejections }) => {
    const total = rejections.reduce((sum, { rows }) => sum + rows, 0);
    const columns = [
      {
        title: "Element",
        cell: ({ element }) =>
          element ? Link({ to: project.page(path`elements?open=${element}`) }, element) : "The whole row",
      },
      { title: "Rule", cell: ({ rule }) => rule },
      { title: "Reason", cell: ({ reason }) => Text(reason) },
      { title: "Rows", number: true, cell: ({ rows }) => count(rows) },
      { title: "Share", hideTitle: true, cell: ({ rows }) => Bar(rows / total, "bad") },
      {
        title: "Actions",
        hideTitle: true,
        number: true,
        cell: ({ element, rule }) =>
          Link({ to: project.page(withQuery("review", { source, element, rule })) }, "See the rows"),
      },
    ];
    const empty = Notice({ tone: "good" }, "No row that you may see was rejected.");
    return Table({ label: `Rejections in ${source}`, columns, rows: rejections, empty, pageSize: 10 });
  };
  return Card(
    { title: `Why rows of ${source} were rejected` },
    Loaded({ from: useRejections(run, source) }, table),
  );
});

const TREND_COLUMNS = [
  { title: "Run", cell: (row) => When({ at: row.at }) },
  { title: "Rows read", number: true, cell: (row) => count(row.read) },
  { title: "Rejected", number: true, cell: (row) => count(row.rejected) },
  { title: "Passed", number: true, cell: passRate },
  { title: "Share", hideTitle: true, cell: (row) => Bar(1 - row.rejected / (row.read || 1), "good") },
];

const Results = (run, runs) => {
  const trend = runs
    .filter((each) => sizeOf(each.counts))
    .map((each) => ({ at: each.createdAt, ...totalsOf(each) }));
  return Fragment(
    RunFigures({ run }),
    Object.keys(run.invalid).map((source) => Rejections({ key: source, run, source })),
    trend.length > 1 &&
      Card({ title: "Recent runs" }, Table({ label: "Recent runs", columns: TREND_COLUMNS, rows: trend })),
  );
};

const Dictionary = component(function Dictionary() {
  const project = useProject();
  const rows = elementRows(project);
  const gaps = Object.entries(ELEMENT_FILTERS).map(([key, [title, lacks]]) => {
    const size = count(rows.filter(lacks).length);
    return [
      title,
      Link({ to: project.page(`elements?show=${key}`), "aria-label": `${title}: ${size}` }, size),
    ];
  });
  return (
    rows.length > 0 &&
    Card(
      { title: "The dictionary" },
      Figures({ figures: { Elements: count(rows.length), ...Object.fromEntries(gaps) } }),
    )
  );
});

export const Quality = component(() =>
  Section(
    { title: "Quality", about: "A rejected row counts once, for the first rule that it breaks." },
    CheckedRun(Results),
    Dictionary(),
  ),
);
