// Reports: a query on the clean tables and a template, shown where no script runs.
import { apiUrl, path, post } from "../kit/api.js";
import { CheckField, Form, TextField } from "../kit/controls.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Empty, Loaded } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Link, useGo, useParams } from "../kit/router.js";
import { Sandboxed } from "../kit/sandboxed.js";
import { byName, rowsOf, useProject } from "./context.js";
import { EditButton, EntryDialog, Missing, Names, Section, Text } from "./entries.js";
import { NameField, Repeated, TypeField } from "./fields.js";
import { filled } from "./patches.js";

const { a, div } = tags;
const TEMPLATE = `<style>
  body { font-family: sans-serif; margin: 24px }
  table { border-collapse: collapse }
  th, td { padding: 6px 12px; border-bottom: 1px solid #ddd; text-align: left }
</style>
<h1>{{ title }}</h1>
<table>
  <tr>{% for column in columns %}<th>{{ column }}</th>{% endfor %}</tr>
  {% for row in rows %}
  <tr>{% for column in columns %}<td>{{ row[column] }}</td>{% endfor %}</tr>
  {% endfor %}
</table>
`;

const parameterFields = (field) =>
  Fragment(
    NameField({ hint: "", ...field("name") }),
    TypeField(field("type")),
    TextField({ label: "Default", ...field("default") }),
    CheckField({ label: "May be empty", ...field("optional") }),
  );

const ReportDialog = component(function ReportDialog({ name, onClose }) {
  const project = useProject();
  const go = useGo();
  const [table] = project.finalTables;
  const report = project.reports[name] ?? {
    sql: table && `SELECT * FROM ${table} LIMIT 100`,
    template: TEMPLATE,
  };
  const [values, bind] = useFields({ ...report, params: rowsOf(report.params ?? {}) });
  const parameter = ({ name: key, ...rest }) => [
    key,
    { ...filled(rest), ...(rest.default === false && { default: false }) },
  ];
  const edited = () => filled({ ...values, params: Object.fromEntries(values.params.map(parameter)) });
  return EntryDialog(
    {
      section: "reports",
      noun: "report",
      name,
      wide: true,
      edited,
      onSaved: (key) => go(project.page(path`reports/${key}`)),
      onDeleted: () => go(project.page("reports")),
      onClose,
    },
    div(
      { className: "columns" },
      TextField({ label: "Title", ...bind("title") }),
      TextField({ label: "Description", ...bind("description") }),
    ),
    TextField({
      label: "Query",
      hint: "One SELECT on the project's clean tables. :name stands for a parameter.",
      required: true,
      code: true,
      rows: 3,
      ...bind("sql"),
    }),
    TextField({
      label: "Template",
      hint: "HTML in Jinja, with rows, columns, params and title.",
      required: true,
      code: true,
      rows: 10,
      ...bind("template"),
    }),
    Repeated({ title: "Parameters", noun: "parameter", blank: {}, row: parameterFields, ...bind("params") }),
  );
});

const Rendered = component(function Rendered({ address, params, title }) {
  const rendered = useLoad(() => post(`${address}/render`, { params }), [params, useProject().commit]);
  return Loaded({ from: rendered }, ({ html }) =>
    Fragment(
      div(
        { className: "row end" },
        a(
          { href: apiUrl(`${address}/page`, params), target: "_blank", rel: "noreferrer" },
          "Open in a tab of its own, to print or save",
        ),
      ),
      Sandboxed({ title, html, height: 560 }),
    ),
  );
});

const Viewer = component(function Viewer({ name, report }) {
  const parameters = rowsOf(report.params ?? {});
  const isNeeded = (parameter) => parameter.default === undefined && !parameter.optional;
  const [typed, setTyped] = useState(byName());
  const [params, setParams] = useState(parameters.some(isNeeded) ? undefined : {});
  const field = (parameter) =>
    TextField({
      key: parameter.name,
      label: parameter.name,
      hint: parameter.description ?? parameter.type,
      type: parameter.type === "date" ? "date" : "text",
      placeholder: parameter.default?.toString(),
      required: isNeeded(parameter),
      value: typed[parameter.name],
      onChange: (text) => setTyped(byName({ ...typed, [parameter.name]: text })),
    });
  const address = useProject().api + path`/reports/${name}`;
  return Fragment(
    parameters.length > 0 &&
      Form(
        { submit: "Show", onSubmit: () => setParams(filled(typed)) },
        div({ className: "columns" }, parameters.map(field)),
      ),
    params
      ? Rendered({ address, params, title: report.title ?? name })
      : Empty({ title: "Fill in the parameters to see the report" }),
  );
});

export const ReportPage = component(function ReportPage() {
  const { name } = useParams();
  const report = useProject().reports[name];
  if (!report) return Missing({ noun: "report", name, list: "reports" });
  return Section(
    {
      title: report.title ?? name,
      about: report.description,
      actions: EditButton({ dialog: (onClose) => ReportDialog({ name, onClose }) }, "Edit"),
    },
    Viewer({ key: JSON.stringify([name, report.params]), name, report }),
  );
});

export const Reports = component(function Reports() {
  const project = useProject();
  const columns = [
    {
      title: "Name",
      sort: (row) => row.name,
      cell: (row) => Link({ to: project.page(path`reports/${row.name}`) }, row.name),
    },
    { title: "Title", cell: (row) => Text(row.title) },
    { title: "Description", cell: (row) => Text(row.description) },
    { title: "Parameters", cell: (row) => Names(Object.keys(row.params ?? {})) },
  ];
  const hasTables = project.finalTables.length > 0;
  const empty = Empty(
    { title: "No reports yet" },
    hasTables
      ? "A new report starts as a plain table of your clean rows, which you can then shape."
      : "A report reads the project's clean tables, so add a target in the lake first.",
  );
  return Section(
    {
      title: "Reports",
      about: "Documents from the clean tables. Each reader sees only the rows that policies allow them.",
      actions:
        hasTables &&
        EditButton({ kind: "primary", dialog: (onClose) => ReportDialog({ onClose }) }, "New report"),
    },
    Listing({ label: "Reports", rows: rowsOf(project.reports), columns, empty }),
  );
});
