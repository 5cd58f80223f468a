// Which of a source's tables a route loads, and how each is read.
import { post } from "../kit/api.js";
import { Button, CheckField, SearchField, SelectField, TextField } from "../kit/controls.js";
import { count, matches, plural } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Empty, Loaded, Notice } from "../kit/layout.js";
import { component, tags, useState } from "../kit/react.js";
import { Table } from "../kit/tables.js";
import { choiceOf, named, withTables } from "./routes.js";

const { div, p, span } = tags;
const WRITES = {
  replace: "Replace: each run replaces the table",
  upsert: "Upsert: update rows by their key",
  append: "Append: add every row that is read",
  merge: "Merge: keep the table equal to its source",
};

/** `write` is `{usual, possible}`, and `findings` maps a table to what validation said of it. */
export const TablePicker = component(function TablePicker(props) {
  const { source, route, isCdc, write, findings, onChange, onSplit } = props;
  const asked = { connectionId: source.connectionId, config: source.config };
  const survey = useLoad((signal) => post("/canvas/tables", asked, { signal }), [asked]);
  const repeating = [...findings].filter(([, finding]) => finding.wouldRepeat).map(([name]) => name);
  const split = () => {
    const { tables } = survey.data;
    const leaving = new Set(repeating);
    const own = [...named(route, tables).tables].filter(([name]) => leaving.has(name));
    onSplit(withTables(route, tables, new Map(repeating.map((name) => [name, undefined]))), new Map(own));
  };
  return div(
    { className: "stack picker" },
    div(
      { className: "row bottom" },
      SelectField({
        label: "Write mode",
        value: route.write === write.usual ? "" : route.write,
        blank: WRITES[write.usual],
        options: write.possible.filter((mode) => mode !== write.usual).map((mode) => [mode, WRITES[mode]]),
        onChange: (mode) => onChange({ ...route, write: mode || null }),
      }),
      survey.data &&
        CheckField({
          label: "Load every table, also those that appear later",
          value: route.every,
          onChange: (isEvery) =>
            onChange(isEvery ? { ...route, every: "full" } : named(route, survey.data.tables)),
        }),
    ),
    survey.data &&
      repeating.length > 0 &&
      Notice(
        { tone: "warn" },
        div(
          { className: "row" },
          `${plural(repeating.length, "table")} without a key cannot be upserted, and a link has one write mode.`,
          Button({ kind: "small", onClick: split }, "Replace them by a second link"),
        ),
      ),
    Loaded({ from: survey }, (found) => Tables({ ...found, route, isCdc, findings, onChange })),
  );
});

