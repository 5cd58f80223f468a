// Who did what.
import { SelectField, TextField } from "../kit/controls.js";
import { CursorPages } from "../kit/cursor_pages.js";
import { moment } from "../kit/format.js";
import { useFields } from "../kit/hooks.js";
import { Badge, Empty } from "../kit/layout.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Table, Value } from "../kit/tables.js";

const { code, div, time } = tags;
const COLUMNS = [
  { title: "When", cell: ({ at }) => time(moment(at)) },
  { title: "Who", cell: ({ actor }) => actor },
  { title: "Action", cell: ({ action }) => code(action) },
  { title: "Subject", cell: ({ subject }) => Value(subject) },
  {
    title: "Outcome",
    cell: ({ outcome }) => Badge({ tone: outcome.startsWith("refused") ? "bad" : "good" }, outcome),
  },
  { title: "Detail", cell: ({ detail }) => Object.keys(detail).length > 0 && code(Value(detail)) },
];

export const AuditLog = component(function AuditLog() {
  const [{ day, ...filters }, bind] = useFields({});
  const until = day && new Date(`${day}T24:00`).toJSON();
  const empty = [day, ...Object.values(filters)].some(Boolean)
    ? Empty(
        { title: "Nothing is recorded for these filters" },
        "Names must match whole; clear a filter to see more.",
      )
    : Empty({ title: "Nothing is recorded yet" }, "Changes and refusals will be listed here.");
  return Fragment(
    div(
      { className: "row" },
      TextField({ label: "Who", ...bind("actor") }),
      TextField({ label: "Action", placeholder: "run or run.start", ...bind("action") }),
      TextField({ label: "Subject", ...bind("subject") }),
      SelectField({ label: "Outcome", blank: "Any", options: ["ok", "refused"], ...bind("outcome") }),
      TextField({ label: "Up to the day", type: "date", ...bind("day") }),
    ),
    CursorPages(
      { address: "/audit", filters: { ...filters, until: until >= "1971" ? until : null } },
      ({ events }) => Table({ label: "Audit log", columns: COLUMNS, rows: events, empty }),
    ),
  );
});
