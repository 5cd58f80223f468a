// What policies know of a member: attributes that are set here, and those that a service gives.
import { get, path, put, remove } from "../kit/api.js";
import { Button, SelectField, TextField } from "../kit/controls.js";
import { ConfirmButton, DialogButton, FormDialog, LoadedDialog } from "../kit/dialogs.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Card, Facts, Loaded } from "../kit/layout.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { linesOf } from "../kit/typed_lists.js";

const { code, div, p } = tags;
const KINDS = [
  ["text", "Text"],
  ["texts", "List of texts, one a line"],
  ["json", "Number, true, false or JSON list"],
];

function toRow([name, value]) {
  if (typeof value === "string") return { name, kind: "text", text: value };
  const isLines =
    Array.isArray(value) && value.every((each) => typeof each === "string" && /^[^\r\n]+$/.test(each));
  return isLines
    ? { name, kind: "texts", text: value.join("\n") }
    : { name, kind: "json", text: JSON.stringify(value) };
}

function fromRow({ name, kind, text }) {
  if (kind === "text") return [name, text];
  if (kind === "texts") return [name, text.split("\n").filter(Boolean)];
  try {
    return [name, JSON.parse(text)];
  } catch {
    throw new Error(`${name}: found ${text}; give a number, true, false or a list such as [1, 2]`);
  }
}

export const MemberAttributes = component(function MemberAttributes({ group, user, onClose }) {
  const address = path`/governance/groups/${group}/members/${user}/attributes`;
  const stored = useLoad(() => get(address), [address]);
  const title = `Attributes of ${user} in ${group}`;
  return LoadedDialog({ from: stored, title, onClose }, ({ attributes }) =>
    AttributeForm({ title, address, attributes, onClose }),
  );
});

const AttributeForm = component(function AttributeForm({ title, address, attributes, onClose }) {
  const [rows, setRows] = useState(Object.entries(attributes).map(toRow));
  const line = (row, key) => {
    const bind = (name) => ({
      value: row[name],
      onChange: (value) => setRows(rows.with(key, { ...row, [name]: value })),
    });
    return div(
      { key, className: "row bottom" },
      TextField({ label: "Name", required: true, ...bind("name") }),
      SelectField({ label: "Kind", options: KINDS, ...bind("kind") }),
      TextField({ label: "Value", rows: row.kind === "texts" ? 3 : undefined, ...bind("text") }),
      Button({ kind: "quiet", onClick: () => setRows(rows.toSpliced(key, 1)) }, "Remove"),
    );
  };
  const onSubmit = () => {
    const twice = rows.find((row, index) => rows.findIndex(({ name }) => name === row.name) < index);
    if (twice) throw new Error(`${twice.name} is given twice; keep one, as a list if it has several values`);
    return put(address, { attributes: Object.fromEntries(rows.map(fromRow)) });
  };
  return FormDialog(
    { title, wide: true, onClose, onSubmit, done: "The attributes are saved." },
    p({ className: "muted" }, "A policy reads an attribute named region as ", code("${caller.region}"), "."),
    rows.map(line),
    div(Button({ onClick: () => setRows([...rows, { name: "", kind: "text", text: "" }]) }, "Add attribute")),
  );
});

export const AttributeProvider = component(function AttributeProvider({ group }) {
  const address = path`/governance/groups/${group}/attribute-provider`;
  const all = useLoad(() => get("/governance/attribute-providers"), []);
  const provider = all.data?.providers.find((each) => each.group === group);
  const edit = (onClose) => ProviderForm({ address, provider, onClose, onSaved: all.reload });
  const actions = Fragment(
    all.data && DialogButton({ dialog: edit }, provider ? "Edit provider" : "Set a provider"),
    provider &&
      ConfirmButton(
        {
          question: "Remove the attribute provider?",
          consequence: "Its attributes are gone at once, and policies that need them show no rows.",
          act: () => remove(address).then(all.reload),
        },
        "Remove provider",
      ),
  );
  const facts = () => ({
    Address: provider.url,
    "Path in the answer": provider.path,
    "Kept for": `${provider.cacheSeconds} s`,
    Headers: provider.headerNames.join(", "),
  });
  return Card(
    { title: "Attribute provider", actions },
    Loaded({ from: all }, () =>
      provider
        ? Facts({ facts: facts() })
        : p({ className: "muted" }, "None. Set one to ask a service of yours for each member's attributes."),
    ),
  );
});

function headersOf(text) {
  const lines = linesOf(text);
  const wrong = lines.findIndex((line) => !line.includes(":"));
  if (wrong >= 0) throw new Error(`Header ${wrong + 1} has no colon; write Name: value`);
  return Object.fromEntries(lines.map((line) => line.split(/:(.*)/, 2).map((part) => part.trim())));
}

const ProviderForm = component(function ProviderForm({ address, provider, onClose, onSaved }) {
  const [values, bind] = useFields({ path: "", cacheSeconds: 300, headers: "", ...provider });
  const onSubmit = async () => {
    const headers = values.headers.trim() ? headersOf(values.headers) : null;
    await put(address, {
      url: values.url,
      path: values.path,
      cacheSeconds: Number(values.cacheSeconds),
      headers,
    });
    onSaved();
  };
  const kept = provider?.headerNames.length ? " Leave this empty to keep those that are stored." : "";
  return FormDialog(
    { title: "Attribute provider", onClose, onSubmit },
    TextField({
      label: "Address",
      hint: "It gets a GET, with the member's address in place of {email}.",
      required: true,
      ...bind("url"),
    }),
    TextField({
      label: "Headers",
      hint: `Name: value, one a line. They are secret.${kept}`,
      rows: 2,
      code: true,
      ...bind("headers"),
    }),
    TextField({
      label: "Path in the answer",
      hint: "Such as data.attributes; empty for the whole answer.",
      ...bind("path"),
    }),
    TextField({
      label: "Seconds to keep an answer",
      type: "number",
      min: 0,
      required: true,
      ...bind("cacheSeconds"),
    }),
  );
});
