// One element: its meaning, its rules in order, where it lands, and its earlier versions.
import { get, path } from "../kit/api.js";
import { Button, SelectField, TextField } from "../kit/controls.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Loaded } from "../kit/layout.js";
import { component, tags } from "../kit/react.js";
import { Table } from "../kit/tables.js";
import { byName, sizeOf, useProject, useStandardRules } from "./context.js";
import { EntryDialog, Names, Text } from "./entries.js";
import { Group, NameField, TypeField } from "./fields.js";
import { filled, removal } from "./patches.js";
import { summaryOf } from "./rules.js";

const { details, div, li, ol, span, summary } = tags;

const RuleOrder = component(function RuleOrder({
  value,
  onChange,
  pending: { value: next, onChange: setNext },
}) {
  const rules = byName({ ...useStandardRules().data, ...useProject().rules });

  const earlier = (index) => onChange(value.toSpliced(index - 1, 2, value[index], value[index - 1]));
  const line = (name, index) =>
    li(
      { key: name },
      span({ className: "mono" }, name),
      span({ className: "muted clip" }, rules[name] && summaryOf(rules[name])),
      index > 0 &&
        Button(
          { kind: "small quiet", "aria-label": `Run ${name} earlier`, onClick: () => earlier(index) },
          "↑",
        ),
      Button(
        {
          kind: "small quiet",
          "aria-label": `Remove ${name}`,
          onClick: () => onChange(value.toSpliced(index, 1)),
        },
        "×",
      ),
    );
  const add = () => {
    if (next) onChange([...value, next]);
    setNext("");
  };
  const options = Object.keys(rules).filter((name) => !value.includes(name));
  return Group(
    {
      title: "Rules",
      hint: "A value goes through these in order, then the reference list, and then takes the type.",
    },
    value.length > 0 && ol({ className: "ordered" }, value.map(line)),
    div(
      { className: "row" },

      SelectField({
        label: "Rule to add",
        hideLabel: true,
        blank: "Choose a rule…",
        options,
        value: next,
        onChange: setNext,
      }),
      Button({ onClick: add }, "Add"),
    ),
  );
});

const Bindings = component(function Bindings({ name, value, onChange }) {
  const { targets } = useProject();
  const line = ([target, { table }]) => {
    const binding = value[target] ?? {};
    const field = (key, placeholder) =>
      NameField({
        label: `Its ${key} in ${target}`,
        required: false,
        hint: "",
        placeholder,
        value: binding[key],
        onChange: (text) => {
          const changed = filled({ ...binding, [key]: text });
          onChange(byName(filled({ ...value, [target]: sizeOf(changed) > 0 && changed })));
        },
      });
    return div({ key: target, className: "columns" }, field("table", table), field("column", name));
  };
  return details(summary("Where it lands"), div({ className: "stack" }, Object.entries(targets).map(line)));
});

const VERSION_COLUMNS = [
  { title: "Version", cell: (row) => row.version },
  { title: "Type", cell: (row) => row.type },
  { title: "Definition", cell: (row) => Text(row.definition) },
  { title: "Rules", cell: (row) => Names(row.rules) },
  { title: "List", cell: (row) => row.list },
  { title: "Owner", cell: (row) => Text(row.owner) },
  { title: "Status", cell: (row) => row.status },
];

const Versions = component(function Versions({ name }) {
  const { api } = useProject();
  const detail = useLoad(() => get(api + path`/elements/${name}`), [name]);
  const table = ({ element }) => {
    const rows = Object.entries(element.history).map(([version, row]) => ({ ...row, version }));
    return Table({ label: "Earlier versions", columns: VERSION_COLUMNS, rows: rows.reverse(), pageSize: 10 });
  };
  return details(summary("Earlier versions"), Loaded({ from: detail }, table));
});

export const ElementDialog = component(function ElementDialog({ name, feeds = [], onClose }) {
  const project = useProject();
  const element = project.elements[name] ?? {};
  const [values, bind] = useFields({ rules: [], ...element, bindings: byName(element.bindings) });
  // A rule that was chosen counts, even if Add was not pressed.
  const edited = () =>
    filled({ ...values, pending: undefined, rules: values.rules.concat(values.pending || []) });
  return EntryDialog(
    {
      section: "elements",
      noun: "element",
      name,
      wide: true,
      edited,
      removing: { mappings: removal(feeds.map(({ source, column }) => `${source}/${column}`)) },
      consequence: "The mappings that feed it go too.",
      onClose,
    },
    TextField({
      label: "Definition",
      hint: "What it means, for whoever uses the table.",
      rows: 2,
      ...bind("definition"),
    }),
    div(
      { className: "columns" },
      TypeField(bind("type")),
      SelectField({ label: "Status", options: ["draft", "approved", "deprecated"], ...bind("status") }),
      TextField({ label: "Owner", ...bind("owner") }),
      SelectField({
        label: "Reference list",
        blank: "None",
        options: Object.keys(project.lists),
        ...bind("list"),
      }),
    ),
    RuleOrder({ ...bind("rules"), pending: bind("pending") }),
    sizeOf(project.targets) > 0 && Bindings({ name, ...bind("bindings") }),
    element.version > 1 && Versions({ name }),
  );
});
