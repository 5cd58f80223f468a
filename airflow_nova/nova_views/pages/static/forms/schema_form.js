// The fields of a form, made from a JSON Schema.
import { Button, SelectField, TextField } from "../kit/controls.js";
import { classes, component, Fragment, tags, useState } from "../kit/react.js";
import { useRows } from "./rows.js";
import { hintOf, SCALAR_FIELDS } from "./scalar_fields.js";
import { applies, isScalar, kindOf, labelOf, optionOf, resolved, startOf, withKey } from "./schema.js";

const { details, div, fieldset, legend, p, summary } = tags;

/**
 * Goes inside a `Form`. `value` is an object with only the keys that are set.
 * `errors` and `labels` are by dotted path, and `stored` lists the paths of secrets that the server keeps.
 * `suggest(path)` may list values for a text. With `upFront`, all other optional keys fold away.
 */
export const SchemaForm = component(function SchemaForm({ schema, value, onChange, upFront, ...options }) {
  const form = { root: schema, errors: {}, labels: {}, ...options };
  const whole = { schema: resolved(schema, schema), value, onChange: (next) => onChange(next ?? {}) };
  return div(
    { className: "stack" },
    form.errors[""] && p({ className: "wrong sentence" }, form.errors[""]),
    Properties({ ...whole, path: [], form, required: true, upFront }),
  );
});

const Value = component(function Value(given) {
  const { form, path } = given;
  const field = { ...given, schema: resolved(given.schema, form.root), error: form.errors[path.join(".")] };
  const kind = kindOf(field.schema);
  return (SCALAR_FIELDS[kind] ?? { object: Nested, list: List, map: Entries, union: Union }[kind])(field);
});

const hasErrorUnder = ({ errors }, path) =>
  Object.keys(errors).some((key) => `${key}.`.startsWith(`${path.join(".")}.`));

const Properties = component(function Properties({ schema, value, onChange, path, form, required, upFront }) {
  const { properties = {} } = schema;
  const set = (key, inner) => {
    const next = withKey(value, key, inner) ?? {};
    const stale = Object.keys(next).filter(
      (each) => each in properties && !applies(properties[each], next, properties),
    );
    onChange(stale.reduce((kept, each) => withKey(kept, each), withKey(value, key, inner)));
  };
  const isGroup = (key) => !isScalar(resolved(properties[key], form.root));
  const fields = (keys) =>
    div(
      { className: "fields" },
      // Single values share rows, so they come before the groups.
      keys
        .toSorted((one, other) => isGroup(one) - isGroup(other))
        .map((key) =>
          Value({
            key,
            label: form.labels[[...path, key].join(".")] ?? labelOf(key),
            schema: properties[key],
            value: value?.[key] ?? undefined,
            onChange: (inner) => set(key, inner),
            path: [...path, key],
            form,
            // An optional object asks for nothing until it is begun.
            required: (required || value !== undefined) && schema.required?.includes(key),
          }),
        ),
    );
  const isEmpty = (key) =>
    Object.keys(resolved(properties[key], form.root).properties ?? { any: 1 }).length === 0;
  const keys = Object.keys(properties).filter(
    (key) => applies(properties[key], value ?? {}, properties) && !isEmpty(key),
  );
  const isFolded = (key) => upFront && !upFront.includes(key) && !schema.required?.includes(key);
  const folded = keys.filter(isFolded);
  const isNeeded = folded.some((key) => hasErrorUnder(form, [...path, key]));
  return Fragment(
    folded.length < keys.length && fields(keys.filter((key) => !isFolded(key))),
    folded.length > 0 && Fold({ title: "More settings", isNeeded }, () => fields(folded)),
  );
});

/** The child is a function, called once the fold is open: a schema may contain itself. */
export const Fold = component(function Fold({ title, isNeeded, children: content }) {
  const [isOpen, setOpen] = useState(false);
  const [wasNeeded, setNeeded] = useState(false);
  if (Boolean(isNeeded) !== wasNeeded) {
    setNeeded(Boolean(isNeeded));
    if (isNeeded) setOpen(true);
  }
  return details(
    {
      className: "fold",
      open: isOpen,
      onToggle: (event) => event.target === event.currentTarget && setOpen(event.target.open),
    },
    summary(title),
    isOpen && div({ className: "stack" }, content()),
  );
});

