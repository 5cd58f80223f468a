// One table: its documentation and columns, and a sample of its rows.
import { get, path, post, put, withQuery } from "../kit/api.js";
import { Button, SearchField, TextField } from "../kit/controls.js";
import { DialogButton, FormDialog } from "../kit/dialogs.js";
import { bytes, count, matches, When } from "../kit/format.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Badge, Card, Empty, Facts, Loaded, Page, Tabs } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Routes, useParams } from "../kit/router.js";
import { DataTable, Table, Value } from "../kit/tables.js";
import { wordsOf } from "../kit/typed_lists.js";
import { trailTo } from "./contents.js";
import { History } from "./history.js";
import { Lineage } from "./lineage.js";
import { documentationOf, sampleOf, tableApi, tablePage } from "./names.js";

const { code, div, p, span } = tags;

export const TablePage = component(function TablePage() {
  const { catalog, schema, table } = useParams();
  const name = { catalog, schema, table };
  const here = tablePage(name);
  const tabs = [
    ["Columns", here],
    ["Sample", `${here}/sample`],
    ["History", `${here}/history`],
    ["Lineage", `${here}/lineage`],
  ];
  return Page(
    {
      title: table,
      trail: trailTo(catalog, schema),
      actions: Button({ kind: "primary", to: withQuery("sql", { text: sampleOf(name) }) }, "Query"),
    },
    Tabs({ label: "Table", tabs }),
    Routes({
      key: here,
      routes: {
        "": About({ name }),
        sample: Sample({ name }),
        history: History({ name }),
        lineage: Lineage({ name }),
      },
    }),
  );
});

const About = component(function About({ name }) {
  const documentation = useLoad(() => documentationOf(name), [name]);
  const onSaved = documentation.reload;
  return Loaded({ from: documentation }, (about) => {
    const edit = (onClose) => Documentation({ name, about, onClose, onSaved });
    return Fragment(
      Card(
        { title: "About", actions: about.canEdit && DialogButton({ kind: "small", dialog: edit }, "Edit") },
        about.description
          ? p({ className: "written" }, about.description)
          : p(
              { className: "muted" },
              about.canEdit ? "No description yet. Press Edit to say what a row is." : "No description yet.",
            ),
        TableFacts({ name, about }),
        !about.canEdit && p({ className: "hint" }, `You cannot edit this: ${about.editRule}`),
      ),
      Columns({ name, about, onSaved }),
    );
  });
});

const TableFacts = component(function TableFacts({ name, about }) {
  const metadata = useLoad(() => get(tableApi(name), { catalog: name.catalog }), [name]).data?.metadata;
  const snapshot = metadata?.snapshots.find(
    (each) => each["snapshot-id"] === metadata["current-snapshot-id"],
  );
  const totals = snapshot?.summary ?? {};
  const partitioning = metadata?.["partition-specs"].find(
    (each) => each["spec-id"] === metadata["default-spec-id"],
  );
  return Facts({
    facts: {
      Owner: about.owner,
      Domain: about.domain,
      Tags:
        about.tags.length > 0 &&
        div(
          { className: "row" },
          about.tags.map((tag) => Badge({ key: tag }, tag)),
        ),
      "Rows in its files": totals["total-records"] && count(totals["total-records"]),
      Size: totals["total-files-size"] && bytes(totals["total-files-size"]),
      "Partitioned by": partitioning?.fields.map((field) => field.name).join(", "),
      "Last written": snapshot && When({ at: snapshot["timestamp-ms"] }),
    },
  });
});

const Documentation = component(function Documentation({ name, about, onClose, onSaved }) {
  const [ownGroup] = useMe().groups;
  const [values, bind] = useFields({ ...about, owner: about.owner ?? ownGroup, tags: about.tags.join(", ") });
  const onSubmit = async () => {
    const changes = {
      description: values.description,
      owner: values.owner || null,
      domain: values.domain || null,
      tags: wordsOf(values.tags),
    };
    await put(tableApi(name, "/documentation"), changes, { query: { catalog: name.catalog } });
    onSaved();
  };
  return FormDialog(
    { title: `Document ${name.table}`, onClose, onSubmit },
    TextField({ label: "Description", rows: 5, ...bind("description") }),
    TextField({ label: "Tags", hint: "In lower case, separated by commas.", ...bind("tags") }),
    div(
      { className: "columns" },
      TextField({ label: "Owner group", ...bind("owner") }),
      TextField({ label: "Domain", ...bind("domain") }),
    ),
  );
});

const Columns = component(function Columns({ name, about, onSaved }) {
  const [search, setSearch] = useState("");
  const describe = (column) =>
    DialogButton(
      {
        kind: "small quiet",
        "aria-label": `Describe ${column.name}`,
        dialog: (onClose) => ColumnDescription({ name, column, onClose, onSaved }),
      },
      "Describe",
    );
  const columns = [
    { title: "Name", cell: (column) => code(column.name), sort: (column) => column.name },
    { title: "Type", cell: (column) => span({ className: "muted mono" }, Value(column.type)) },
    { title: "Description", cell: (column) => span({ className: "written" }, column.description) },
    about.canEdit && { title: "Actions", hideTitle: true, number: true, cell: describe },
  ];
  const rows = about.columns.filter((column) =>
    matches(`${column.name} ${column.description ?? ""}`, search),
  );
  return Card(
    {
      title: "Columns",
      actions: SearchField({ label: "Filter columns", value: search, onChange: setSearch }),
    },
    Table({ label: "Columns", columns, rows, keyOf: (column) => column.name }),
  );
});

const ColumnDescription = component(function ColumnDescription({ name, column, onClose, onSaved }) {
  const [description, setDescription] = useState(column.description);
  const address = tableApi(name, path`/columns/${column.name}/description`);
  const onSubmit = () => put(address, { description }, { query: { catalog: name.catalog } }).then(onSaved);
  return FormDialog(
    { title: `Describe ${column.name}`, onClose, onSubmit },
    TextField({ label: "Description", rows: 3, value: description, onChange: setDescription }),
  );
});

const Sample = component(function Sample({ name }) {
  const sample = useLoad((signal) => post("/query", { sql: sampleOf(name) }, { signal }), [name]);
  const empty = Empty(
    { title: "There are no rows to show" },
    "Run the pipeline that writes this table, or see its history.",
  );
  return Loaded({ from: sample }, ({ columns, rows }) =>
    DataTable({ label: "Sample", columns, rows, empty }),
  );
});
