// A connection as keys and values: of any type, and also personal or managed.
import { SchemaForm } from "../forms/schema_form.js";
import { post } from "../kit/api.js";
import { Button, SelectField, TextField } from "../kit/controls.js";
import { FormDialog } from "../kit/dialogs.js";
import { useFields } from "../kit/hooks.js";
import { useMe } from "../kit/me.js";
import { component, tags } from "../kit/react.js";
import { wordsOf } from "../kit/typed_lists.js";

const { div } = tags;
const texts = (description, more) => ({
  type: "object",
  description,
  additionalProperties: { type: "string", ...more },
});
const SCHEMA = {
  type: "object",
  properties: {
    config: texts("Shown in lists."),
    secret: texts("Encrypted, and not shown again.", { writeOnly: true }),
  },
};
const blanks = (keys) => Object.fromEntries(keys.map((key) => [key, ""]));
const filled = (values = {}) => Object.fromEntries(Object.entries(values).filter(([, value]) => value));

export const PlainForm = component(function PlainForm({ types, type: first, onSaved, onBack, onClose }) {
  const { groups, is_admin: isAdmin } = useMe();
  const usualFields = (type) => ({ config: blanks(types[type].config), secret: blanks(types[type].secret) });
  const [values, bind, change] = useFields({
    type: first,
    scope: groups.length ? "group" : "personal",
    ownerGroup: groups[0],
    usableBy: "",
    fields: usualFields(first),
  });
  const { name, type, scope, fields } = values;
  const save = async () => {
    const owners = {
      group: { ownerGroup: values.ownerGroup },
      managed: { usableBy: wordsOf(values.usableBy) },
    };
    await post("/connections", {
      name,
      type,
      scope,
      ...owners[scope],
      config: filled(fields.config),
      secret: filled(fields.secret),
    });
    onSaved({});
  };
  const scopes = [
    groups.length > 0 && ["group", "A group's pipelines"],
    ["personal", "Only me"],
    isAdmin && ["managed", "Several groups (managed)"],
  ];
  return FormDialog(
    {
      title: "New connection",
      wide: true,
      onSubmit: save,
      done: "The connection is saved.",
      onClose,
      actions: Button({ kind: "quiet", onClick: onBack }, "Back"),
    },
    div(
      { className: "fields" },
      TextField({
        label: "Name",
        required: true,
        hint: "Lower-case letters, digits and dashes.",
        ...bind("name"),
      }),
      SelectField({
        label: "Type",
        value: type,
        options: Object.keys(types),
        onChange: (chosen) => change({ type: chosen, fields: usualFields(chosen) }),
      }),
      SelectField({ label: "Used by", options: scopes.filter(Boolean), ...bind("scope") }),
      scope === "group" && SelectField({ label: "Owner group", options: groups, ...bind("ownerGroup") }),
      scope === "managed" &&
        TextField({ label: "Groups", required: true, hint: "With commas between.", ...bind("usableBy") }),
    ),
    SchemaForm({ schema: SCHEMA, ...bind("fields") }),
  );
});
