// A table's snapshots, and going back to one.
import { get, post, withQuery } from "../kit/api.js";
import { Button } from "../kit/controls.js";
import { ConfirmButton } from "../kit/dialogs.js";
import { count, moment } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Empty, Loaded } from "../kit/layout.js";
import { component, tags } from "../kit/react.js";
import { Table } from "../kit/tables.js";
import { inSql, tableApi } from "./names.js";

const { code, div } = tags;

export const History = component(function History({ name }) {
  const query = { catalog: name.catalog };
  const table = useLoad(() => get(tableApi(name), query), [name]);
  const rollBack = (snapshot) =>
    ConfirmButton(
      {
        kind: "small",
        question: `Roll ${name.table} back?`,
        consequence:
          `The table will hold its rows of ${moment(snapshot.at)} again. No snapshot is deleted. ` +
          "A CDC load or stream into it stops until it is reloaded.",
        act: () =>
          post(tableApi(name, "/rollback"), { snapshot_id: snapshot.id }, { query }).then(table.reload),
        done: `${name.table} is rolled back.`,
      },
      "Roll back",
    );
  const asOf = (snapshot) =>
    withQuery("sql", { text: `SELECT * FROM ${inSql(name)} FOR VERSION AS OF ${snapshot.id} LIMIT 100` });
  const actions = (snapshot) =>
    div(
      { className: "row end" },
      snapshot.isCurrent ? Badge({ tone: "good" }, "current") : rollBack(snapshot),
      Button({ kind: "small", to: asOf(snapshot) }, "View rows"),
    );
  const rows = (title, key) => ({ title, number: true, cell: ({ summary }) => count(summary[key]) });
  const columns = [
    { title: "Committed", cell: (snapshot) => moment(snapshot.at) },
    { title: "Operation", cell: ({ summary }) => summary.operation },
    rows("Rows added", "added-records"),
    rows("Rows removed", "deleted-records"),
    rows("Rows in all", "total-records"),
    { title: "Snapshot", cell: (snapshot) => code(snapshot.id) },
    { title: "Actions", hideTitle: true, cell: actions },
  ];
  const empty = Empty({ title: "Nothing has been written to this table" }, "Each write will be listed here.");
  return Loaded({ from: table }, ({ metadata }) =>
    Table({
      label: "History",
      columns,
      rows: snapshotsOf(metadata),
      keyOf: (snapshot) => snapshot.id,
      empty,
    }),
  );
});

const snapshotsOf = (metadata) =>
  metadata.snapshots
    .map((snapshot) => ({
      id: String(snapshot["snapshot-id"]),
      at: snapshot["timestamp-ms"],
      summary: snapshot.summary ?? {},
      isCurrent: snapshot["snapshot-id"] === metadata["current-snapshot-id"],
    }))
    .reverse()
    .sort((one, other) => other.at - one.at);
