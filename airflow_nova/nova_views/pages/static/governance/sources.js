// A project's sources.
import { path } from "../kit/api.js";
import { count } from "../kit/format.js";
import { Badge, Empty } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { BuildDialog } from "./build_dialog.js";
import { rowsOf, sizeOf, useProject } from "./context.js";
import { EditButton, Section, Text } from "./entries.js";
import { ConnectDialog, UploadDialog } from "./source_dialogs.js";

const { div, span } = tags;

export function placeOf({ lake, from, table }) {
  if (lake) return lake;
  const within = [from.files, from.topic, [from.schema, table].filter(Boolean).join(".")]
    .filter(Boolean)
    .join(", ");
  return [from.connection, within].filter(Boolean).join(": ");
}

export const SourceBadges = (source) =>
  Fragment(
    source.builtBy && Badge({ tone: "info", title: source.brief }, "AI-built"),
    source.knowledge && Badge("Knowledge base"),
    source.enrichment && Badge("Enrichment"),
    source.extraction && Badge("Extraction"),
  );

export const rowCount = ({ rows, isComplete }) => `${isComplete ? "" : "over "}${count(rows)}`;

export const Sources = component(function Sources() {
  const project = useProject();
  const analysed = (show) => (row) =>
    row.name in project.analyses ? show(project.analyses[row.name]) : span({ className: "muted" }, "–");
  const columns = [
    {
      title: "Name",
      sort: (row) => row.name,
      cell: (row) =>
        div(
          { className: "row" },
          Link({ to: project.page(path`sources/${row.name}`) }, row.name),
          SourceBadges(row),
        ),
    },
    { title: "Reads", cell: (row) => Text(placeOf(row)) },
    { title: "Description", cell: (row) => Text(row.description) },
    { title: "Rows", number: true, cell: analysed(rowCount) },
    { title: "Columns", number: true, cell: analysed((analysis) => count(analysis.columns)) },
    { title: "Mapped", number: true, cell: (row) => count(sizeOf(project.mappings[row.name])) },
  ];
  const actions = Fragment(
    EditButton({ dialog: (onClose) => BuildDialog({ onClose }) }, "Build with AI"),
    EditButton({ dialog: (onClose) => ConnectDialog({ onClose }) }, "Connect a table"),
    EditButton({ kind: "primary", dialog: (onClose) => UploadDialog({ onClose }) }, "Upload a file"),
  );
  const empty = Empty(
    { title: "No sources yet" },
    "Upload a spreadsheet, CSV, JSON or Parquet file, connect a table, or describe an API, site or feed and have AI build the source.",
  );
  return Section(
    { title: "Sources", about: "Where the data comes from. Each run reads them afresh.", actions },
    Listing({ label: "Sources", rows: rowsOf(project.sources), columns, empty }),
  );
});
