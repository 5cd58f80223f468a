// What the policies in force come to for one person.
import { get } from "../kit/api.js";
import { Form, TextField } from "../kit/controls.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Card, Facts, Notice } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { sizeOf } from "./context.js";

const { code, div, h3, p } = tags;
const sql = (text) => code({ className: "written" }, text);
const masksOf = (masks) =>
  Object.entries(masks).map(([column, shown]) => div({ key: column }, sql(`${column} → ${shown}`)));
const filterOf = (text) =>
  text &&
  Fragment(
    sql(text),
    text === "false" && p({ className: "hint" }, "No rows: they lack an attribute that it names."),
  );

const COLUMNS = [
  { title: "Policy", cell: (row) => row.name },
  { title: "Sees rows where", cell: (row) => filterOf(row.rowFilter) },
  { title: "Masked columns", cell: (row) => masksOf(row.masks) },
];

function tableSight({ table, policies, rowFilters, masks, closedBecause }) {
  if (closedBecause.length)
    return Notice({ tone: "bad" }, `${table} is closed to them: ${closedBecause.join("; ")}.`);
  if (!policies.length) return Notice({ tone: "good" }, `No policy hides anything in ${table} from them.`);
  const facts = {
    Policies: policies.join(", "),
    "Sees rows where": rowFilters.length > 0 && sql(rowFilters.join("\nAND ")),
    "Masked columns": sizeOf(masks) > 0 && masksOf(masks),
  };
  return Fragment(h3(`In ${table}`), Facts({ facts }));
}

function result({ user, isAdmin, attributes, policies, table }) {
  if (isAdmin) return Notice(`${user} is an administrator, whom no policy binds.`);
  const facts = Object.fromEntries(
    Object.entries(attributes).map(([name, value]) => [name, [value].flat().join(", ")]),
  );
  return Fragment(
    h3(`Attributes of ${user}`),
    Facts({ facts }),
    Table({
      label: "Policies that bind them",
      columns: COLUMNS,
      rows: policies,
      empty: Notice({ tone: "good" }, `No policy binds ${user}.`),
    }),
    table && tableSight(table),
  );
}

const Preview = component(function Preview({ tables }) {
  const users = useLoad(() => get("/users"), []).data?.users ?? [];
  const [values, bind] = useFields({});
  const [answer, setAnswer] = useState();
  const preview = async () => {
    setAnswer();
    setAnswer(await get("/governance/policy-preview", values));
  };
  return Fragment(
    p(
      { className: "muted" },
      "See what the policies in force hide from one person. Their attributes are set under ",
      Link({ to: "admin" }, "Administration"),
      ".",
    ),
    Form(
      { onSubmit: preview, submit: "Preview", kind: "" },
      div(
        { className: "columns" },
        TextField({
          label: "User",
          required: true,
          suggestions: users.map(({ name }) => name),
          ...bind("user"),
        }),
        TextField({
          label: "On the table",
          hint: "Optional, as catalog.schema.table.",
          suggestions: tables,
          ...bind("table"),
        }),
      ),
    ),
    div({ className: "stack news", role: "status" }, answer && result(answer)),
  );
});

/** A new `key` clears the answer, for when the policies have changed. */
export const PolicyPreview = component(({ tables }) =>
  Card(
    { title: "Preview" },
    useMe().is_admin
      ? Preview({ tables })
      : p(
          { className: "muted" },
          "An administrator can preview here what the policies hide from any one person.",
        ),
  ),
);
