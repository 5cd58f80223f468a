// Which column of a source feeds which element. Changes are gathered, and saved as one commit.
import { path, post } from "../kit/api.js";
import { ActionButton, Button, SelectField } from "../kit/controls.js";
import { count, plural } from "../kit/format.js";
import { Badge, Empty, Notice } from "../kit/layout.js";
import { LeaveGuard } from "../kit/leave_guard.js";
import { Listing } from "../kit/listing.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { useParameter } from "../kit/router.js";
import { AnalyseButton, Analysed, ColumnType } from "./analysed.js";
import { byName, sizeOf, useProject } from "./context.js";
import { ElementsFromColumns } from "./elements_from_columns.js";
import { EditButton, ForEditors, Section, Text } from "./entries.js";

const { div, span } = tags;
const FEW_ELEMENTS = 100;
const FILTERS = [
  ["unmapped", "Not mapped"],
  ["unsure", "To review"],
];
const isUnsure = (mapping) => mapping?.confidence < 1;
const percent = (mapping) => `${Math.round(mapping.confidence * 100)}%`;

/** Of many elements it lists only its own until it is used, or a page of rows would hold 100,000 options. */
const ElementSelect = component(function ElementSelect({ free, value, ...props }) {
  const [isUsed, setUsed] = useState(false);
  const options = [...(value ? [value] : []), ...(isUsed || free.length <= FEW_ELEMENTS ? free : [])];
  const use = () => setUsed(true);
  return SelectField({
    className: "element-select",
    hideLabel: true,
    blank: "Not mapped",
    options,
    value,
    onFocus: use,
    onPointerDown: use,
    ...props,
  });
});

const Unsaved = component(function Unsaved({ changes, onSave, onDiscard }) {
  return div(
    { className: "row end unsaved" },
    span({ className: "muted" }, `${plural(changes, "change")} not saved`),
    Button({ onClick: onDiscard }, "Discard"),
    ActionButton({ kind: "primary", act: onSave, done: "Saved the mappings." }, "Save the mappings"),
    LeaveGuard({ isChanged: true }),
  );
});

