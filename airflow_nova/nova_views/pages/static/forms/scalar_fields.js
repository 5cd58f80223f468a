// The fields that hold one value. An empty one is `undefined`, so the server's default applies.
import { CheckField, SelectField, TextField } from "../kit/controls.js";
import { component, Fragment, tags, useId, useState } from "../kit/react.js";
import { parsedLoosely, shownLoosely } from "./schema.js";

const { code, div, p } = tags;
// A password field would drop the line breaks of a pasted key.
const SEVERAL_LINES = /private_?key|account_?key|certificate$/i;
const LONGEST_CODE = 100_000;

/** A description, whose backticks mark code. */
export const hintOf = (text) =>
  text && Fragment(...text.split("`").map((part, index) => (index % 2 ? code(part) : part)));

const shared = ({ label, hideLabel, required, error, schema }) => ({
  label,
  hideLabel,
  required,
  error,
  hint: hintOf(schema.description),
  placeholder: schema.default == null ? undefined : String(schema.default),
});

function Text(field) {
  const { schema, value, onChange, path, form } = field;
  const isStored = form.stored?.includes(path.join("."));
  const typed = {
    ...shared(field),
    ...(isStored && { required: false, placeholder: "Stored. Type to replace it" }),
    value,
    onChange: (text) => onChange(text || undefined),
  };
  if (schema.writeOnly || schema.format === "password") return Secret(typed, path);
  const isCode = schema.maxLength === LONGEST_CODE;
  return TextField({
    ...typed,
    code: isCode,
    rows: isCode || path.at(-1) === "description" || /\n/.test(value ?? "") ? 2 : undefined,
    suggestions: isCode ? [] : form.suggest?.(path),
  });
}

function Secret(typed, path) {
  return TextField({
    ...typed,
    ...(SEVERAL_LINES.test(path.at(-1))
      ? { rows: 3, code: true, className: "mono masked" }
      : { type: "password", autoComplete: "new-password" }),
  });
}

/** Keeps text as it was typed, for as long as it stands for the value. */
function useTyped({ value, onChange }, parse, show) {
  const [text, setText] = useState("");
  const read = (typed) => (typed === "" ? undefined : parse(typed));
  const type = (typed) => {
    setText(typed);
    onChange(read(typed));
  };
  return { value: JSON.stringify(read(text)) === JSON.stringify(value) ? text : show(value), onChange: type };
}

function Numeric(field) {
  const { minimum: min, maximum: max, type } = field.schema;
  const typed = useTyped(field, Number, (value) => value ?? "");
  return TextField({
    ...shared(field),
    ...typed,
    type: "number",
    min,
    max,
    step: type === "integer" ? 1 : "any",
  });
}

function Loose(field) {
  return TextField({ ...shared(field), ...useTyped(field, parsedLoosely, shownLoosely), code: true });
}

function Choice(field) {
  const { schema, value, onChange } = field;
  const values = schema.enum ?? [schema.const];
  return SelectField({
    ...shared(field),
    placeholder: undefined,
    value: String(value ?? schema.default ?? ""),
    options: values.map(String),
    blank: schema.default == null ? (field.required ? "Choose…" : "Not set") : undefined,
    onChange: (text) => onChange(values.find((each) => String(each) === text)),
  });
}

function Flag({ label, hideLabel, schema, value, onChange, error }) {
  const id = useId();
  const note = error ?? hintOf(schema.description);
  return div(
    { className: "field" },
    CheckField({
      label,
      hideLabel,
      value: value ?? schema.default,
      onChange,
      "aria-describedby": note && id,
    }),
    note && p({ id, className: error ? "hint wrong" : "hint" }, note),
  );
}

export const SCALAR_FIELDS = {
  text: component(Text),
  number: component(Numeric),
  choice: component(Choice),
  flag: component(Flag),
  scalar: component(Loose),
  any: component(Loose),
};
