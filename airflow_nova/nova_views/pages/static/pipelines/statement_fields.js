// A pipeline's one statement: its text, what the engine says to it, and where its rows go.
import { post } from "../kit/api.js";
import { Button, SelectField, TextField } from "../kit/controls.js";
import { useLoad } from "../kit/hooks.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { PairFields } from "./fields.js";

const { div, p } = tags;
const WRITES = { replace: "Replace its rows", append: "Add to its rows" };

/** Whether it looks like a query. This only decides which fields show; the server judges the statement. */
const isQuery = (sql) =>
  /^(select|with|values|table)\b/i.test(sql.replace(/--.*|\/\*[^]*?\*\/|\(/g, "").trim());

export const StatementFields = component(function StatementFields({ values, bind }) {
  const writes = { [values.write]: values.write, ...WRITES };
  return Fragment(
    TextField({
      label: "Statement",
      hint: "One statement in Trino's SQL. Each run fills in ${run.date} and ${params.name}.",
      rows: 6,
      code: true,
      required: true,
      ...bind("sql"),
    }),
    StatementCheck({
      statement: { sql: values.sql, params: Object.fromEntries(values.params.filter(([name]) => name)) },
    }),
    (values.table || isQuery(values.sql)) &&
      div(
        { className: "columns" },
        TextField({
          label: "Save the rows in",
          hint: "A table, made if it is missing. Without one the query's rows are not kept.",
          placeholder: "warehouse.gold.revenue",
          code: true,
          ...bind("table"),
        }),
        values.table &&
          SelectField({ label: "On each run", options: Object.entries(writes), ...bind("write") }),
      ),
    PairFields({ label: "Parameters", noun: "parameter", ...bind("params") }),
  );
});

// Each check is a query in the log, so it runs when the dialog opens and when asked, and not on each key.
const StatementCheck = component(function StatementCheck({ statement }) {
  const [checked, setChecked] = useState(statement);
  const check = useLoad(
    (signal) => (checked.sql ? post("/pipelines/check", checked, { signal }) : null),
    [checked],
  );
  const isCurrent = JSON.stringify(checked) === JSON.stringify(statement);
  const again = () => (isCurrent ? check.reload() : setChecked(statement));
  return div(
    { className: "statement-check" },
    Button({ kind: "small", onClick: again, disabled: !statement.sql.trim() }, "Check the statement"),
    div({ "aria-live": "polite" }, isCurrent && checked.sql && verdict(check)),
  );
});

function verdict({ loading, error, data }) {
  if (loading) return p({ className: "muted" }, "Checking…");
  if (error || data.ok === false) return p({ className: "wrong sentence" }, (error ?? data).message);
  if (data.checked) return p({ className: "accepted" }, "The engine accepts it. Nothing was run.");
  return p({ className: "muted" }, "A statement of this kind can be checked only by running it.");
}
