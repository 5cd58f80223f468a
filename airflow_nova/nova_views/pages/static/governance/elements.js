// The project's dictionary.
import { post } from "../kit/api.js";
import { ActionButton, Button, SelectField } from "../kit/controls.js";
import { Badge, Empty } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, Fragment, tags, useMemo } from "../kit/react.js";
import { useParameter } from "../kit/router.js";
import { rowsOf, sizeOf, useProject } from "./context.js";
import { ElementDialog } from "./element_dialog.js";
import { ElementsFromColumns } from "./elements_from_columns.js";
import { EditButton, ForEditors, Names, Section, Text, useOpenEntry } from "./entries.js";

const { span } = tags;
const TONES = { draft: "plain", approved: "good", deprecated: "warn" };

export const ELEMENT_FILTERS = {
  unmapped: ["Fed by no column", (row) => !row.feeds.length],
  unchecked: ["Without rules", (row) => !row.rules && !row.list],
  undefined: ["Without a definition", (row) => !row.definition],
  unapproved: ["Drafts", (row) => row.status === "draft"],
};

/** Each with the sources and columns that feed it. */
export function elementRows(project) {
  const mappings = Object.entries(project.mappings).flatMap(([source, columns]) =>
    Object.entries(columns).map(([column, { element }]) => ({ source, column, element })),
  );
  const feeds = Map.groupBy(mappings, ({ element }) => element);
  return rowsOf(project.elements).map((row) => ({
    type: "varchar",
    status: "draft",
    ...row,
    feeds: feeds.get(row.name) ?? [],
  }));
}

export const Elements = component(function Elements() {
  const project = useProject();
  const [open, nameColumn, close] = useOpenEntry(project.elements);
  const [filter, setFilter] = useParameter("show");
  const all = useMemo(() => elementRows(project), [project]);
  const rows = useMemo(() => all.filter(ELEMENT_FILTERS[filter]?.[1] ?? Boolean), [all, filter]);
  const columns = [
    nameColumn,
    { title: "Type", sort: (row) => row.type, cell: (row) => row.type },
    { title: "Definition", cell: (row) => Text(row.definition) },
    { title: "Rules", cell: (row) => Names([...(row.rules ?? []), ...(row.list ? [`in ${row.list}`] : [])]) },
    {
      title: "Fed by",
      cell: ({ feeds }) =>
        feeds.length
          ? Text(feeds.map(({ source, column }) => `${source}: ${column}`).join(", "))
          : span({ className: "muted" }, "No column"),
    },
    {
      title: "Status",
      sort: (row) => row.status,
      cell: (row) => Badge({ tone: TONES[row.status] }, row.status),
    },
  ];
  const addDefaults = async () => {
    await post(`${project.api}/default-rules`);
    await project.refresh();
  };
  const hasSources = sizeOf(project.sources) > 0;
  const actions = Fragment(
    all.length > 0 &&
      ForEditors(
        ActionButton(
          { act: addDefaults, done: "Every element has the cleaning rules of its type." },
          "Add the default rules",
        ),
      ),
    EditButton(
      { kind: hasSources ? "" : "primary", dialog: (onClose) => ElementDialog({ onClose }) },
      "New element",
    ),
    hasSources &&
      EditButton(
        { kind: "primary", dialog: (onClose) => ElementsFromColumns({ onClose }) },
        "Create from columns",
      ),
  );
  const options = Object.entries(ELEMENT_FILTERS).map(([key, [title]]) => [key, title]);
  return Section(
    {
      title: "Elements",
      about: "The clean fields of the project. Each becomes a column of the targets.",
      actions,
    },
    Listing({
      label: "Elements",
      rows,
      columns,
      textOf: (row) => [row.name, row.definition, row.owner, row.rules, row.list].join(" "),
      filters: SelectField({
        label: "Show",
        hideLabel: true,
        blank: "All",
        options,
        value: filter,
        onChange: setFilter,
      }),
      empty:
        !all.length &&
        Empty(
          {
            title: "No elements yet",
            action: !hasSources && Button({ to: project.page("sources") }, "Add a source"),
          },
          hasSources
            ? "The quickest way is to create them from a source's columns."
            : "Add a source to create them from its columns, or define one by one.",
        ),
    }),
    open &&
      ElementDialog({
        key: open,
        name: open,
        feeds: all.find((row) => row.name === open).feeds,
        onClose: close,
      }),
  );
});
