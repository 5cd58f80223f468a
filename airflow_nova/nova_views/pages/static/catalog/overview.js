// Every catalog with its size, by layer, and the search through all of them.
import { get, post } from "../kit/api.js";
import { ActionButton, Button, SearchField, SelectField, TextField } from "../kit/controls.js";
import { DialogButton, FormDialog } from "../kit/dialogs.js";
import { bytes, count, plural, When } from "../kit/format.js";
import { useFields, useLoad, useSettled } from "../kit/hooks.js";
import { Badge, Empty, Figures, Loaded, Notice, Page } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Link, useTypedParameter } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { catalogNames, pageOf, schemaNames, searchTables, tablePage } from "./names.js";

const { div, h2, p, span } = tags;
export const LAYERS = ["bronze", "silver", "gold"];

export const NoTables = component(({ title }) =>
  Empty(
    { title, action: Button({ kind: "primary", to: "loads/new" }, "Build a load") },
    "Load data from a database or files, or write a table with CREATE TABLE in the SQL editor.",
  ),
);

export const Overview = component(function Overview() {
  const me = useMe();
  const [search, setSearch] = useTypedParameter("search");
  const text = useSettled(search.trim(), 150);
  const metrics = useLoad(async () => ((await catalogNames()).length ? get("/catalog/metrics") : null), [], {
    every: (report) => (report?.catalogs.some((each) => each.pending) ? 700 : 10_000),
  });
  const refresh = () => post("/catalog/metrics/refresh").then(metrics.reload);
  const actions = Fragment(
    SearchField({ label: "Search tables", value: search, onChange: setSearch }),
    me.is_admin && ActionButton({ act: refresh, done: "The numbers are being read again." }, "Recount"),
    me.is_admin &&
      DialogButton({ dialog: (onClose) => NewCatalog({ onClose, onSaved: metrics.reload }) }, "New catalog"),
  );
  return Page(
    { title: "Catalog", about: "The tables of the lake that you may see.", actions },
    text
      ? Matches({ text })
      : Loaded({ from: metrics }, (report) => (report ? Metrics({ report }) : NoGrant())),
  );
});

const NoGrant = () =>
  Empty(
    { title: "No catalog is open to you" },
    "Ask a catalog's owner or an administrator to grant your group access.",
  );

const Metrics = component(function Metrics({ report: { catalogs, totals } }) {
  // Rows and bytes are read from a catalog's first tables only.
  const least = (rows, text) => (rows.some((row) => row.truncated) ? `≥ ${text}` : text);
  const isCounting = catalogs.some((each) => each.pending);
  const total = (text) => (isCounting ? "…" : text);
  const figure = (title, key, format, isPartial) => ({
    title,
    number: true,
    cell: (row) => (row.pending ? "…" : least(isPartial ? [row] : [], format(row[key]))),
  });
  const columns = [
    {
      title: "Catalog",
      cell: ({ name, error }) =>
        div(Link({ to: pageOf(name) }, name), error && p({ className: "wrong" }, error)),
    },
    figure("Schemas", "schemas", count),
    figure("Tables", "tables", count),
    figure("Rows", "records", count, true),
    figure("Size", "sizeBytes", bytes, true),
    { title: "Last written", cell: (row) => When({ at: row.lastCommitMs }) },
    { title: "Counted", cell: (row) => When({ at: row.updatedAt }) },
  ];
  const layer = (name) => {
    const rows = catalogs.filter((each) => each.layer === name);
    if (!rows.length) return null;
    const sum = (key) => rows.reduce((total, row) => total + row[key], 0);
    const title = name ? `${name[0].toUpperCase()}${name.slice(1)} layer` : "Without a layer";
    return div(
      { key: title, className: "stack layer" },
      rows.length < catalogs.length || name
        ? div(
            { className: "row" },
            h2(title),
            Badge(plural(sum("tables"), "table")),
            Badge(least(rows, bytes(sum("sizeBytes")))),
          )
        : null,
      Table({ label: title, columns, rows }),
    );
  };
  return Fragment(
    Figures({
      figures: {
        Catalogs: count(catalogs.length),
        Schemas: total(count(totals.schemas)),
        Tables: total(count(totals.tables)),
        Rows: total(least(catalogs, count(totals.records))),
        Size: total(least(catalogs, bytes(totals.sizeBytes))),
      },
    }),
    [...LAYERS, undefined].map(layer),
    !totals.tables && !isCounting && NoneCounted({ catalogs }),
  );
});

// The first load is often newer than the count.
const NoneCounted = component(function NoneCounted({ catalogs }) {
  const names = catalogs.filter((each) => !each.error).map(({ name }) => name);
  const schemas = useLoad(() => Promise.all(names.map(schemaNames)), names);
  const isBehind = (found) => found.flat().length > catalogs.reduce((sum, each) => sum + each.schemas, 0);
  return Loaded({ from: schemas }, (found) =>
    isBehind(found)
      ? Notice(
          "These numbers are counted every few minutes, and lack the newest tables. Open a catalog to see them.",
        )
      : NoTables({ title: "There are no tables yet" }),
  );
});

const Matches = component(function Matches({ text }) {
  const found = useLoad((signal) => searchTables(text, signal), [text], { keep: true });
  const columns = [
    { title: "Table", cell: (name) => Link({ to: tablePage(name) }, name.table) },
    { title: "Schema", cell: (name) => span({ className: "muted" }, `${name.catalog}.${name.schema}`) },
  ];
  const empty = Empty({ title: "No table has these words in its name" }, "Try fewer or shorter words.");
  return Loaded({ from: found }, ({ tables, truncated }) =>
    Fragment(
      Table({ label: "Matching tables", columns, rows: tables, empty }),
      truncated && p({ className: "muted" }, "There may be more. Add a word to narrow the search."),
    ),
  );
});

const NewCatalog = component(function NewCatalog({ onClose, onSaved }) {
  const groups = useLoad(() => get("/groups"), []).data?.groups ?? [];
  const [values, bind] = useFields({ owner: useMe().groups[0] });
  const onSubmit = () => post("/catalog/catalogs", { ...values, layer: values.layer || null }).then(onSaved);
  return FormDialog(
    { title: "New catalog", submit: "Create", onClose, onSubmit },
    TextField({ label: "Name", hint: "Lower-case letters and digits.", required: true, ...bind("name") }),
    SelectField({
      label: "Owner group",
      required: true,
      blank: "",
      options: groups.map(({ name }) => name),
      ...bind("owner"),
    }),
    SelectField({ label: "Layer", blank: "None", options: LAYERS, ...bind("layer") }),
  );
});
