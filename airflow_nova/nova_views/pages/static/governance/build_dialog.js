// A source from a brief: describe it, have it built, look at the preview, and create it.
import { get, path, post } from "../kit/api.js";
import { Button, Form, SelectField, TextField } from "../kit/controls.js";
import { Dialog } from "../kit/dialogs.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Badge, Code, Empty, Loaded, Notice } from "../kit/layout.js";
import { component, tags, useState } from "../kit/react.js";
import { ConnectionField, useConnections } from "./connection_fields.js";
import { useProject } from "./context.js";
import { Group, NameField } from "./fields.js";
import { filled } from "./patches.js";
import { useOpenSource } from "./source_dialogs.js";
import { WideTable } from "./wide_table.js";

const { code, details, div, input, label, li, ol, p, span, strong, summary } = tags;

export const NoModel = component(({ children }) =>
  Empty(
    { title: "No language model is configured" },
    "Ask an administrator to set ",
    code("model_url"),
    " and ",
    code("model_name"),
    " under ",
    code("[nova]"),
    " in airflow.cfg, for any service that speaks OpenAI's chat completions. ",
    children,
  ),
);

const Brief = component(function Brief({ masters, fields: [values, bind, change], onBuilt, onClose }) {
  const project = useProject();
  const [isBuilding, setBuilding] = useState(false);
  const master = masters.find(({ name }) => name === values.master) ?? masters[0];
  const connections = useConnections();
  const build = async () => {
    const { brief, connection, source } = values;
    setBuilding(true);
    try {
      onBuilt(
        await post(project.api + path`/masters/${master.name}/build`, filled({ brief, connection, source })),
      );
    } finally {
      setBuilding(false);
    }
  };
  const choice = ({ name, title, description }) =>
    label(
      { key: name, className: "option" },
      input({
        type: "radio",
        name: "master",
        checked: name === master.name,
        onChange: () => change({ master: name, connection: "", source: "" }),
      }),
      span(strong(title), span({ className: "hint" }, description)),
    );
  return Form(
    {
      onSubmit: build,
      submit: isBuilding ? "Building…" : "Build",
      actions: Button({ onClick: onClose }, "Cancel"),
    },
    Group({ title: "Kind of source" }, div({ className: "columns" }, masters.map(choice))),
    TextField({
      label: "Brief",
      hint: "Say what you want, with any address. Leave out passwords and keys.",
      placeholder: master.example,
      required: true,
      rows: 3,
      maxLength: 4000,
      ...bind("brief"),
    }),
    master.connectionTypes.length > 0 &&
      ConnectionField({
        label: "Connection, for documents or what needs signing in",
        blank: "None",
        connections,
        kind: "source",
        fits: ({ type }) => master.connectionTypes.includes(type),
        ...bind("connection"),
      }),
    master.extendsSource &&
      SelectField({
        label: "Source to enrich",
        blank: "The one that the brief names",
        options: Object.keys(project.sources),
        ...bind("source"),
      }),
    div(
      { role: "status" },
      isBuilding &&
        Notice(
          "Trying the source and asking the model. This can take a few minutes, and creates nothing yet.",
        ),
    ),
  );
});

const Preview = component(function Preview({ preview, onBack, onClose }) {
  const project = useProject();
  const open = useOpenSource();
  const [name, setName] = useState(preview.name);
  const create = async () => {
    await post(`${project.api}/built-sources`, { draft: preview.draft, name });
    await open(name);
    onClose();
  };
  const step = ({ by, outcome }, key) =>
    li(
      { key },
      Badge({ tone: by === "model" ? "info" : "good" }, by === "model" ? "Chosen" : "Tried"),
      " ",
      outcome,
    );
  return Form(
    { onSubmit: create, submit: "Create", actions: Button({ onClick: onBack }, "Back to the brief") },
    Notice({ tone: "good" }, "The source works, and gave these rows. Check that they are what you meant."),
    WideTable({ label: "Preview", columns: preview.columns, rows: preview.rows }),
    details(
      summary("How it was built"),
      div(
        { className: "stack" },
        ol(preview.steps.map(step)),
        Code({ label: "Configuration" }, preview.yaml),
      ),
    ),
    NameField({ value: name, onChange: setName, autoFocus: true }),
    preview.connection &&
      p(
        { className: "muted" },
        `It reads through your group's connection to ${preview.connection.baseUrl}, which is made if need be.`,
      ),
  );
});

export const BuildDialog = component(function BuildDialog({ master, onClose }) {
  const { hasModel } = useProject();
  const known = useLoad(() => get("/governance/masters"), []);
  const fields = useFields({ master });
  const [preview, setPreview] = useState();
  const content = ({ masters }) =>
    preview
      ? Preview({ preview, onBack: () => setPreview(), onClose })
      : Brief({ masters, fields, onBuilt: setPreview, onClose });
  return Dialog(
    { title: preview ? "Preview the source" : "Build a source with AI", wide: hasModel, onClose },
    hasModel
      ? Loaded({ from: known }, content)
      : NoModel("Until then you can upload a file or connect a table."),
  );
});
