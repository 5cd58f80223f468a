// The facts that a model derived, the least certain first, for a person to confirm or correct.
import { get, path, post } from "../kit/api.js";
import { ActionButton, SelectField, TextField } from "../kit/controls.js";
import { FormDialog } from "../kit/dialogs.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Badge, Empty, Loaded } from "../kit/layout.js";
import { Pager } from "../kit/pager.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Table, Value } from "../kit/tables.js";
import { NoModel } from "./build_dialog.js";
import { useProject } from "./context.js";
import { EditButton, ForEditors, OnlyOnMain, Text } from "./entries.js";
import { NoRun } from "./runs.js";

const { div, p } = tags;
const PAGE_SIZE = 50;
const TONES = { unconfirmed: "warn", confirmed: "good", failed: "bad" };

const Correction = component(function Correction({ row, definition, confirm, onClose }) {
  const [value, setValue] = useState(row.value ?? "");
  const field = { label: "Right value", value, onChange: setValue };
  return FormDialog(
    {
      title: `The ${row.fact} of ${row.record}`,
      submit: "Confirm",
      onSubmit: () => confirm({ ...row, value }),
      onClose,
    },
    p(definition.prompt),
    definition.choices
      ? SelectField({ ...field, blank: "None", options: definition.choices })
      : TextField(field),
  );
});

const Facts = component(function Facts({ source, status }) {
  const project = useProject();
  const [offset, setOffset] = useState(0);
  const address = project.root + path`/sources/${source}/facts`;
  const loaded = useLoad(() => get(address, { status, offset, limit: PAGE_SIZE }), [offset], { keep: true });
  if (loaded.error?.status === 409) {
    return project.hasModel
      ? NoRun({ title: "No facts yet" }, "Each run has the model derive them for new and changed records.")
      : NoModel();
  }
  const confirm = async ({ record, fact, value }) => {
    await post(address, { facts: [{ record, fact, value }] });
    loaded.reload();
  };
  const actions = (row) => {
    const named = (verb) => ({ kind: "small", "aria-label": `${verb} the ${row.fact} of ${row.record}` });
    const definition = project.sources[source].enrichment.facts[row.fact];
    return div(
      { className: "row end" },
      row.status === "unconfirmed" &&
        ForEditors(
          ActionButton({ ...named("Confirm"), act: () => confirm(row), done: "Confirmed." }, "Confirm"),
        ),
      EditButton(
        { ...named("Correct"), dialog: (onClose) => Correction({ row, definition, confirm, onClose }) },
        "Correct",
      ),
    );
  };
  const columns = [
    { title: "Record", cell: (row) => Text(row.record) },
    { title: "Fact", cell: (row) => row.fact },
    { title: "Value", cell: (row) => Value(row.value) },
    {
      title: "Confidence",
      number: true,
      cell: (row) => row.confidence !== null && `${Math.round(row.confidence * 100)}%`,
    },
    { title: "Status", cell: (row) => Badge({ tone: TONES[row.status] }, row.status) },
    { title: "Note", cell: (row) => Text(row.problem ?? (row.confirmedBy && `By ${row.confirmedBy}`)) },
    { title: "Actions", hideTitle: true, cell: actions },
  ];
  const empty = Empty({ title: `No ${status} facts` }, "Choose another status to see the rest.");
  return Loaded({ from: loaded }, ({ facts, hasMore }) =>
    Fragment(
      Table({
        label: "Derived facts",
        columns,
        rows: facts,
        keyOf: (row) => `${row.fact}/${row.record}`,
        empty,
      }),
      Pager({ offset, size: PAGE_SIZE, shown: facts.length, hasMore, onChange: setOffset }),
    ),
  );
});

export const FactReview = component(function FactReview({ sources }) {
  const [values, bind] = useFields({ source: sources[0], status: "unconfirmed" });
  return OnlyOnMain(
    { what: "Facts are reviewed", page: "review?view=facts" },
    div(
      { className: "row inline" },
      SelectField({ label: "Source", options: sources, ...bind("source") }),
      SelectField({ label: "Status", options: Object.keys(TONES), ...bind("status") }),
      p({ className: "muted" }, "No run changes a confirmed fact. The targets get it with the next one."),
    ),
    Facts({ key: JSON.stringify(values), ...values }),
  );
});
