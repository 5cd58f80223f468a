// The people who sign in with a password that Airflow keeps.
import { get, patch, path, post, put } from "../kit/api.js";
import { CheckField, TextField } from "../kit/controls.js";
import { DialogButton, FormDialog } from "../kit/dialogs.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Badge, Loaded } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, tags } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { wordsOf } from "../kit/typed_lists.js";
import { groupPage } from "./groups.js";

const { div } = tags;
const Password = component((props) =>
  TextField({ type: "password", autoComplete: "new-password", ...props }),
);

export const Users = component(function Users() {
  const users = useLoad(() => get("/users"), []);

  const onSaved = users.reload;
  const named = (user) =>
    div(
      { className: "row" },
      user.name,
      user.admin && Badge({ tone: "info" }, "administrator"),
      !user.active && Badge({ tone: "warn" }, "deactivated"),
    );
  const edit = (user) =>
    DialogButton({ kind: "small", dialog: (onClose) => EditUser({ user, onClose, onSaved }) }, "Edit");
  const columns = [
    { title: "User", cell: named, sort: (user) => user.name },
    { title: "Name", cell: (user) => user.displayName },
    { title: "Email", cell: (user) => user.email },
    {
      title: "Groups",
      cell: (user) =>
        div(
          { className: "row" },
          user.groups.map((key) => Link({ key, to: groupPage(key) }, key)),
        ),
    },
    { title: "Actions", hideTitle: true, number: true, cell: edit },
  ];
  const textOf = (user) => `${user.name} ${user.displayName} ${user.email}`;
  const actions = DialogButton(
    { kind: "primary", dialog: (onClose) => NewUser({ onClose, onSaved }) },
    "New user",
  );
  return Loaded({ from: users }, (answer) =>
    Listing({ label: "Users", columns, rows: answer.users, textOf, actions }),
  );
});

const NewUser = component(function NewUser({ onClose, onSaved }) {
  const [values, bind] = useFields({ groups: "" });
  const onSubmit = () => post("/users", { ...values, groups: wordsOf(values.groups) }).then(onSaved);
  return FormDialog(
    { title: "New user", submit: "Create", onClose, onSubmit },
    TextField({ label: "User name", required: true, ...bind("name") }),
    Password({ label: "Password", required: true, ...bind("password") }),
    TextField({ label: "Full name", ...bind("displayName") }),
    TextField({ label: "Email", type: "email", ...bind("email") }),
    TextField({ label: "Groups", hint: "Separated by commas.", ...bind("groups") }),
    CheckField({ label: "Administrator", ...bind("admin") }),
  );
});

const EditUser = component(function EditUser({ user, onClose, onSaved }) {
  const [{ active, admin, password }, bind] = useFields(user);
  const onSubmit = async () => {
    await patch(path`/users/${user.name}`, { active, admin });
    onSaved();
    if (password) await put(path`/users/${user.name}/password`, { password });
  };
  return FormDialog(
    { title: `Edit ${user.name}`, onClose, onSubmit },
    CheckField({ label: "May sign in", ...bind("active") }),
    CheckField({ label: "Administrator", ...bind("admin") }),
    Password({
      label: "New password",
      hint: "Setting one ends their sessions and tokens.",
      ...bind("password"),
    }),
  );
});
