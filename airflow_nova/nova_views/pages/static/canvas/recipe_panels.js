// The node library of a recipe, and the settings of one node.
import { Tiles } from "../connections/tiles.js";
import { only } from "../forms/schema.js";
import { Fold, SchemaForm } from "../forms/schema_form.js";
import { NameField } from "../governance/fields.js";
import { SearchField } from "../kit/controls.js";
import { Dialog, FormDialog } from "../kit/dialogs.js";
import { plural } from "../kit/format.js";
import { Facts } from "../kit/layout.js";
import { component, Fragment, tags, useState } from "../kit/react.js";

const { p } = tags;
const ROLES = { load: "Read", transform: "Transform", save: "Write" };
const NAMES_A_COLUMN = ["key", "orderBy", "features"];
const SOURCE_LABELS = {
  lake: "Table in the lake",
  from: "Or from a connection",
  table: "Table of the connection",
  where: "Row filter",
  exclude: "Columns to leave out",
};

export const NodeLibrary = component(function NodeLibrary({ kinds, onAdd, onClose }) {
  const [search, setSearch] = useState("");
  const onChoose = (name) => {
    onAdd(kinds.find((kind) => kind.name === name));
    onClose();
  };
  const tiles = (role) =>
    kinds
      .filter((kind) => kind.role === role)
      .map(({ name, title, description }) => ({ key: name, title, text: description }));
  return Dialog(
    { title: "Add a node", wide: true, onClose },
    SearchField({ label: "Search the library", value: search, onChange: setSearch }),
    Object.entries(ROLES).map(([role, title]) =>
      Tiles({ key: role, title, tiles: tiles(role), search, onChoose }),
    ),
  );
});

export const Renaming = component(function Renaming({ name: old, taken, onRename, onClose }) {
  const [name, setName] = useState(old);
  const onSubmit = () => {
    if (name !== old && taken.includes(name))
      throw new Error(`Another node is named ${name}; choose another name.`);
    onRename(name);
  };
  return FormDialog(
    { title: `Rename ${old}`, submit: "Rename", onSubmit, onClose },
    NameField({ value: name, onChange: setName }),
  );
});

function sourceSchema(whole, source) {
  if (source.digest || source.knowledge) return only(whole, ["description", "exclude"]);
  const origin = only(whole.$defs.SourceOptions, ["connection", "schema", "files"]);
  const keys = ["lake", "from", "table", "where", "description", "exclude"];
  return { ...only(whole, keys), $defs: { ...whole.$defs, SourceOptions: origin } };
}

function targetSchema(whole) {
  const place = only(whole.$defs.SinkOptions, ["schema", "catalog", "connection", "schemaChanges"]);
  const keys = ["table", "write", "to", "key", "description", "documents"];
  return { ...only(whole, keys), $defs: { ...whole.$defs, SinkOptions: place } };
}

/** `columns` is by data point, and `connections` lists the names that the project's group may use. */
export const NodePanel = component(function NodePanel({ graph, name, errors, columns, connections, onEdit }) {
  const { saved, sources, nodes, targets } = graph;
  const kind = graph.kind(name);
  const node = nodes[name];
  const target = graph.targetOf(name);
  const incoming = (node?.inputs ?? []).flatMap((input) => Object.keys(columns[input] ?? {}));
  const suggest = (path) => {
    const key = path.findLast((part) => typeof part === "string");
    if (NAMES_A_COLUMN.includes(key)) return incoming.length ? [...new Set(incoming)] : saved.elements;
    return { connection: connections, source: Object.keys(sources) }[key];
  };
  const form = (props) => SchemaForm({ errors: { ...errors, "": undefined }, suggest, ...props });

  const settings = () => {
    if (graph.isSource(name)) {
      return form({
        schema: sourceSchema(saved.sourceSchema, sources[name]),
        labels: SOURCE_LABELS,
        upFront: ["lake", "from", "table"],
        value: sources[name],
        onChange: (source) => onEdit({ sources: { ...sources, [name]: source } }),
      });
    }
    if (Object.hasOwn(targets, target)) {
      return form({
        schema: targetSchema(saved.targetSchema),
        labels: { to: "Place" },
        upFront: [
          "table",
          "write",
          ...(targets[target].write === "upsert" || targets[target].key ? ["key"] : []),
        ],
        value: targets[target],
        onChange: (changed) => onEdit(graph.withTarget(name, changed)),
      });
    }
    const { params, ...rest } = node;
    const withParams = (changed) => (Object.keys(changed).length ? { ...rest, params: changed } : rest);
    return form({
      schema: kind.params,
      value: params ?? {},
      onChange: (changed) => onEdit({ nodes: { ...nodes, [name]: withParams(changed) } }),
    });
  };

  const outputs = Object.entries(columns).filter(([point]) =>
    target ? point.startsWith(`${target}.`) : point === name,
  );
  const listed = ([point, types]) =>
    Fold({ key: point, title: `${plural(Object.keys(types).length, "column")} in ${point}` }, () =>
      Facts({ facts: types }),
    );
  if (!kind) return p(`The library has no kind ${node.kind}. Install its package, or remove this node.`);
  const about = graph.isSource(name)
    ? "Its columns are mapped under Mappings. Removing it removes its mappings too."
    : kind.description;
  return Fragment(
    p({ className: "muted" }, about, target && ` Its target is ${target}.`),
    settings(),
    outputs.map(listed),
  );
});
