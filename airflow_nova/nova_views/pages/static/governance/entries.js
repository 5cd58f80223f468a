// What the pages of a recipe's collections share: a heading, a list that can be searched, and a dialog.
import { Button } from "../kit/controls.js";
import { ConfirmButton, Dialog, DialogButton, FormDialog } from "../kit/dialogs.js";
import { count } from "../kit/format.js";
import { Badge, Empty } from "../kit/layout.js";
import { component, tags, useState } from "../kit/react.js";
import { useParameter } from "../kit/router.js";
import { MAIN, projectPage, useProject } from "./context.js";
import { NameField } from "./fields.js";
import { mergePatch } from "./patches.js";

const { button, div, fieldset, h2, p, span } = tags;
const NAMES_SHOWN = 4;

export const Section = component(({ title, badges, about, actions, children }) =>
  div(
    { className: "stack" },
    div(
      { className: "heading" },
      div(div({ className: "row" }, h2(title), badges), about && p({ className: "muted written" }, about)),
      div({ className: "row" }, actions),
    ),
    children,
  ),
);

/** Its children show only to those who may change the project. */
export const ForEditors = component(({ children }) => useProject().canEdit && children);
export const EditButton = component((props) => ForEditors(DialogButton(props)));

/** The entry whose dialog is open is in the address. Returns its name, the column that opens it, and `close`. */
export function useOpenEntry(entries) {
  const [name, open] = useParameter("open");
  const column = {
    title: "Name",
    sort: (row) => row.name,
    cell: (row) =>
      button({ type: "button", className: "entry-name", onClick: () => open(row.name) }, row.name),
  };
  return [name in entries && name, column, () => open("")];
}

export const Text = (text) => span({ className: "clamped", title: text }, text);
export const Sql = (text) => text && span({ className: "clamped mono", title: text }, text);

export const Names = (names) =>
  div(
    { className: "row tight" },
    names.slice(0, NAMES_SHOWN).map((name, key) => Badge({ key }, name)),
    names.length > NAMES_SHOWN &&
      span({ className: "muted" }, `and ${count(names.length - NAMES_SHOWN)} more`),
  );

/**
 * Adds an entry or, with `name`, changes one. `edited(before)` gives the entry as the form has it, and
 * `also(name)` any changes in other sections. `removing` has those that must go with its deletion.
 */
export const EntryDialog = component(function EntryDialog(props) {
  const { section, noun, name, suggestedName, entry, edited, also, removing, consequence } = props;
  const { onSaved, onDeleted, onClose } = props;
  const project = useProject();
  const [before] = useState(entry ?? project[section][name] ?? {});
  const [newName, setNewName] = useState(suggestedName);
  const frame = { title: name ? `The ${noun} ${name}` : `New ${noun}`, wide: props.wide, onClose };
  if (!project.canEdit)
    return Dialog(frame, fieldset({ className: "stack", disabled: true }, props.children));

  const save = async () => {
    const key = name || newName;
    const changes = { ...also?.(key), [section]: { [key]: mergePatch(before, edited(before)) } };
    await project.save(changes, name ? {} : { [section]: [key] });
    await onSaved?.(key);
  };
  const remove = async () => {
    await project.save({ ...removing, [section]: { [name]: null } });
    (onDeleted ?? onClose)();
  };
  const deletion = ConfirmButton(
    {
      kind: "danger apart",
      question: `Delete the ${noun} ${name}?`,
      consequence: `${consequence ?? ""} The history under Branches can bring it back.`,
      act: remove,
      done: `Deleted ${name}.`,
    },
    "Delete",
  );
  return FormDialog(
    {
      ...frame,
      onSubmit: save,
      submit: name ? "Save" : "Create",
      done: `Saved ${name || newName}.`,
      actions: name && deletion,
    },
    !name && NameField({ value: newName, onChange: setNewName }),
    props.children,
  );
});

export const Missing = component(({ noun, name, list }) =>
  Empty(
    {
      title: `This branch has no ${noun} ${name}`,
      action: Button({ to: useProject().page(list) }, `See its ${noun}s`),
    },
    "It may have been deleted, or be on another branch.",
  ),
);

export const OnlyOnMain = component(function OnlyOnMain({ what, page, children }) {
  const { name, branch } = useProject();
  if (branch === MAIN) return children;
  const action = Button({ to: `${projectPage(name)}/${page}` }, "Go to main");
  return Empty(
    { title: `${what} on main`, action },
    "Merge this branch and run main for its changes to show there.",
  );
});