const Tables = component(function Tables({ tables, keepsPosition, route, isCdc, findings, onChange }) {
  const [search, setSearch] = useState("");
  const shown = tables.filter(({ name }) => matches(name, search));
  const choice = (table) => choiceOf(route, table);
  const change = (some, settingsOf, subject) => {
    const next = withTables(route, tables, new Map(some.map((table) => [table.name, settingsOf(table)])));
    // Replacing a table with only its new rows is never meant.
    const isIncremental = some.some((table) => settingsOf(table)?.read === "incremental");
    onChange(isIncremental && next.write === "replace" ? { ...next, write: null } : next, subject);
  };
  const set = (table, parts, subject) => change([table], () => ({ ...choice(table), ...parts }), subject);
  const advised = (table) => table.cursors.find((cursor) => cursor.isRecommended)?.name;
  const incremental = (table) => ({ ...choice(table), read: "incremental", cursor: advised(table) });
  const improvable = shown.filter(
    (table) => choice(table)?.read === "full" && advised(table) && table.key.length,
  );

  const nameCell = (table) =>
    div(
      CheckField({
        label: table.name,
        value: choice(table),
        onChange: (isOn) => change([table], () => (isOn ? { read: "full" } : undefined)),
      }),
      !table.isSelectable && span(" ", Badge({}, table.isMissing ? "not in the source" : "by name only")),
      findings.has(table.name) &&
        p(
          { className: findings.get(table.name).isError ? "hint wrong" : "hint" },
          findings.get(table.name).message,
        ),
    );
  const readCell = (table) =>
    SelectField({
      label: `Read mode of ${table.name}`,
      hideLabel: true,
      value: choice(table).read,
      options: [
        ["full", "Full"],
        ...(keepsPosition || table.cursors.length || choice(table).read !== "full"
          ? [["incremental", "Incremental"]]
          : []),
      ],
      onChange: (read) => set(table, read === "full" ? { read } : incremental(table)),
    });
  const cursorOf = (table) =>
    table.cursors.find(({ name }) => name === (choice(table).cursor ?? advised(table)));
  const cursorCell = (table) =>
    choice(table).read === "full"
      ? advised(table) && span({ className: "hint" }, `${advised(table)} would do`)
      : SelectField({
          label: `Cursor of ${table.name}`,
          hideLabel: true,
          value: cursorOf(table)?.name,
          hint: cursorOf(table)?.warning,
          blank: cursorOf(table) ? undefined : "Choose…",
          options: table.cursors.map(({ name, isRecommended }) => [
            name,
            isRecommended ? `${name} (recommended)` : name,
          ]),
          onChange: (cursor) => set(table, { cursor }),
        });
  const lookbackCell = (table) =>
    choice(table).read === "incremental" &&
    cursorOf(table)?.takesLookback &&
    TextField({
      label: `Lookback of ${table.name}`,
      hideLabel: true,
      type: "number",
      min: 1,
      placeholder: "300",
      value: choice(table).lookback || "",
      onChange: (text) =>
        set(table, { cursor: cursorOf(table).name, lookback: Math.trunc(text) }, `lookback ${table.name}`),
    });
  const renameCell = (table) =>
    TextField({
      label: `New name of ${table.name}`,
      hideLabel: true,
      placeholder: "The same",
      value: choice(table).name,
      onChange: (name) => set(table, { name }, `name ${table.name}`),
    });
  const ifChosen = (cell) => (table) => choice(table) && cell(table);
  const hasCursors = !isCdc && !keepsPosition;

  const known = new Set(tables.map(({ name }) => name));
  const missing = [...route.tables.keys()]
    .filter((name) => !known.has(name))
    .map((name) => ({ name, isMissing: true, key: [], cursors: [] }));
  const plain = shown.filter((table) => table.isSelectable && !choice(table));
  return div(
    { className: "stack" },
    div(
      { className: "row" },
      SearchField({ label: "Search tables", value: search, onChange: setSearch }),
      Button(
        { kind: "small", onClick: () => change(plain, () => ({ read: "full" })) },
        search ? "Select these" : "Select all",
      ),
      Button(
        { kind: "small", onClick: () => change(shown, () => undefined) },
        search ? "Clear these" : "Clear all",
      ),
      hasCursors &&
        improvable.length > 0 &&
        Button(
          { kind: "small", onClick: () => change(improvable, incremental) },
          `Read ${plural(improvable.length, "table")} incrementally, as recommended`,
        ),
      span(
        { className: "muted" },
        `${count(tables.filter(choice).length)} of ${count(tables.length)} chosen`,
      ),
    ),
    Table({
      label: "Tables",
      rows: [...missing, ...shown],
      keyOf: (table) => table.name,
      pageSize: 25,
      empty: Empty({ title: "No table matches" }, "Change the search, or the source's settings."),
      columns: [
        { title: "Table", cell: nameCell },
        { title: "Key", cell: ({ key }) => (key.length ? span({ className: "mono" }, key.join(", ")) : "–") },
        !isCdc && { title: "Read", cell: ifChosen(readCell) },
        hasCursors && { title: "Cursor", cell: ifChosen(cursorCell) },
        hasCursors && { title: "Lookback (s)", cell: ifChosen(lookbackCell) },
        { title: "Name in the destination", cell: ifChosen(renameCell) },
      ],
    }),
  );
});
