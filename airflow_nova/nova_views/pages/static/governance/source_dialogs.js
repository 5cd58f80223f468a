// Adding a source, and saying how to read one.
import { get, path, post } from "../kit/api.js";
import { CheckField, FileField, SelectField, TextField } from "../kit/controls.js";
import { FormDialog } from "../kit/dialogs.js";
import { useFields } from "../kit/hooks.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { useGo } from "../kit/router.js";
import { commaList, linesOf } from "../kit/typed_lists.js";
import { ConnectionField, ConnectorSettings, SchemaField, useConnections } from "./connection_fields.js";
import { useProject } from "./context.js";
import { EntryDialog } from "./entries.js";
import { NameField, nameFrom } from "./fields.js";
import { filled, removal } from "./patches.js";

const { div } = tags;
const MOST_BYTES = 2 * 2 ** 30;
const HOLD_FILES = ["s3", "folder", "sftp"];
const DATE_ORDERS = [
  ["dmy", "Day, month, year"],
  ["mdy", "Month, day, year"],
  ["ymd", "Year, month, day"],
];
const DECIMAL_MARKS = [
  [".", "Point: 1,234.5"],
  [",", "Comma: 1.234,5"],
];
const DELIMITERS = [
  [",", "Comma"],
  [";", "Semicolon"],
  ["\t", "Tab"],
  ["|", "Bar"],
];

export async function analyse(project, name) {
  try {
    await post(project.api + path`/sources/${name}/analysis`);
  } finally {
    await project.refresh();
  }
}

const WORKBOOK = /\.(xls[xm]?|ods)$/i;

/** The tables or sheets among which a source has yet to choose: none, or several. */
export async function tablesToChoose(project, name, { lake, knowledge, table, digest, from }) {
  if (lake || knowledge || table || from.sheet || (digest && !WORKBOOK.test(from.files))) return [];
  const tables = Object.keys((await get(project.api + path`/sources/${name}/tables`)).tables);
  return tables.length > 1 ? tables : [];
}

async function analyseIfChosen(project, name) {
  const { sources } = await project.refresh();
  if (!(await tablesToChoose(project, name, sources[name])).length) await analyse(project, name);
}

/** Gives what follows the saving of a source: its analysis, and then its page. */
export function useOpenSource() {
  const project = useProject();
  const go = useGo();
  return async (name) => {
    // The source is saved either way, and its page says why it cannot be read.
    await analyseIfChosen(project, name).catch(() => {});
    go(project.page(path`sources/${name}`));
  };
}

/** With `name`, the file replaces that source's. */
export const UploadDialog = component(function UploadDialog({ name, onClose }) {
  const project = useProject();
  const open = useOpenSource();
  const [file, setFile] = useState();
  const [typed, setTyped] = useState(name);
  const source = typed ?? nameFrom(file?.name.split(".")[0] ?? "");
  const upload = async () => {
    if (!name && source in project.sources)
      throw new Error(
        `The source ${source} exists already. Choose another name, or replace its file on its page.`,
      );
    if (file.size > MOST_BYTES)
      throw new Error("The file is larger than 2 GiB. Put it in a bucket, and connect that.");
    const { digest } = await post(path`/bundles/files/${project.ownerGroup}`, file);
    await post(`${project.api}/uploads`, { name: file.name, source, digest });
    await open(source);
  };
  return FormDialog(
    {
      title: name ? `Replace the file of ${name}` : "Upload a file",
      submit: "Upload",
      onSubmit: upload,
      onClose,
    },
    FileField({
      label: "File",
      hint: "A spreadsheet, or a CSV, JSON or Parquet file.",
      required: true,
      onChange: ([first]) => setFile(first),
    }),
    !name && NameField({ value: source, onChange: setTyped }),
  );
});

export const ConnectDialog = component(function ConnectDialog({ onClose }) {
  const connections = useConnections();
  const [values, bind, change] = useFields({ connection: "" });
  const { connection, lake, files, schema, table, config } = values;
  const holdsFiles = HOLD_FILES.includes(connections.named(connection)?.type);
  const edited = () => {
    if (!connection) return { lake };
    return holdsFiles
      ? { from: { connection, files } }
      : filled({ from: filled({ connection, schema, config: config }), table });
  };
  return EntryDialog(
    { section: "sources", noun: "source", edited, onSaved: useOpenSource(), onClose },
    ConnectionField({
      label: "Read from",
      blank: "The lake",
      connections,
      kind: "source",
      fits: ({ type, connectors }) => connectors.source || HOLD_FILES.includes(type),
      value: connection,
      onChange: (name) => change({ connection: name, schema: "", config: undefined }),
    }),
    !connection &&
      TextField({ label: "Table", required: true, placeholder: "warehouse.bronze.orders", ...bind("lake") }),
    holdsFiles &&
      TextField({ label: "Files", required: true, placeholder: "exports/customers.csv", ...bind("files") }),
    connection &&
      !holdsFiles &&
      Fragment(
        div(
          { className: "columns" },
          SchemaField({ connection: connections.named(connection), ...bind("schema") }),
          TextField({ label: "Table", hint: "Empty to choose from a list next.", ...bind("table") }),
        ),
        ConnectorSettings({ key: connection, connection: connections.named(connection), ...bind("config") }),
      ),
  );
});

