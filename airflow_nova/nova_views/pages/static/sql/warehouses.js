// The classes of compute, which administrators define.
import { get, path, put, remove } from "../kit/api.js";
import { CheckField, SelectField, TextField } from "../kit/controls.js";
import { ConfirmButton, DialogButton, FormDialog, LoadedDialog } from "../kit/dialogs.js";
import { count } from "../kit/format.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Badge, Loaded } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Table } from "../kit/tables.js";
import { wordsOf } from "../kit/typed_lists.js";

const { div, p } = tags;
const NUMBERS = {
  running: "Statements at once",
  queued: "Statements waiting",
  timeLimitSeconds: "Time limit in seconds",
};
const addressOf = (name) => path`/warehouses/${name}`;

export const Warehouses = component(function Warehouses({ warehouses }) {
  const me = useMe();
  const onSaved = warehouses.reload;
  const actions = ({ name }) =>
    div(
      { className: "row end" },
      DialogButton({ kind: "small", dialog: (onClose) => Edit({ name, onClose, onSaved }) }, "Edit"),
      ConfirmButton(
        {
          kind: "small danger",
          question: `Delete the warehouse ${name}?`,
          consequence: "Its statements run on, and its groups move to the default warehouse.",
          act: () => remove(addressOf(name)).then(onSaved),
        },
        "Delete",
      ),
    );
  const named = (row) =>
    div(
      { className: "row" },
      row.displayName ?? row.name,
      row.yours && Badge({ tone: "info" }, "yours"),
      row.default && Badge("default"),
    );
  const columns = [
    { title: "Warehouse", cell: named },
    { title: "Size", cell: (row) => row.size ?? "–" },
    { title: NUMBERS.running, number: true, cell: (row) => count(row.running) },
    { title: NUMBERS.queued, number: true, cell: (row) => count(row.queued) },
    { title: "Share of memory", number: true, cell: (row) => row.memoryShare },
    // The administrators' own has no size, and cannot be changed.
    me.is_admin && {
      title: "Actions",
      hideTitle: true,
      cell: (row) => row.size && !row.managedBy && actions(row),
    },
  ];
  return Fragment(
    div(
      { className: "row spread" },
      p(
        { className: "muted" },
        "Your statements run in the largest warehouse of your groups, or else in the default one.",
      ),
      me.is_admin && DialogButton({ dialog: (onClose) => Definition({ onClose, onSaved }) }, "New warehouse"),
    ),
    Loaded({ from: warehouses }, (rows) =>
      Table({ label: "Warehouses", columns, rows, keyOf: ({ name }) => name }),
    ),
  );
});

const Edit = component(function Edit({ name, onClose, onSaved }) {
  const from = useLoad(() => get(addressOf(name)), [name]);
  return LoadedDialog({ from, title: name, onClose }, (stored) => Definition({ stored, onClose, onSaved }));
});

const Definition = component(function Definition({ stored, onClose, onSaved }) {
  const [values, bind] = useFields({
    size: "small",
    default: false,
    ...stored,
    groups: stored?.groups.join(", ") ?? "",
  });
  const onSubmit = async () => {
    const numbers = Object.keys(NUMBERS).map((key) => [
      key,
      `${values[key] ?? ""}` ? Number(values[key]) : null,
    ]);
    await put(addressOf(values.name), {
      ...Object.fromEntries(numbers),
      displayName: values.displayName || null,
      size: values.size,
      default: values.default,
      groups: wordsOf(values.groups),
      memoryShare: values.memoryShare || null,
    });
    onSaved();
  };
  return FormDialog(
    { title: stored ? `Edit ${stored.name}` : "New warehouse", onClose, onSubmit },
    div(
      { className: "columns" },
      TextField({ label: "Name", required: true, disabled: !!stored, ...bind("name") }),
      TextField({ label: "Title", ...bind("displayName") }),
      SelectField({
        label: "Size",
        hint: "It gives the numbers that you leave empty.",
        options: ["xs", "small", "medium", "large"],
        ...bind("size"),
      }),
      TextField({ label: "Groups", hint: "Separated by commas.", ...bind("groups") }),
      Object.entries(NUMBERS).map(([key, label]) =>
        TextField({ key, label, type: "number", min: 0, ...bind(key) }),
      ),
      TextField({ label: "Share of memory", placeholder: "20%", ...bind("memoryShare") }),
    ),
    CheckField({ label: "The default, for groups without a warehouse", ...bind("default") }),
  );
});
