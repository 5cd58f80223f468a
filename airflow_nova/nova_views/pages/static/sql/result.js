// What the editor's statement came to.
import { ActionButton } from "../kit/controls.js";
import { downloadCsv } from "../kit/downloads.js";
import { count, duration, plural } from "../kit/format.js";
import { Empty, Notice, Problem, Switch } from "../kit/layout.js";
import { component, Fragment, tags, useEffect, useState } from "../kit/react.js";
import { DataTable } from "../kit/tables.js";
import { Chart } from "./chart.js";
import { allRows, isRunning } from "./statement.js";

const { div, span } = tags;

export const Result = component(function Result({ statement }) {
  if (!statement)
    return Empty(
      { title: "Results appear here" },
      "Write a statement in Trino's SQL, or choose a table on the left, and press Run.",
    );
  if (isRunning(statement)) return Running({ statement });
  if (statement.state === "CANCELED")
    return Notice(
      { tone: "warn" },
      "The statement was cancelled. If it writes, see the table's history for whether it had committed.",
    );
  if (statement.state === "FAILED") return Problem({ title: "The statement failed", error: statement.error });
  if (!statement.columns.length) return Notice({ tone: "good" }, `Done in ${duration(statement.wallMs)}.`);
  return Rows({ statement });
});

const Running = component(function Running({ statement }) {
  const [now, setNow] = useState(statement.startedAt);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 200);
    return () => clearInterval(timer);
  }, []);
  return Notice(span({ "aria-busy": true }, `Running for ${duration(now - statement.startedAt)}…`));
});

const Rows = component(function Rows({ statement }) {
  const { columns, rows, rowCount, truncated, wallMs } = statement;
  const [view, setView] = useState("table");
  const save = async () => downloadCsv("result.csv", columns, await allRows(statement));
  const shown = rowCount > rows.length ? `; the first ${count(rows.length)} are shown` : "";
  return Fragment(
    div(
      { className: "row spread" },
      Switch({ label: "View", options: { table: "Table", chart: "Chart" }, value: view, onChange: setView }),
      div(
        { className: "row" },
        span(
          { className: "muted", role: "status" },
          `${plural(rowCount, "row")} in ${duration(wallMs)}${shown}`,
        ),
        ActionButton({ kind: "small", act: save }, "Download CSV"),
      ),
    ),
    truncated &&
      Notice(
        { tone: "warn" },
        `The answer was cut at ${plural(rowCount, "row")}, in the download too. Narrow the query.`,
      ),
    view === "chart" ? Chart({ columns, rows }) : DataTable({ label: "Result", columns, rows }),
  );
});