const numberOf = (text) => (text === "" || text === undefined ? undefined : Number(text));

export const SourceSettings = component(function SourceSettings({ name, onClose }) {
  const project = useProject();
  const go = useGo();
  const source = project.sources[name];
  const { from } = source;
  const connection = useConnections().named(from?.connection);
  const [values, bind] = useFields({
    ...from,
    ...source,
    table: source.table,
    exclude: source.exclude?.join("\n"),
    nullValues: from?.nullValues?.join(", "),
  });
  const edited = (before) => {
    const { description, table, where, dateOrder, decimalMark, delimiter, encoding, schema } = values;
    const extraction = values.extraction && (before.extraction ?? {});
    const common = { ...before, description, table, extraction, exclude: linesOf(values.exclude) };
    if (!from?.files) {
      const origin = from && filled({ ...before.from, schema, config: values.config });
      return filled({ ...common, where, dateOrder, decimalMark, from: origin });
    }
    const layout = {
      sheet: values.sheet,
      headerRow: numberOf(values.headerRow),
      footerRows: numberOf(values.footerRows),
    };
    const spelling = {
      dateOrder,
      decimalMark,
      delimiter,
      encoding,
      nullValues: commaList(values.nullValues),
    };
    return filled({ ...common, from: filled({ ...before.from, ...layout, ...spelling }) });
  };
  const number = { type: "number", min: 0, max: 1000 };
  return EntryDialog(
    {
      section: "sources",
      noun: "source",
      name,
      wide: true,
      edited,
      removing: {
        mappings: removal(Object.keys(project.mappingsOf(name)).map((column) => `${name}/${column}`)),
      },
      consequence: "Its mappings go with it.",
      onSaved: useOpenSource(),
      onDeleted: () => go(project.page("sources")),
      onClose,
    },
    TextField({ label: "Description", ...bind("description") }),
    !source.knowledge &&
      div(
        { className: "columns" },
        from && !from.files && SchemaField({ connection, ...bind("schema") }),
        from?.files && TextField({ label: "Sheet", hint: "Needed if there are several.", ...bind("sheet") }),
        from?.connection &&
          TextField({ label: "Table", hint: "Needed if there are several.", ...bind("table") }),
        SelectField({
          label: "Order of dates",
          blank: "Refuse doubtful ones",
          options: DATE_ORDERS,
          ...bind("dateOrder"),
        }),
        SelectField({
          label: "Decimal mark",
          blank: "Refuse doubtful numbers",
          options: DECIMAL_MARKS,
          ...bind("decimalMark"),
        }),
        from?.files &&
          Fragment(
            TextField({
              label: "Row of the headings",
              hint: "From 1, or 0 if there is none.",
              ...number,
              ...bind("headerRow"),
            }),
            TextField({
              label: "Rows to drop at the end",
              hint: "Such as totals.",
              ...number,
              ...bind("footerRows"),
            }),
            TextField({ label: "Values that mean empty", placeholder: "NA, #N/A", ...bind("nullValues") }),
            SelectField({
              label: "CSV delimiter",
              blank: "Recognise it",
              options: DELIMITERS,
              ...bind("delimiter"),
            }),
            TextField({
              label: "Encoding",
              placeholder: "utf-8",
              hint: "Excel often saves CSV as cp1252.",
              ...bind("encoding"),
            }),
          ),
      ),
    !from?.files &&
      TextField({
        label: "Only rows where",
        hint: "A condition in the source's own SQL.",
        code: true,
        ...bind("where"),
      }),
    from && !from.files && ConnectorSettings({ connection, ...bind("config") }),
    !source.knowledge &&
      TextField({ label: "Columns not to read", hint: "One on each line.", rows: 2, ...bind("exclude") }),
    project.hasModel &&
      !(source.knowledge || source.enrichment) &&
      CheckField({
        label: "Its rows are messages, from which the language model extracts the elements",
        ...bind("extraction"),
      }),
  );
});
