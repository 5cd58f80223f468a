// Reference lists: the values that an element may have.
import { get } from "../kit/api.js";
import { CheckField, TextField } from "../kit/controls.js";
import { LoadedDialog } from "../kit/dialogs.js";
import { count } from "../kit/format.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Empty } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, tags, useState } from "../kit/react.js";
import { linesOf } from "../kit/typed_lists.js";
import { rowsOf, sizeOf, useProject } from "./context.js";
import { EditButton, EntryDialog, Names, Section, Text, useOpenEntry } from "./entries.js";
import { Picker } from "./fields.js";
import { filled } from "./patches.js";

const { div } = tags;
const ARROW = "=>";

function aliasOf(line) {
  const parts = line.split(ARROW).map((part) => part.trim());
  if (parts.length !== 2)
    throw new Error(
      `Write “${line}” as another spelling, ${ARROW} and its value, such as Germany ${ARROW} DE.`,
    );
  return parts;
}

const usersOf = (entries, list) => Object.keys(entries).filter((name) => entries[name].list === list);

const ListDialog = component(function ListDialog({ name, list = {}, onClose }) {
  const project = useProject();
  const [first] = useState(() => ({
    ...list,
    values: list.values?.join("\n"),
    aliases: Object.entries(list.aliases ?? {})
      .map((pair) => pair.join(` ${ARROW} `))
      .join("\n"),
    elements: name ? usersOf(project.elements, name) : [],
  }));
  const [fields, bind] = useFields(first);
  // Text that was not touched is not read back, as a value may itself hold a line break or the arrow.
  const read = (key, parse) => (fields[key] === first[key] ? list[key] : parse(linesOf(fields[key])));
  const edited = () =>
    filled({
      description: fields.description,
      ignoreCase: fields.ignoreCase,
      values: read("values", (lines) => [...new Set(lines)]),
      aliases: read("aliases", (lines) => Object.fromEntries(lines.map(aliasOf))),
    });
  const moved = (key, to = fields.elements) => {
    const touched = [...new Set(first.elements).symmetricDifference(new Set(to))];
    return {
      elements: Object.fromEntries(
        touched.map((element) => [element, { list: to.includes(element) ? key : null }]),
      ),
    };
  };
  const free = Object.keys(project.elements).filter((element) => !project.elements[element].list);
  return EntryDialog(
    {
      section: "lists",
      noun: "list",
      name,
      entry: list,
      wide: true,
      edited,
      also: moved,
      removing: moved(name, []),
      consequence: "Its elements then take any value.",
      onClose,
    },
    TextField({ label: "Description", ...bind("description") }),
    div(
      { className: "columns" },
      TextField({
        label: "Allowed values",
        hint: "One on each line. You can paste a spreadsheet's column.",
        required: true,
        rows: 8,
        ...bind("values"),
      }),
      TextField({
        label: "Other spellings",
        hint: "One on each line. Each becomes its value.",
        placeholder: `Germany ${ARROW} DE`,
        rows: 8,
        ...bind("aliases"),
      }),
    ),
    CheckField({ label: "Accept any letter case", ...bind("ignoreCase") }),
    sizeOf(project.elements) > 0 &&
      Picker({ title: "Elements that must be in it", options: free, ...bind("elements") }),
  );
});

const StoredList = component(function StoredList({ name, onClose }) {
  const { api } = useProject();
  const found = useLoad(() => get(`${api}/lists`, { search: name, limit: 1000 }), [name]);
  return LoadedDialog({ from: found, title: `The list ${name}`, onClose }, ({ entries }) =>
    ListDialog({ name, list: entries[name], onClose }),
  );
});

export const Lists = component(function Lists() {
  const project = useProject();
  const [open, nameColumn, onClose] = useOpenEntry(project.lists);
  const size = (row) => project.listSizes[row.name];
  const columns = [
    nameColumn,
    { title: "Description", cell: (row) => Text(row.description) },
    { title: "First values", cell: (row) => Text(size(row).first.join(", ")) },
    {
      title: "Values",
      number: true,
      sort: (row) => size(row).values,
      cell: (row) => count(size(row).values),
    },
    { title: "Other spellings", number: true, cell: (row) => count(size(row).aliases) },
    {
      title: "Used by",
      cell: (row) => Names([...usersOf(project.elements, row.name), ...usersOf(project.rules, row.name)]),
    },
  ];
  const empty = Empty(
    { title: "No reference lists yet" },
    "Create one for a field with few right values, such as countries. Rows with any other are rejected.",
  );
  return Section(
    {
      title: "Reference lists",
      about: "The values that an element may have, and other spellings of them.",
      actions: EditButton({ kind: "primary", dialog: (close) => ListDialog({ onClose: close }) }, "New list"),
    },
    open && StoredList({ key: open, name: open, onClose }),
    Listing({ label: "Lists", rows: rowsOf(project.lists), columns, empty }),
  );
});
