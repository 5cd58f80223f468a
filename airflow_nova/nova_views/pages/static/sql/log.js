// The statements that were sent to the server.
import { get, path } from "../kit/api.js";
import { Button, SearchField, SelectField } from "../kit/controls.js";
import { CursorPages } from "../kit/cursor_pages.js";
import { Dialog, DialogButton } from "../kit/dialogs.js";
import { bytes, count, duration, moment, When } from "../kit/format.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Code, Empty, Facts, Loaded, Problem, State } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Table, Value } from "../kit/tables.js";
import { inEditor, OpenEditor } from "./saved.js";

const { code, div } = tags;
const STATES = [
  ["QUEUED", "Not ended"],
  ["FINISHED", "Finished"],
  ["FAILED", "Failed"],
  ["CANCELED", "Cancelled"],
];
const SCOPES = [
  ["mine", "My queries"],
  ["all", "Everyone's"],
];

export const QueryLog = component(function QueryLog() {
  const me = useMe();
  const [filters, bind] = useFields({ scope: "mine" });
  const details = ({ id }) =>
    DialogButton({ kind: "small", dialog: (onClose) => Details({ id, onClose }) }, "Details");
  const columns = [
    { title: "State", cell: ({ state }) => State({ state }) },
    { title: "Statement", cell: ({ sql }) => code(Value(sql)) },
    filters.scope === "all" && { title: "User", cell: (item) => item.userName ?? item.user },
    { title: "Started", cell: (item) => When({ at: item.createdAt }) },
    { title: "Took", number: true, cell: (item) => duration(item.wallMs) },
    { title: "Rows", number: true, cell: (item) => count(item.outputRows) },
    { title: "Warehouse", cell: (item) => item.warehouse },
    { title: "Actions", hideTitle: true, number: true, cell: details },
  ];
  const empty = Empty(
    { title: "No query is found", action: OpenEditor() },
    "Statements stay here for 30 days. Run one, or widen the filters.",
  );
  return Fragment(
    div(
      { className: "row" },
      SearchField({ label: "Search statements", maxLength: 200, ...bind("q") }),
      SelectField({ label: "State", hideLabel: true, blank: "Any state", options: STATES, ...bind("state") }),
      me.is_admin && SelectField({ label: "Whose", hideLabel: true, options: SCOPES, ...bind("scope") }),
    ),
    CursorPages({ address: "/query-log", filters }, ({ items }) =>
      Table({ label: "Query log", columns, rows: items, keyOf: ({ id }) => id, empty }),
    ),
  );
});

const Details = component(function Details({ id, onClose }) {
  const query = useLoad(() => get(path`/query-log/${id}`), [id]);
  const facts = ({ timing, data, ...query }) => ({
    State: State(query),
    User: query.userName ?? query.user,
    Sent: moment(query.createdAt),
    Queued: duration(timing.queuedMs),
    Took: duration(timing.wallMs),
    "Rows returned": count(data.outputRows),
    "Rows written": data.writtenRows != null && count(data.writtenRows),
    "Bytes read": data.inputBytes != null && bytes(data.inputBytes),
    "Peak memory": data.peakMemoryBytes != null && bytes(data.peakMemoryBytes),
    Read: query.tablesRead.join(", "),
    Wrote: query.tablesWritten.join(", "),
  });
  return Dialog(
    { title: `Query ${id}`, wide: true, onClose },
    Loaded({ from: query }, (found) =>
      Fragment(
        Problem({ error: found.error && (found.error.message ?? found.error.code) }),
        Code({ label: "Statement" }, found.sql),
        Facts({ facts: facts(found) }),
        div({ className: "row end" }, Button({ to: inEditor(found.sql) }, "Open in the editor")),
      ),
    ),
  );
});
