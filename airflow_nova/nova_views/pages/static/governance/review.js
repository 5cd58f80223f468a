// The rows that a run rejected, as they came, and the facts that a model derived.
import { get, path, withQuery } from "../kit/api.js";
import { Button, SelectField } from "../kit/controls.js";
import { downloadCsv } from "../kit/downloads.js";
import { count } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Empty, Loaded, Switch } from "../kit/layout.js";
import { Pager } from "../kit/pager.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { useGo, useParameter } from "../kit/router.js";
import { sizeOf, useProject } from "./context.js";
import { Section } from "./entries.js";
import { FactReview } from "./facts.js";
import { tablePage } from "./links.js";
import { CheckedRun, useRejections } from "./quality.js";
import { WideTable } from "./wide_table.js";

const { div, p } = tags;
const PAGE_SIZE = 50;
const VERDICT = { _nova_row: "Row", _nova_element: "Element", _nova_rule: "Rule", _nova_reason: "Reason" };

/** The verdict first, under plain titles, and then the source's own columns. */
function arranged({ columns, rows }) {
  const names = columns.map(({ name }) => name);
  const own = [...names.keys()].filter((at) => !names[at].startsWith("_nova_"));
  const places = [...Object.keys(VERDICT).map((name) => names.indexOf(name)), ...own];
  return {
    columns: places.map((at) =>
      names[at].startsWith("_nova_") ? { ...columns[at], name: VERDICT[names[at]] } : columns[at],
    ),
    rows: rows.map((row) => places.map((at) => row[at])),
  };
}

const Rows = component(function Rows({ run, query }) {
  const { root } = useProject();
  const [offset, setOffset] = useState(0);
  const load = () => get(root + path`/runs/${run.id}/invalid-rows`, { ...query, offset, limit: PAGE_SIZE });
  return Loaded({ from: useLoad(load, [offset], { keep: true }) }, (page) => {
    const { columns, rows } = arranged(page);
    if (!rows.length) return Empty({ title: "No rejected rows here" }, "Every row that you may see passed.");
    return Fragment(
      WideTable({ label: "Rejected rows", columns, rows, fixed: sizeOf(VERDICT) }),
      Pager({ offset, size: PAGE_SIZE, shown: rows.length, hasMore: page.hasMore, onChange: setOffset }),
      div(
        { className: "row spread" },
        p(
          { className: "muted" },
          "Mend these in the source, or loosen the rule, and run again. Row 1 is the first below the headings.",
        ),
        Button(
          { onClick: () => downloadCsv(`${query.source}_rejected.csv`, columns, rows) },
          "Download this page",
        ),
      ),
    );
  });
});

const RejectedRows = component(function RejectedRows({ run }) {
  const project = useProject();
  const go = useGo();
  const [[wanted], [element], [rule]] = [
    useParameter("source"),
    useParameter("element"),
    useParameter("rule"),
  ];
  const sources = Object.keys(run.invalid);
  const source = sources.includes(wanted) ? wanted : sources[0];
  const causes = useRejections(run, source).data?.rejections ?? [];
  const show = (query) => go(project.page(withQuery("review", query)), { replace: true });
  const keyOf = (cause) => (cause.rule ? `${cause.element ?? ""}/${cause.rule}` : "");
  const filters = Fragment(
    SelectField({
      label: "Source",
      options: sources,
      value: source,
      onChange: (name) => show({ source: name }),
    }),
    SelectField({
      label: "Rejected for",
      blank: "Any reason",
      options: causes
        .filter(keyOf)
        .map((cause) => [
          keyOf(cause),
          `${cause.element ?? "The whole row"}, by the rule ${cause.rule} (${count(cause.rows)})`,
        ]),
      value: keyOf({ element, rule }),
      onChange: (key) => show({ source, element: key.split("/")[0], rule: key.split("/")[1] }),
    }),
  );
  const query = { source, element, rule };
  const whole = div(
    { className: "row end rest" },
    Button({ to: tablePage(run.invalid[source]) }, "Open in the catalog"),
  );
  return Fragment(
    div({ className: "row inline" }, filters, whole),
    Rows({ key: JSON.stringify([run.id, query]), run, query }),
  );
});

export const Review = component(function Review() {
  const { sources } = useProject();
  const [view, setView] = useParameter("view", "rows");
  const enriched = Object.keys(sources).filter((name) => sources[name].enrichment);
  return Section(
    {
      title: "Data review",
      about: "The rows that the rules set aside, as they came, and any facts that a model derived.",
    },
    enriched.length > 0 &&
      Switch({
        label: "View",
        options: { rows: "Rejected rows", facts: "Derived facts" },
        value: view,
        onChange: setView,
      }),
    view === "facts" && enriched.length > 0
      ? FactReview({ sources: enriched })
      : CheckedRun((run) => RejectedRows({ run })),
  );
});