const notes = ({ schema, error }) =>
  Fragment(
    schema.description && p({ className: "hint" }, hintOf(schema.description)),
    error && p({ className: "hint wrong" }, error),
  );

const group = (field, ...children) =>
  fieldset(
    { className: "group" },
    legend({ className: classes(field.hideLabel && "unseen") }, field.label),
    notes(field),
    ...children,
  );

const Nested = component(function Nested(field) {
  if (field.required) return group(field, Properties(field));
  const isNeeded = field.value !== undefined || hasErrorUnder(field.form, field.path);
  return Fold({ title: field.label, isNeeded }, () => Fragment(notes(field), Properties(field)));
});

const removal = (label, onClick) =>
  Button({ kind: "quiet small", "aria-label": `Remove ${label}`, onClick }, "×");
const addition = (label, onClick) =>
  div(Button({ kind: "small", "aria-label": `Add to ${label}`, onClick }, "+ Add"));

const List = component(function List(field) {
  const { label, schema, path, form } = field;
  const valueOf = (rows) => {
    const items = rows.map((row) => row.value).filter((value) => value !== undefined);
    return items.length ? items : undefined;
  };
  const { rows, add, change, remove } = useRows(
    field,
    (items) => (items ?? []).map((value) => ({ value })),
    valueOf,
  );
  const item = (row, index) =>
    div(
      { key: row.id, className: "entry" },
      Value({
        label: `${label} ${index + 1}`,
        hideLabel: true,
        required: true,
        schema: schema.items ?? {},
        value: row.value,
        onChange: (value) => change(row, { value }),
        path: [...path, index],
        form,
      }),
      removal(`${label} ${index + 1}`, () => remove(row)),
    );
  return group(
    field,
    rows.map(item),
    addition(label, () => add({})),
  );
});

const Entries = component(function Entries(field) {
  const { label, schema, path, form } = field;
  const inner = resolved(schema.additionalProperties, form.root);
  const blank = { object: {}, map: {}, list: [], flag: false }[kindOf(inner)] ?? "";
  const valueOf = (rows) => {
    const named = rows.filter((row) => row.name).map((row) => [row.name, row.value ?? blank]);
    return named.length ? Object.fromEntries(named) : undefined;
  };
  const rowsOf = (entries) => Object.entries(entries ?? {}).map(([name, value]) => ({ name, value }));
  const { rows, add, change, remove } = useRows(field, rowsOf, valueOf);
  const entry = (row, index) => {
    const isRepeated = row.name && rows.findIndex(({ name }) => name === row.name) < index;
    const error = isRepeated ? "An entry above has this name; choose another." : "";
    return div(
      { key: row.id, className: classes("entry", isScalar(inner) ? "beside" : "above") },
      TextField({
        label: `${label} ${index + 1}: name`,
        hideLabel: true,
        placeholder: "Name",
        required: true,
        error,
        ref: (input) => input?.setCustomValidity(error),
        value: row.name,
        onChange: (name) => change(row, { name }),
      }),
      Value({
        label: `${label} ${index + 1}: value`,
        hideLabel: true,
        required: !isScalar(inner),
        schema: inner,
        value: row.value,
        onChange: (value) => change(row, { value }),
        path: [...path, row.name ?? ""],
        form,
      }),
      removal(`${label} ${index + 1}`, () => remove(row)),
    );
  };
  return group(
    field,
    rows.map(entry),
    addition(label, () => add({})),
  );
});

const Union = component(function Union(field) {
  const { options } = field.schema;
  const [chosen, setChosen] = useState(() => optionOf(options, field.value));
  const titleOf = (option) =>
    labelOf(option.title ?? { array: "list", string: "text" }[option.type] ?? option.type ?? "any");
  const choose = (index) => {
    setChosen(Number(index));
    field.onChange(startOf(options[index]));
  };
  return group(
    field,
    SelectField({
      label: `Kind of ${field.label.toLowerCase()}`,
      value: chosen,
      options: options.map((option, index) => [index, titleOf(option)]),
      onChange: choose,
    }),
    Value({
      ...field,
      key: chosen,
      schema: options[chosen],
      hideLabel: true,
      required: field.required || !isScalar(options[chosen]),
    }),
  );
});
