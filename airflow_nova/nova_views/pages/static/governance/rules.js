// The project's own rules and the standard ones, with the elements that each runs on.
import { CheckField, SelectField, TextField } from "../kit/controls.js";
import { FormDialog } from "../kit/dialogs.js";
import { useFields } from "../kit/hooks.js";
import { Badge, Facts, Loaded, Notice, Switch } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, Fragment, tags, useMemo, useState } from "../kit/react.js";
import { byName, rowsOf, sizeOf, useProject, useStandardRules } from "./context.js";
import { EditButton, EntryDialog, Names, Section, Sql, Text, useOpenEntry } from "./entries.js";
import { Picker } from "./fields.js";
import { filled } from "./patches.js";

const { div } = tags;
const KINDS = { sql: "SQL", list: "Reference list", python: "Python" };
const PYTHON = 'def rule(value):\n    return True, value, ""\n';
const kindOf = (rule) => (rule.python ? "python" : rule.list ? "list" : "sql");

export const summaryOf = (rule) =>
  rule.description ||
  (rule.message
    ? `Rejects with “${rule.message}”`
    : rule.list
      ? `Must be in ${rule.list}`
      : (rule.valid ?? rule.value ?? ""));

/** By rule, the elements that it runs on. */
function usesOf(elements) {
  const uses = byName();
  for (const [name, { rules = [] }] of Object.entries(elements))
    for (const rule of rules) (uses[rule] ??= []).push(name);
  return uses;
}

/** The field that chooses a rule's elements, and `moved(rule, to)`, which gives the changes to those. */
function useAttachment(used) {
  const { elements } = useProject();
  const [before] = useState(used);
  const [chosen, setChosen] = useState(used);
  const moved = (rule, to = chosen) => {
    const touched = new Set(before).symmetricDifference(new Set(to));
    const rulesOf = (name) => [
      ...(elements[name].rules ?? []).filter((other) => other !== rule),
      ...(to.includes(name) ? [rule] : []),
    ];
    return { elements: Object.fromEntries([...touched].map((name) => [name, { rules: rulesOf(name) }])) };
  };
  const hint = sizeOf(elements)
    ? "It runs after the rules that an element has already."
    : "There are no elements yet.";
  return [
    Picker({ title: "Runs on", hint, options: Object.keys(elements), value: chosen, onChange: setChosen }),
    moved,
  ];
}

const StandardRuleDialog = component(function StandardRuleDialog({ name, rule, used, onClose }) {
  const project = useProject();
  const [picker, moved] = useAttachment(used);
  return FormDialog(
    {
      title: `The standard rule ${name}`,
      wide: true,
      onSubmit: () => project.save(moved(name)),
      done: `Saved ${name}.`,
      onClose,
    },
    Facts({ facts: { Does: summaryOf(rule), "Valid when": Sql(rule.valid), "Changed to": Sql(rule.value) } }),
    picker,
  );
});

const RuleDialog = component(function RuleDialog({ name, used = [], onClose }) {
  const project = useProject();
  const rule = project.rules[name] ?? {};
  const [values, bind] = useFields({ python: PYTHON, ...rule, kind: kindOf(rule) });
  const [picker, moved] = useAttachment(used);
  const edited = () => {
    const { kind, valid, value, python, list, ...common } = values;
    return filled({ ...common, ...{ sql: { valid, value }, list: { list }, python: { python } }[kind] });
  };
  const fields = {
    sql: div(
      { className: "columns" },
      TextField({
        label: "Valid when",
        hint: "A condition on value, in Trino's SQL. A row that fails it is rejected.",
        placeholder: "value >= 18",
        required: !values.value,
        code: true,
        rows: 2,
        ...bind("valid"),
      }),
      TextField({
        label: "Change the value to",
        hint: "Empty to leave it as it is.",
        placeholder: "upper(value)",
        code: true,
        rows: 2,
        ...bind("value"),
      }),
    ),
    list: SelectField({
      label: "Must be in",
      hint: !sizeOf(project.lists) && "Create a list under Reference lists first.",
      required: true,
      blank: "Choose…",
      options: Object.keys(project.lists),
      ...bind("list"),
    }),
    python: TextField({
      label: "Code",
      hint: "It returns whether the value is valid, the value to keep, and a message. Only trusted groups may use Python.",
      required: true,
      code: true,
      rows: 8,
      ...bind("python"),
    }),
  };
  return EntryDialog(
    {
      section: "rules",
      noun: "rule",
      name,
      wide: true,
      edited,
      also: moved,
      removing: name && moved(name, []),
      consequence: "Its elements lose it.",
      onClose,
    },
    Switch({ label: "Written as", options: KINDS, ...bind("kind") }),
    fields[values.kind],
    div(
      { className: "columns" },
      TextField({ label: "Reason for rejecting", placeholder: "is under 18", ...bind("message") }),
      TextField({ label: "Description", ...bind("description") }),
    ),
    CheckField({ label: "Check empty values too", ...bind("nulls") }),
    picker,
  );
});

const RuleList = component(function RuleList({ standard }) {
  const project = useProject();
  const rules = useMemo(
    () => byName({ ...project.rules, ...standard, ...project.rules }),
    [project, standard],
  );
  const uses = useMemo(() => usesOf(project.elements), [project]);
  const rows = useMemo(() => rowsOf(rules), [rules]);
  const [open, nameColumn, onClose] = useOpenEntry(rules);
  const kind = (row) => (row.name in project.rules ? KINDS[kindOf(row)] : "Standard");
  const columns = [
    nameColumn,
    {
      title: "Kind",
      sort: kind,
      cell: (row) => Badge({ tone: row.name in project.rules ? "info" : "plain" }, kind(row)),
    },
    { title: "Does", cell: (row) => Text(summaryOf(row)) },
    { title: "Runs on", sort: (row) => -sizeOf(uses[row.name]), cell: (row) => Names(uses[row.name] ?? []) },
  ];
  const Opened = open in project.rules ? RuleDialog : StandardRuleDialog;
  return Fragment(
    !sizeOf(uses) &&
      Notice("No rule runs yet. Open a standard rule and choose its elements, or write your own."),
    Listing({ label: "Rules", rows, columns, textOf: (row) => `${row.name} ${summaryOf(row)}` }),
    open && Opened({ key: open, name: open, rule: rules[open], used: uses[open] ?? [], onClose }),
  );
});

export const Rules = component(() =>
  Section(
    {
      title: "Rules",
      about:
        "A rule checks or cleans one value, on every element that has it. Rejected rows are set aside with the reason.",
      actions: EditButton({ kind: "primary", dialog: (onClose) => RuleDialog({ onClose }) }, "New rule"),
    },
    Loaded({ from: useStandardRules() }, (standard) => RuleList({ standard })),
  ),
);
