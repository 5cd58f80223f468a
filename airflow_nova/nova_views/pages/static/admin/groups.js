// The owner groups.
import { get, path, post } from "../kit/api.js";
import { TextField } from "../kit/controls.js";
import { DialogButton, FormDialog } from "../kit/dialogs.js";
import { count } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Empty, Loaded, State } from "../kit/layout.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Link, useGo } from "../kit/router.js";
import { Table, Value } from "../kit/tables.js";

const { div, p } = tags;
export const groupPage = (name) => path`admin/groups/${name}`;

/** Each group, with its `principal` if it has one. */
export async function loadGroups() {
  const [{ groups }, { principals }] = await Promise.all([get("/groups"), get("/service-principals")]);
  return groups.map((group) => ({
    ...group,
    principal: principals.find((each) => each.ownerGroup === group.name),
  }));
}

export const PrincipalState = component(({ principal }) =>
  State({ state: principal ? (principal.ready ? "ready" : "suspended") : "none" }),
);

export const Groups = component(function Groups() {
  const groups = useLoad(loadGroups, []);
  const columns = [
    { title: "Group", cell: ({ name }) => Link({ to: groupPage(name) }, name), sort: ({ name }) => name },
    {
      title: "Members",
      number: true,
      cell: ({ members }) => count(members.length),
      sort: ({ members }) => members.length,
    },
    { title: "Who", cell: ({ members }) => Value(members.join(", ")) },
    { title: "Principal", cell: ({ principal }) => PrincipalState({ principal }) },
  ];
  const empty = Empty(
    { title: "There is no group" },
    "Press New group; every pipeline needs one as its owner.",
  );
  return Fragment(
    div(
      { className: "row spread" },
      p(
        { className: "muted" },
        "A group owns pipelines, connections and catalogs. Its tasks run as its principal.",
      ),
      DialogButton({ kind: "primary", dialog: (onClose) => NewGroup({ onClose }) }, "New group"),
    ),
    Loaded({ from: groups }, (rows) => Table({ label: "Groups", columns, rows, empty })),
  );
});

const NewGroup = component(function NewGroup({ onClose }) {
  const [name, setName] = useState("");
  const go = useGo();
  return FormDialog(
    {
      title: "New group",
      submit: "Create",
      onClose,
      onSubmit: () => post("/groups", { name }).then(() => go(groupPage(name))),
    },
    TextField({
      label: "Name",
      hint: "Lower-case letters, digits and hyphens.",
      required: true,
      value: name,
      onChange: setName,
    }),
  );
});