const Editor = component(function Editor({ source, analysis }) {
  const project = useProject();
  const saved = project.mappingsOf(source);
  const [edits, setEdits] = useState(byName());
  const [proposals, setProposals] = useState();
  const [filter, setFilter] = useState("");
  const mappings = byName({ ...saved, ...edits });
  const fed = new Set(Object.values(mappings).map((mapping) => mapping?.element));
  const free = Object.keys(project.elements).filter((name) => !fed.has(name));
  const differs = ([column, mapping]) => JSON.stringify(mapping) !== JSON.stringify(saved[column]);
  const changed = Object.keys(edits);
  const map = (columns) =>
    setEdits(byName(Object.fromEntries(Object.entries({ ...edits, ...columns }).filter(differs))));
  const confirmed = (column) => ({ ...mappings[column], confidence: undefined });

  const save = async () => {
    const patchOf = (mapping) =>
      mapping ? { element: mapping.element, notes: mapping.notes ?? null, confidence: null } : null;
    const named = (column) => `${source}/${column}`;
    await project.save(
      { mappings: Object.fromEntries(changed.map((column) => [named(column), patchOf(edits[column])])) },
      { mappings: changed.filter((column) => !saved[column]).map(named) },
    );
    setEdits(byName());
  };
  const propose = async () => {
    const { added, notAdded } = await post(project.api + path`/sources/${source}/mappings/proposals`);
    await project.refresh();
    setProposals({ added: sizeOf(added), doubtful: byName(notAdded) });
  };

  const review = ({ name }) => {
    const [mapping, doubtful] = [mappings[name], proposals?.doubtful[name]];
    const action = (text, to) =>
      ForEditors(
        Button(
          { kind: "small", "aria-label": `${text} for ${name}`, onClick: () => map({ [name]: to }) },
          text,
        ),
      );
    if (isUnsure(mapping)) {
      const tone = mapping.confidence >= 0.8 ? "info" : "warn";
      return div(
        { className: "row" },
        Badge({ tone }, `${percent(mapping)} sure`),
        action("Confirm", confirmed(name)),
      );
    }
    if (mapping) return Badge({ tone: "good" }, "Mapped");
    if (!doubtful || fed.has(doubtful.element)) return null;
    return div(
      { className: "row" },
      Badge({ tone: "warn" }, `${percent(doubtful)} sure`),
      action(`Use ${doubtful.element}`, { element: doubtful.element }),
    );
  };
  const select = ({ name }) =>
    ElementSelect({
      label: `Element for ${name}`,
      free,
      value: mappings[name]?.element,
      disabled: !project.canEdit,
      onChange: (element) => map({ [name]: element ? { element } : undefined }),
    });
  const columns = [
    { title: "Column", sort: (row) => row.name, cell: (row) => Text(row.name) },
    {
      title: "Type",
      cell: (row) =>
        row.type
          ? ColumnType(row)
          : analysis.columns.length > 0 && Badge({ tone: "bad" }, "Not in the source"),
    },
    { title: "Element", cell: select },
    { title: "Review", sort: (row) => saved[row.name] && (saved[row.name].confidence ?? 1), cell: review },
    { title: "Notes", cell: (row) => Text(mappings[row.name]?.notes) },
  ];

  const known = new Set(analysis.columns.map(({ name }) => name));
  const all = [
    ...Object.keys(saved).flatMap((name) => (known.has(name) ? [] : [{ name }])),
    ...analysis.columns,
  ];
  // By what is saved, so that a row does not vanish while it is worked on.
  const rows = all.filter(
    ({ name }) => ({ unmapped: !saved[name], unsure: isUnsure(saved[name]) })[filter] ?? true,
  );
  const unsure = Object.keys(mappings).filter((column) => isUnsure(mappings[column]));
  const canMap = sizeOf(saved) < all.length;
  const actions = ForEditors(
    unsure.length > 1 &&
      Button(
        { onClick: () => map(Object.fromEntries(unsure.map((column) => [column, confirmed(column)]))) },
        `Confirm all ${count(unsure.length)}`,
      ),
    canMap &&
      EditButton({ dialog: (onClose) => ElementsFromColumns({ source, onClose }) }, "Create from columns"),
    canMap &&
      sizeOf(project.elements) > 0 &&
      ActionButton({ kind: "primary", act: propose }, "Propose mappings"),
  );
  const filters = Fragment(
    SelectField({
      label: "Show",
      hideLabel: true,
      blank: "All",
      options: FILTERS,
      value: filter,
      onChange: setFilter,
    }),
    span({ className: "muted" }, `${count(sizeOf(saved))} of ${count(all.length)} mapped`),
  );
  const basis = project.hasModel
    ? "The language model chose from names and statistics."
    : "No language model is configured, so names and sampled values decided.";
  return Fragment(
    !sizeOf(project.elements) &&
      Notice("There are no elements to map to yet. Create them from these columns."),
    proposals &&
      Notice(
        proposals.added
          ? `Mapped ${plural(proposals.added, "column")}; please review. `
          : "No more columns clearly fit an element. ",
        basis,
      ),
    Listing({
      label: "Columns",
      rows,
      columns,
      filters,
      actions,
      textOf: ({ name }) => `${name} ${saved[name]?.element ?? ""}`,
    }),
    changed.length > 0 &&
      Unsaved({ changes: changed.length, onSave: save, onDiscard: () => setEdits(byName()) }),
  );
});

export const Mappings = component(function Mappings() {
  const project = useProject();
  const sources = Object.keys(project.sources);
  const [wanted, setSource] = useParameter("source");
  const source = sources.includes(wanted) ? wanted : sources[0];
  const editor = (analysis) => Editor({ key: source, source, analysis });
  // A bundle brings mappings without an analysis, and a policy may withhold one.
  const isMappedOnly = project.mappings[source] && !project.analyses[source];
  const offer = () =>
    Notice(
      div(
        { className: "row spread" },
        "These are its mapped columns. An analysis finds the others, and their types.",
        AnalyseButton({ name: source }),
      ),
    );
  const content = () =>
    project.canEdit && !isMappedOnly
      ? Analysed({ name: source }, editor)
      : Fragment(project.canEdit && offer(), editor({ columns: [] }));
  return Section(
    {
      title: "Mappings",
      about: "Which column of a source feeds which element. Only mapped columns reach the targets.",
      actions:
        source &&
        div(
          { className: "inline" },
          SelectField({ label: "Source", options: sources, value: source, onChange: setSource }),
        ),
    },
    source
      ? content()
      : Empty(
          {
            title: "No columns to map yet",
            action: Button({ kind: "primary", to: project.page("sources") }, "Add a source"),
          },
          "A source's columns are listed here.",
        ),
  );
});
