// What a run's tasks did. Each card shows only if it has something to say.
import { Dialog, DialogButton } from "../kit/dialogs.js";
import { bytes, count, duration, plural } from "../kit/format.js";
import { Card } from "../kit/layout.js";
import { component, Fragment, tags } from "../kit/react.js";
import { DataTable, Table } from "../kit/tables.js";
import { RunState } from "./states.js";
import { TableLink } from "./table_link.js";

const { div, p, progress, span } = tags;
const PAGE_SIZE = 15;
const URGENCY = ["failed", "running", "warning"];

const byUrgency = (rows) => [
  ...URGENCY.flatMap((state) => rows.filter((row) => row.state === state)),
  ...rows.filter((row) => !URGENCY.includes(row.state)),
];
const gathered = (tasks, rowsOf) =>
  tasks.flatMap((task) => rowsOf(task).map((row) => ({ ...row, task: task.taskId })));
const number = (title, key, format = count) => ({
  title,
  number: true,
  sort: (row) => row[key],
  cell: (row) => format(row[key]),
});
const taskColumn = (tasks) => tasks.length > 1 && { title: "Task", cell: (row) => row.task };
const STATE_COLUMN = {
  title: "State",
  sort: (row) => row.state,
  cell: (row) => RunState({ state: row.state }),
};

function named(name, error, notes = []) {
  return div(
    { className: "named" },
    name,
    error && p({ className: "wrong written" }, error),
    notes.map((note) => p({ key: note, className: "hint" }, note)),
  );
}

/** A load's tables come from its progress, which is there before its result. */
function tablesOf({ load, result }) {
  const ended = (result?.tables ?? []).map((table) => ({
    ...table,
    state: table.error ? "failed" : table.isUnchanged ? "unchanged" : "completed",
  }));
  if (!load?.tables.length) return ended;
  const bySource = new Map(ended.map((table) => [table.source, table]));
  return load.tables.map(({ name, status, ...now }) => {
    const table = bySource.get(name);
    return {
      table: name,
      ...table,
      ...now,
      state: status === "completed" ? (table?.state ?? status) : status,
    };
  });
}

const hasLanded = (row) => row.state === "completed" || row.state === "unchanged";

export const Tables = component(function Tables({ tasks, actions }) {
  const rows = byUrgency(gathered(tasks, tablesOf));
  if (!rows.length && !actions.length) return null;
  const landed = rows.filter(hasLanded);
  const total = landed.reduce((sum, row) => sum + Number(row.rows), 0);
  const columns = [
    {
      title: "Table",
      sort: (row) => row.table,
      cell: (row) => named(hasLanded(row) ? TableLink({ name: row.table }) : row.table, row.error, row.notes),
    },
    taskColumn(tasks),
    STATE_COLUMN,
    number("Rows", "rows"),
    number("Size", "bytes", (size) => bytes(size || null)),
    number("Took", "seconds", (seconds) => duration(seconds ? seconds * 1000 : null)),
  ];
  const summary = Fragment(
    landed.length < rows.length &&
      progress({ max: rows.length, value: landed.length, "aria-label": "Tables done" }),
    span(
      { className: "muted" },
      `${count(landed.length)} of ${plural(rows.length, "table")} done, ${plural(total, "row")}`,
    ),
  );
  const empty = p({ className: "muted" }, "The load is finding its tables.");
  return Card(
    { title: "Tables", actions: Fragment(rows.length > 0 && summary, actions) },
    Table({ label: "Tables", columns, rows, empty, pageSize: PAGE_SIZE }),
  );
});

function checkState({ error, failingRows, severity }) {
  if (error) return "failed";
  return failingRows ? { error: "failed", warn: "warning" }[severity] : "passed";
}

function sampleButton({ name, columns, sample, failingRows }) {
  const dialog = (onClose) =>
    Dialog(
      { title: name, wide: true, onClose },
      p({ className: "muted" }, `${count(sample.length)} of ${plural(failingRows, "failing row")}`),
      DataTable({ label: "Failing rows", columns, rows: sample }),
    );
  return sample.length > 0 && DialogButton({ kind: "small", dialog }, "Show failing rows");
}

export const Checks = component(function Checks({ tasks }) {
  const checks = gathered(tasks, (task) => task.result?.checks ?? []);
  const rows = byUrgency(checks.map((check) => ({ ...check, state: checkState(check) })));
  const columns = [
    { title: "Check", cell: (row) => named(row.name, row.error) },
    taskColumn(tasks),
    STATE_COLUMN,
    number("Failing rows", "failingRows"),
    { title: "Sample", hideTitle: true, number: true, cell: sampleButton },
  ];
  const passed = `${count(rows.filter((row) => row.state === "passed").length)} of ${count(rows.length)} passed`;
  return card("Checks", columns, rows, span({ className: "muted" }, passed));
});

export const RecipeCounts = component(function RecipeCounts({ tasks }) {
  const targets = (task) =>
    Object.entries(task.result?.recipe?.targets ?? {}).map(([name, counts]) => ({ name, ...counts }));
  const columns = [
    { title: "Target", cell: (row) => row.name },
    number("Read", "read"),
    number("Written", "written"),
    number("Rejected", "rejected"),
    number("Deduplicated", "deduplicated"),
  ];
  return card("Rows through the recipe", columns, gathered(tasks, targets));
});

export const Upkeep = component(function Upkeep({ tasks }) {
  const columns = [
    { title: "Table", cell: (row) => named(row.table, row.error) },
    number("Files compacted", "filesCompacted"),
    number("Files written", "filesWritten"),
    number("Snapshots expired", "snapshotsExpired"),
    number("Files removed", "filesRemoved"),
  ];
  return card(
    "Upkeep",
    columns,
    gathered(tasks, (task) => task.result?.upkeep ?? []),
  );
});

const card = (title, columns, rows, actions) =>
  rows.length > 0 && Card({ title, actions }, Table({ label: title, columns, rows, pageSize: PAGE_SIZE }));
