// Makes an element of each chosen column of a source, and maps the two, in one commit.
import { Button, CheckField, Form, SelectField } from "../kit/controls.js";
import { Dialog } from "../kit/dialogs.js";
import { plural } from "../kit/format.js";
import { Badge, Empty } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { useGo } from "../kit/router.js";
import { toast } from "../kit/toasts.js";
import { Analysed } from "./analysed.js";
import { projectPage, sizeOf, useProject } from "./context.js";
import { Text } from "./entries.js";
import { NameField, TypeField } from "./fields.js";

const { p } = tags;

const Choices = component(function Choices({ source, analysis, onClose }) {
  const project = useProject();
  const go = useGo();
  const [rows, setRows] = useState(() =>
    analysis.columns.flatMap(({ name }) => {
      const suggested = analysis.suggestions[name];
      return suggested
        ? [{ name, suggested, element: suggested.name, type: suggested.type, isChosen: true, hasRules: true }]
        : [];
    }),
  );
  if (!rows.length)
    return Empty(
      { title: `Every column of ${source} feeds an element already` },
      "Change which under Mappings.",
    );
  const chosen = rows.filter((row) => row.isChosen);
  const bind = (row, key) => ({
    value: row[key],
    onChange: (value) => setRows(rows.map((other) => (other === row ? { ...row, [key]: value } : other))),
    hideLabel: key !== "hasRules",
  });
  // The rules were suggested for the type.
  const rulesOf = (row) => (row.type === row.suggested.type ? row.suggested.rules : []);
  const exists = (row) => row.element in project.elements;
  const fresh = chosen.filter((row) => !exists(row));
  const create = async () => {
    if (!chosen.length) throw new Error("Choose at least one column.");
    const twice = [...Map.groupBy(chosen, (row) => row.element).values()].find((same) => same.length > 1);
    if (twice)
      throw new Error(
        `Both ${twice[0].name} and ${twice[1].name} would be named ${twice[0].element}. Rename one.`,
      );
    const elements = Object.fromEntries(
      fresh.map((row) => [row.element, { type: row.type, rules: row.hasRules ? rulesOf(row) : [] }]),
    );
    const mappings = Object.fromEntries(
      chosen.map((row) => [`${source}/${row.name}`, { element: row.element }]),
    );
    await project.save(
      { elements, mappings },
      { elements: Object.keys(elements), mappings: Object.keys(mappings) },
    );
    toast(`Created ${plural(fresh.length, "element")}, and mapped ${plural(chosen.length, "column")}.`);
    onClose();
    if (!sizeOf(project.elements)) go(projectPage(project.name, project.branch));
  };
  const columns = [
    { title: "Use", cell: (row) => CheckField({ label: `Use ${row.name}`, ...bind(row, "isChosen") }) },
    { title: "Column", cell: (row) => Text(row.name) },
    {
      title: "Element",
      cell: (row) =>
        NameField({
          label: `Element for ${row.name}`,
          hint: "",
          disabled: !row.isChosen,
          ...bind(row, "element"),
        }),
    },
    {
      title: "Type",
      cell: (row) =>
        exists(row)
          ? Badge({ tone: "info" }, "Exists; only mapped")
          : TypeField({ label: `Type of ${row.name}`, disabled: !row.isChosen, ...bind(row, "type") }),
    },
    {
      title: "Suggested rules",
      cell: (row) =>
        !exists(row) &&
        rulesOf(row).length > 0 &&
        CheckField({ label: rulesOf(row).join(", "), disabled: !row.isChosen, ...bind(row, "hasRules") }),
    },
  ];
  const chooseAll = (isChosen) => () => setRows(rows.map((row) => ({ ...row, isChosen })));
  const filters = Fragment(
    Button({ kind: "small", onClick: chooseAll(true) }, "Use all"),
    Button({ kind: "small", onClick: chooseAll(false) }, "Use none"),
  );
  return Form(
    {
      onSubmit: create,
      submit: fresh.length ? `Create ${plural(fresh.length, "element")}` : "Map the columns",
      actions: Button({ onClick: onClose }, "Cancel"),
    },
    Listing({ label: "Columns", rows, columns, filters, pageSize: 8 }),
  );
});

export const ElementsFromColumns = component(function ElementsFromColumns({ source: given, onClose }) {
  const project = useProject();
  const sources = Object.keys(project.sources);
  const [source, setSource] = useState(
    given ?? sources.find((name) => !project.mappings[name]) ?? sources[0],
  );
  return Dialog(
    { title: "Create elements from columns", wide: true, onClose },
    p(
      { className: "muted" },
      `Each column of ${source} that you use becomes an element, and is mapped to it. You can change their types and rules later.`,
    ),
    !given &&
      sources.length > 1 &&
      SelectField({ label: "Source", options: sources, value: source, onChange: setSource }),
    Analysed({ name: source }, (analysis) => Choices({ source, analysis, onClose })),
  );
});
