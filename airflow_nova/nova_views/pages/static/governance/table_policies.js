// Every policy in force, wherever it is kept. Those of no project or bundle are edited here.
import { get, path, put, remove } from "../kit/api.js";
import { SelectField, TextField } from "../kit/controls.js";
import { ConfirmButton, DialogButton, FormDialog } from "../kit/dialogs.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Empty, Loaded } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { commaList } from "../kit/typed_lists.js";
import { projectPage } from "./context.js";
import { Text } from "./entries.js";
import { NameField } from "./fields.js";
import { filled } from "./patches.js";
import { POLICY_COLUMNS, usePolicyForm } from "./policy_form.js";
import { PolicyPreview } from "./policy_preview.js";

const { div } = tags;
const OWN_SCOPE = "api";
const addressOf = (name) => path`/governance/policies/${name}`;

const PolicyDialog = component(function PolicyDialog({ row, taken, onSaved, onClose }) {
  const { groups } = useMe();
  const [values, bind] = useFields({
    name: row?.name,
    ownerGroup: row ? "" : groups[0],
    tables: row?.tables.join(", "),
  });
  const [fields, edited] = usePolicyForm(row ?? { exempt: groups.slice(0, 1) });
  const save = async () => {
    const { name, ownerGroup, tables } = values;
    if (!row && taken.includes(name))
      throw new Error(`The policy ${name} exists already. Choose another name.`);
    await put(addressOf(name), { ...edited(), ...filled({ ownerGroup }), tables: commaList(tables) });
    onSaved();
  };
  return FormDialog(
    {
      title: row ? `The policy ${row.name}` : "New policy",
      wide: true,
      onSubmit: save,
      done: "Saved the policy.",
      onClose,
    },
    !row &&
      div(
        { className: "columns" },
        NameField(bind("name")),
        SelectField({ label: "Kept by the group", options: groups, ...bind("ownerGroup") }),
      ),
    TextField({
      label: "Tables",
      hint: "As catalog.schema.table or catalog.schema.*, with commas between.",
      required: true,
      ...bind("tables"),
    }),
    fields,
  );
});

function keeperOf({ scope, retired }) {
  const [kind, first, second] = scope.split("/");
  if (kind === "bundle") return `The bundle ${second}`;
  if (kind !== "project") return "This page";
  return retired
    ? `The deleted project ${first}`
    : Link({ to: `${projectPage(first)}/policies` }, `The project ${first}`);
}

export const TablePolicies = component(function TablePolicies() {
  const me = useMe();
  const loaded = useLoad(() => get("/governance/policies"), []);
  return Loaded({ from: loaded }, ({ policies }) => {
    const rows = policies.map(({ policy, ...stored }) => ({ ...policy, ...stored }));
    const taken = rows.filter((row) => row.scope === OWN_SCOPE).map((row) => row.name);
    const dialog = (row) => (onClose) => PolicyDialog({ row, taken, onSaved: loaded.reload, onClose });
    const actions = (row) => {
      const named = (verb) => ({ "aria-label": `${verb} ${row.name}` });
      const act = () => remove(addressOf(row.name), { scope: row.scope }).then(loaded.reload);
      const deletion = {
        question: `Delete the policy ${row.name}?`,
        consequence: "What it hides can be seen at once.",
        act,
      };
      return div(
        { className: "row end unbroken" },
        row.scope === OWN_SCOPE &&
          DialogButton({ kind: "small", ...named("Edit"), dialog: dialog(row) }, "Edit"),
        (row.scope === OWN_SCOPE || (row.retired && me.is_admin)) &&
          ConfirmButton({ kind: "small danger", ...named("Delete"), ...deletion }, "Delete"),
      );
    };
    const columns = [
      { title: "Name", sort: (row) => row.name, cell: (row) => row.name },
      { title: "Kept by", cell: keeperOf },
      { title: "Governs", cell: (row) => Text(row.tables.join(", ") || row.source || "The whole project") },
      ...POLICY_COLUMNS,
      { title: "Actions", hideTitle: true, cell: actions },
    ];
    const create = DialogButton({ kind: "primary", dialog: dialog() }, "New policy");
    return Fragment(
      Listing({
        label: "Policies",
        rows,
        columns,
        keyOf: (row) => `${row.scope}/${row.name}`,
        textOf: (row) => `${row.name} ${row.scope} ${row.tables}`,
        actions: create,
        empty: Empty(
          { title: "No policies yet", action: create },
          "A policy hides rows or columns of lake tables from some groups. Those of projects and bundles are listed here too.",
        ),
      }),
      PolicyPreview({ key: JSON.stringify(policies), tables: [] }),
    );
  });
});
