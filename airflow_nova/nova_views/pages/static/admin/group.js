// One group: its members, its principal and its attribute provider.
import { get, patch, path, post, put, remove } from "../kit/api.js";
import { ActionButton, SelectField } from "../kit/controls.js";
import { ConfirmButton, DialogButton, FormDialog } from "../kit/dialogs.js";
import { useLoad } from "../kit/hooks.js";
import { Card, Empty, Loaded, Page, Problem } from "../kit/layout.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { useGo, useParams } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { AttributeProvider, MemberAttributes } from "./attributes.js";
import { loadGroups, PrincipalState } from "./groups.js";

const { div, p } = tags;
const membership = (user, group) => path`/users/${user}/groups/${group}`;

export const GroupPage = component(function GroupPage() {
  const { group: name } = useParams();
  const groups = useLoad(loadGroups, []);
  const go = useGo();
  const discard = ConfirmButton(
    {
      kind: "danger",
      question: `Delete the group ${name}?`,
      consequence: "Its principal and grants go with it. It must own nothing.",
      act: () => remove(path`/groups/${name}`).then(() => go("admin")),
    },
    "Delete group",
  );
  return Page(
    {
      title: name,
      trail: [["Administration", "admin"]],
      actions: groups.data?.some((each) => each.name === name) && discard,
    },
    Loaded({ from: groups }, (all) => {
      const group = all.find((each) => each.name === name);
      if (!group) return Empty({ title: "There is no such group" }, "Choose one under Administration.");
      const shared = { group, onChanged: groups.reload };
      return Fragment(Members(shared), Principal(shared), AttributeProvider({ group: name }));
    }),
  );
});

const Members = component(function Members({ group, onChanged }) {
  const actions = (user) =>
    div(
      { className: "row end" },
      DialogButton(
        { kind: "small", dialog: (onClose) => MemberAttributes({ group: group.name, user, onClose }) },
        "Attributes",
      ),
      ConfirmButton(
        {
          kind: "small",
          question: `Take ${user} out of ${group.name}?`,
          consequence: "They lose access to what the group owns, at once.",
          act: () => remove(membership(user, group.name)).then(onChanged),
        },
        "Remove",
      ),
    );
  const columns = [
    { title: "User", cell: (user) => user },
    { title: "Actions", hideTitle: true, cell: actions },
  ];
  const empty = Empty({ title: "The group has no member" }, "Press Add member to let someone work in it.");
  return Card(
    {
      title: "Members",
      actions: DialogButton({ dialog: (onClose) => NewMember({ group, onClose, onChanged }) }, "Add member"),
    },
    Table({ label: "Members", columns, rows: group.members, keyOf: (user) => user, empty }),
  );
});

const NewMember = component(function NewMember({ group, onClose, onChanged }) {
  const users = useLoad(() => get("/users"), []);
  const [user, setUser] = useState("");
  const options =
    users.data?.users.map(({ name }) => name).filter((name) => !group.members.includes(name)) ?? [];
  return FormDialog(
    {
      title: `Add a member to ${group.name}`,
      submit: "Add",
      onClose,
      onSubmit: () => put(membership(user, group.name)).then(onChanged),
    },
    Problem({ error: users.error }),
    SelectField({
      label: "User",
      required: true,
      blank: "Choose a user",
      options,
      value: user,
      onChange: setUser,
    }),
  );
});

const Principal = component(function Principal({ group: { name, principal }, onChanged }) {
  const setReady = (ready) => patch(path`/service-principals/${principal.name}`, { ready }).then(onChanged);
  const create = () => post("/service-principals", { ownerGroup: name }).then(onChanged);
  const action = principal?.ready
    ? ConfirmButton(
        {
          question: `Suspend ${principal.name}?`,
          consequence: "The group's tasks fail until it is resumed.",
          act: () => setReady(false),
        },
        "Suspend",
      )
    : ActionButton(
        { act: () => (principal ? setReady(true) : create()) },
        principal ? "Resume" : "Create principal",
      );
  return Card(
    { title: "Principal", actions: !principal?.managedBy && action },
    div(
      { className: "row" },
      PrincipalState({ principal }),
      p(
        principal
          ? `The group's tasks run as ${principal.name}.`
          : "The group cannot schedule anything until it has one.",
      ),
    ),
  );
});
