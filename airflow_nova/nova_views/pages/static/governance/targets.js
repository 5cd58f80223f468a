// Where the clean rows go.
import { get, path } from "../kit/api.js";
import { ActionButton, SelectField, TextField } from "../kit/controls.js";
import { useFields } from "../kit/hooks.js";
import { Empty } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, tags } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { commaList } from "../kit/typed_lists.js";
import { ConnectionField, useConnections } from "./connection_fields.js";
import { rowsOf, sizeOf, useProject } from "./context.js";
import { EditButton, EntryDialog, Section, Text, useOpenEntry } from "./entries.js";
import { NameField, nameFrom } from "./fields.js";
import { filled } from "./patches.js";

const { div } = tags;
const WRITES = {
  replace: "Replaces the table's rows",
  append: "Adds its rows",
  upsert: "Updates rows by key, and adds new ones",
};

export const TargetDialog = component(function TargetDialog({ name, onClose }) {
  const project = useProject();
  const connections = useConnections();
  const isFirst = !sizeOf(project.targets);
  const target = project.targets[name] ?? {
    to: { schema: "silver" },
    table: isFirst ? nameFrom(project.name) : "",
  };
  const [values, bind] = useFields({ ...target, ...target.to, key: target.key?.join(", ") });
  const { description, connection, catalog, schema, table, write } = values;
  const edited = (before) => {
    const chosen = connections.named(connection);
    return filled({
      description,
      table,
      write,
      to: filled({ ...before.to, connection, catalog: !connection && catalog, schema }),
      key: write === "upsert" && commaList(values.key),
      documents: chosen ? chosen.type === "mongodb" : connection && before.documents,
    });
  };
  const bound = Object.keys(project.elements).filter((element) =>
    Object.hasOwn(project.elements[element].bindings ?? {}, name),
  );
  const removing = {
    elements: Object.fromEntries(bound.map((element) => [element, { bindings: { [name]: null } }])),
  };
  return EntryDialog(
    {
      section: "targets",
      noun: "target",
      name,
      suggestedName: isFirst ? "clean" : "",
      edited,
      removing,
      consequence: "Its tables stay.",
      onClose,
    },
    ConnectionField({
      label: "Write to",
      blank: "The lake",
      connections,
      kind: "sink",
      fits: ({ type, connectors, isLake }) => (connectors.sink && !isLake) || type === "mongodb",
      ...bind("connection"),
    }),
    !connection && TextField({ label: "Catalog", placeholder: "warehouse", ...bind("catalog") }),
    div(
      { className: "columns" },
      TextField({ label: "Schema", required: true, ...bind("schema") }),
      NameField({
        label: "Table",
        required: !name,
        hint: "It is created if it is missing.",
        ...bind("table"),
      }),
    ),
    SelectField({ label: "Each run", options: Object.entries(WRITES), ...bind("write") }),
    write === "upsert" &&
      TextField({
        label: "Key",
        hint: "The columns that identify a row, with commas between.",
        required: true,
        ...bind("key"),
      }),
    TextField({ label: "Description", ...bind("description") }),
  );
});

const placeOf = ({ to, table = "(by element)" }) =>
  `${to.connection ? `${to.connection}: ` : `${to.catalog ?? "warehouse"}.`}${to.schema}.${table}`;

export const Targets = component(function Targets() {
  const project = useProject();
  const [open, nameColumn, onClose] = useOpenEntry(project.targets);
  const nodes = Object.values(project.nodes);
  const isLinked = ({ name }) => !nodes.length || nodes.some((node) => node.params?.target === name);
  const test = ({ name }) =>
    ActionButton(
      {
        kind: "small",
        "aria-label": `Test ${name}`,
        act: () => get(project.api + path`/targets/${name}/check`),
        done: `${name} can be reached.`,
      },
      "Test",
    );
  const columns = [
    nameColumn,
    { title: "Table", cell: (row) => Text(placeOf(row)) },
    {
      title: "Each run",
      cell: (row) =>
        isLinked(row)
          ? WRITES[row.write ?? "replace"]
          : Link({ to: project.page("graph") }, "Writes nothing until it is linked"),
    },
    { title: "Description", cell: (row) => Text(row.description) },
    { title: "Actions", hideTitle: true, number: true, cell: test },
  ];
  const empty = Empty(
    { title: "No targets yet" },
    "Add one to say which table gets the clean rows, in the lake or in a database.",
  );
  return Section(
    {
      title: "Targets",
      about: "Where the rows that pass the rules go.",
      actions: EditButton(
        { kind: "primary", dialog: (close) => TargetDialog({ onClose: close }) },
        "New target",
      ),
    },
    Listing({ label: "Targets", rows: rowsOf(project.targets), columns, empty }),
    open && TargetDialog({ key: open, name: open, onClose }),
  );
});
