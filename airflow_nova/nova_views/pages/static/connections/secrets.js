// Replacing a secret, reading one in an emergency, and the log of such reads.
import { SchemaForm } from "../forms/schema_form.js";
import { get, path, post, put } from "../kit/api.js";
import { Button, Form, TextField } from "../kit/controls.js";
import { Dialog, FormDialog } from "../kit/dialogs.js";
import { When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Code, Empty, Facts, Loaded, Notice } from "../kit/layout.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Table } from "../kit/tables.js";

const { div, p } = tags;

const addressOf = ({ scope, ownerGroup, name }) =>
  scope === "group" ? path`/connections/group/${ownerGroup}/${name}` : path`/connections/${scope}/${name}`;

export const Rotation = component(function Rotation({ connection, onDone, onClose }) {
  const [secret, setSecret] = useState({});
  const { secretKeys, scope, title } = connection;
  const isWhole = scope === "managed";
  const properties = Object.fromEntries(secretKeys.map((key) => [key, { type: "string", writeOnly: true }]));
  const schema = { type: "object", properties, required: isWhole ? secretKeys : [] };
  const onSubmit = () => put(`${addressOf(connection)}/secret`, { secret }).then(onDone);
  return FormDialog(
    {
      title: `Rotate the secret of ${title}`,
      submit: "Rotate",
      done: "The secret is replaced.",
      onSubmit,
      onClose,
    },
    p(
      isWhole ? "Give every field again." : "Fields that you leave empty stay as they are.",
      " The next task gets the new values.",
    ),
    SchemaForm({ schema, value: secret, onChange: setSecret, stored: isWhole ? [] : secretKeys }),
  );
});

export const BreakGlass = component(function BreakGlass({ connection, onDone, onClose }) {
  const [reason, setReason] = useState("");
  const [fields, setFields] = useState();
  const read = async () => {
    setFields((await post(`${addressOf(connection)}/break-glass`, { reason })).fields);
    onDone();
  };
  const asking = () =>
    Form(
      {
        onSubmit: read,
        submit: "Show the secret",
        kind: "danger",
        actions: Button({ onClick: onClose }, "Cancel"),
      },
      Notice(
        { tone: "warn" },
        `This is for emergencies. The group ${connection.ownerGroup} will see your name and your reason.`,
      ),
      TextField({
        label: "Reason",
        hint: "At least 20 characters.",
        rows: 3,
        required: true,
        minLength: 20,
        maxLength: 1000,
        value: reason,
        onChange: setReason,
      }),
    );
  const showing = () =>
    Fragment(
      p("It is shown only now. Ask the group to rotate it afterwards."),
      Facts({
        facts: Object.fromEntries(
          Object.entries(fields).map(([label, value]) => [label, Code({ label }, value)]),
        ),
        className: "stack",
      }),
      div({ className: "row end" }, Button({ autoFocus: true, onClick: onClose }, "Done")),
    );
  return Dialog({ title: `Break the glass on ${connection.title}`, onClose }, fields ? showing() : asking());
});

export const BreakGlassLog = component(function BreakGlassLog() {
  const log = useLoad(() => get("/connections/break-glass-log"), []);
  return Loaded({ from: log }, ({ events }) =>
    Table({
      label: "Emergency reads",
      rows: events,
      empty: Empty(
        { title: "Nobody has broken the glass" },
        "Each try by an administrator to read a secret is listed here.",
      ),
      columns: [
        { title: "When", cell: ({ at }) => When({ at }) },
        { title: "Administrator", cell: ({ admin }) => admin },
        {
          title: "Connection",
          cell: ({ ownerGroup, connection }) => [ownerGroup, connection].filter(Boolean).join(" / "),
        },
        { title: "Reason", cell: ({ reason }) => reason },
        { title: "Outcome", cell: ({ outcome }) => Badge({}, outcome) },
      ],
    }),
  );
});
