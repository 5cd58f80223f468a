// One source: its first rows, its columns, and what to do if it cannot be read.
import { get, path } from "../kit/api.js";
import { ActionButton, Button, Form, SelectField } from "../kit/controls.js";
import { DialogButton } from "../kit/dialogs.js";
import { count } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Card, Empty, Facts, Loaded, Notice, Switch } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { useParameter, useParams } from "../kit/router.js";
import { Analysed, ColumnType } from "./analysed.js";
import { sizeOf, useProject } from "./context.js";
import { ElementsFromColumns } from "./elements_from_columns.js";
import { EditButton, ForEditors, Missing, Section, Text } from "./entries.js";
import { analyse, SourceSettings, tablesToChoose, UploadDialog } from "./source_dialogs.js";
import { placeOf, rowCount, SourceBadges } from "./sources.js";
import { WideTable } from "./wide_table.js";

const { div, p } = tags;

const TableChooser = component(function TableChooser({ name, tables }) {
  const project = useProject();
  const [chosen, setChosen] = useState("");
  const { digest, from } = project.sources[name];
  const noun = digest ? "sheet" : "table";
  // A sheet's table is named after the file too. Its own name still holds when the file is replaced.
  const titleOf = (table) => (digest ? table.slice(from.files.lastIndexOf(".") + 1) : table);
  const choose = async () => {
    await project.save({ sources: { [name]: digest ? { from: { sheet: chosen } } : { table: chosen } } });
    await analyse(project, name);
  };
  return Card(
    { title: `Which ${noun} should it read?` },
    Form(
      { onSubmit: choose, submit: `Read this ${noun}` },
      SelectField({
        label: `The ${noun}`,
        required: true,
        blank: "Choose…",
        options: tables.map(titleOf),
        value: chosen,
        onChange: setChosen,
      }),
    ),
  );
});

const Sample = component(function Sample({ name }) {
  const project = useProject();
  const source = project.sources[name];
  const load = async () => {
    const choices =
      project.canEdit && !project.analyses[name] ? await tablesToChoose(project, name, source) : [];
    return choices.length ? { choices } : get(project.api + path`/sources/${name}/sample`);
  };
  const sample = useLoad(load, [name, source]);
  if (sample.data?.choices) return TableChooser({ name, tables: sample.data.choices });
  const empty = Empty(
    { title: "The source has no rows" },
    "Check the row of its headings, and any filter, under Settings.",
  );
  return Fragment(
    Loaded({ from: sample }, ({ columns, rows }) =>
      WideTable({ label: `First rows of ${name}`, columns, rows, empty }),
    ),
    sample.error && project.canEdit && p({ className: "muted" }, "Settings has the options for reading it."),
  );
});

const Columns = component(function Columns({ name, analysis }) {
  const mappings = useProject().mappingsOf(name);
  const columns = [
    { title: "Column", sort: (row) => row.name, cell: (row) => Text(row.name) },
    { title: "Type", sort: (row) => row.type, cell: ColumnType },
    { title: "Empty", number: true, sort: (row) => row.nulls, cell: (row) => count(row.nulls) },
    { title: "Distinct", number: true, sort: (row) => row.distinct, cell: (row) => count(row.distinct) },
    { title: "Feeds", cell: (row) => mappings[row.name] && Badge(mappings[row.name].element) },
  ];
  return Listing({ label: "Columns", rows: analysis.columns, columns });
});

const NextStep = component(function NextStep({ name }) {
  const project = useProject();
  const source = project.sources[name];
  if (source.knowledge || source.extraction || !project.analyses[name] || project.mappings[name]) return null;
  const action = sizeOf(project.elements)
    ? Button({ kind: "primary", to: project.page(path`mappings?source=${name}`) }, "Map the columns")
    : EditButton(
        { kind: "primary", dialog: (onClose) => ElementsFromColumns({ source: name, onClose }) },
        "Create elements from its columns",
      );
  return ForEditors(
    Notice(div({ className: "row spread" }, "Next, say which clean fields these columns feed.", action)),
  );
});

export const SourcePage = component(function SourcePage() {
  const project = useProject();
  const { name } = useParams();
  const [view, setView] = useParameter("view", "rows");
  const source = project.sources[name];
  if (!source) return Missing({ noun: "source", name, list: "sources" });
  const size = project.analyses[name];
  const actions = Fragment(
    source.knowledge && Button({ to: project.page(path`knowledge?source=${name}`) }, "Explore"),
    ForEditors(
      source.from?.connection &&
        ActionButton(
          { act: () => get(project.api + path`/sources/${name}/check`), done: `${name} can be read.` },
          "Test",
        ),
      size && ActionButton({ act: () => analyse(project, name), done: `Analysed ${name}.` }, "Analyse again"),
    ),
    source.digest && EditButton({ dialog: (onClose) => UploadDialog({ name, onClose }) }, "Replace the file"),
    DialogButton({ dialog: (onClose) => SourceSettings({ name, onClose }) }, "Settings"),
  );
  const facts = {
    Reads: placeOf(source),
    Rows: size && rowCount(size),
    Columns: size && count(size.columns),
    Brief: source.brief,
  };
  return Section(
    { title: `Source ${name}`, badges: SourceBadges(source), about: source.description, actions },
    Facts({ facts }),
    NextStep({ name }),
    Switch({
      label: "View",
      options: { rows: "First rows", columns: "Columns" },
      value: view,
      onChange: setView,
    }),
    view === "rows" ? Sample({ name }) : Analysed({ name }, (analysis) => Columns({ name, analysis })),
  );
});
