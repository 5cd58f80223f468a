// The fields that several forms share.
import { Button, CheckField, notSubmitting, SearchField, SelectField, TextField } from "../kit/controls.js";
import { count, matches } from "../kit/format.js";
import { component, tags, useState } from "../kit/react.js";

const { div, fieldset, legend, p } = tags;
const CHOICES_SHOWN = 60;
const TYPES = [
  ["varchar", "Text"],
  ["bigint", "Whole number"],
  ["integer", "Whole number (32 bits)"],
  ["decimal", "Decimal"],
  ["double", "Floating point"],
  ["real", "Floating point (32 bits)"],
  ["boolean", "Yes or no"],
  ["date", "Date"],
  ["time", "Time"],
  ["timestamp", "Date and time"],
  ["timestamp with time zone", "Date and time with zone"],
];

/** A name for the recipe from any text, such as a file's name. */
export const nameFrom = (text) =>
  (
    text
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? []
  )
    .join("_")
    .replace(/^[\d_]+/, "")
    .slice(0, 63)
    .replace(/_$/, "");

export const NameField = component((props) => {
  const rule = "Lower-case letters, digits and underscores, such as first_name";
  const pattern = "[a-z][a-z0-9]*(_[a-z0-9]+)*";
  return TextField({
    label: "Name",
    required: true,
    pattern,
    maxLength: 63,
    title: rule,
    hint: rule,
    ...props,
  });
});

/** For projects and branches, whose names are part of addresses. */
export const SlugField = component((props) => {
  const rule = "Lower-case letters, digits and dashes";
  return NameField({ pattern: "[a-z0-9][a-z0-9\\-]*", title: rule, hint: rule, ...props });
});

export const TypeField = component(function TypeField({
  label = "Type",
  value = "varchar",
  onChange,
  ...props
}) {
  const [, digits] = value.match(/^decimal\((.*)\)$/) ?? [];
  const isDecimal = digits !== undefined;
  return div(
    { className: "type-field" },
    SelectField({
      label,
      options: TYPES,
      value: isDecimal ? "decimal" : value,
      onChange: (type) => onChange(type === "decimal" ? "decimal(18,2)" : type),
      ...props,
    }),
    isDecimal &&
      TextField({
        label: "Digits, decimals",
        title: "The digits in all, and those after the point, such as 18,2",
        pattern: "\\d+, ?\\d+",
        required: true,
        value: digits,
        onChange: (text) => onChange(`decimal(${text})`),
        ...props,
      }),
  );
});

export const Group = component(({ title, hint, children, ...props }) =>
  fieldset(
    { className: "stack field-group", ...props },
    legend(title),
    hint && p({ className: "hint" }, hint),
    children,
  ),
);

/** Any number of `options`, of which there may be thousands. Those chosen at the start come first. */
export const Picker = component(function Picker({ title, hint, options, value, onChange }) {
  const [first] = useState(value);
  const [search, setSearch] = useState("");
  const chosen = new Set(value);
  const found = [...new Set([...first, ...options])].filter((name) => matches(name, search));
  const box = (name) =>
    CheckField({
      key: name,
      label: name,
      value: chosen.has(name),
      onChange: (on) => onChange(on ? [...value, name] : value.filter((other) => other !== name)),
    });
  return Group(
    { title, hint },
    options.length > 12 &&
      div(
        { className: "row" },
        SearchField({ label: "Search", value: search, onChange: setSearch, onKeyDown: notSubmitting }),
        Button(
          { kind: "small", onClick: () => onChange([...new Set([...value, ...found])]) },
          `Choose all ${count(found.length)}`,
        ),
        Button({ kind: "small", onClick: () => onChange([]) }, "Choose none"),
        p({ className: "muted" }, `${count(value.length)} chosen`),
      ),
    div({ className: "picks" }, found.slice(0, CHOICES_SHOWN).map(box)),
    found.length > CHOICES_SHOWN &&
      p({ className: "hint" }, `Search to find the other ${count(found.length - CHOICES_SHOWN)}.`),
  );
});

/** A list of small forms. `row(bind)` gives the fields of one. */
export const Repeated = component(function Repeated({ noun, blank, value, onChange, row, ...group }) {
  const line = (item, index) =>
    div(
      { key: index, className: "repeated", role: "group", "aria-label": `${noun} ${index + 1}` },
      row((key) => ({
        value: item[key],
        onChange: (to) => onChange(value.with(index, { ...item, [key]: to })),
      })),
      Button({ kind: "small", onClick: () => onChange(value.toSpliced(index, 1)) }, "Remove"),
    );
  return Group(
    group,
    value.map(line),
    div(Button({ kind: "small", onClick: () => onChange([...value, blank]) }, `Add a ${noun}`)),
  );
});
