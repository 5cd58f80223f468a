// The settings of a connection that has a connector, new or saved.
import { only } from "../forms/schema.js";
import { SchemaForm } from "../forms/schema_form.js";
import { rpc } from "../kit/api.js";
import { Button, SelectField, TextField } from "../kit/controls.js";
import { FormDialog } from "../kit/dialogs.js";
import { useAction } from "../kit/hooks.js";
import { Notice, Problem } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { tryConnection } from "./trial.js";

const { div } = tags;
const SELDOM_SET =
  /^(manage_publication|publication|key_header|key_param|client_id|client_secret|auth_url|scope|audience|session_token|ca_certificate|auth_source|srv|path_style)$/;
// Without one of these, there is nothing to ask such a source for.
const WHAT_TO_READ = ["files", "urls", "resources"];
const FIRST = ["connection_method", "dsn", "host", "port", "database_name"];
const LABELS = {
  connection_method: "Connect with",
  dsn: "URL",
  database_name: "Database",
  base_url: "Base URL",
};

/** The connection's own settings, and its nodes', which it may hold as their defaults. */
function schemaOf({ settings, node }) {
  const ofNode = Object.entries(node.properties).filter(([key]) => !(key in settings.properties));
  const first = FIRST.filter((key) => key in settings.properties);
  const properties = {
    ...only(settings, first).properties,
    ...settings.properties,
    ...Object.fromEntries(ofNode),
  };
  // Its description is of leaving it out, which this form never does.
  properties.connection_method &&= {
    ...properties.connection_method,
    description: "Separate fields, or one URL.",
  };
  return { ...settings, properties, $defs: { ...node.$defs, ...settings.$defs } };
}

/** Fills in each choice that other settings depend on: by those that are set, or else as most of them want. */
function withChoices({ properties }, config, stored) {
  const conditions = Object.entries(properties).filter(([, each]) => each["x-when"]);
  const weight = (when) =>
    conditions
      .filter(([, each]) => each["x-when"].field === when.field && each["x-when"].value === when.value)
      .reduce((sum, [key]) => sum + (key in config || stored.includes(key) ? 100 : 1), 0);
  const open = conditions
    .map(([, each]) => each["x-when"])
    .filter(({ field }) => properties[field].default == null);
  const choices = open
    .toSorted((one, other) => weight(one) - weight(other))
    .map(({ field, value }) => [field, value]);
  return { ...Object.fromEntries(choices), ...config };
}

/** `saved` is the ingestion API's connection, if this edits one. `onBack` returns to the library. */
export const ConnectorForm = component(function ConnectorForm({
  connector,
  saved,
  group: given,
  onSaved,
  onBack,
  onClose,
}) {
  const { groups } = useMe();
  const { name: connectorName, kind } = connector;
  const schema = schemaOf(connector);
  const stored = Object.keys(saved?.secretRefs ?? {});
  const [name, setName] = useState(saved?.name ?? "");
  const [group, setGroup] = useState(given ?? groups[0]);
  const [config, setConfig] = useState(() => withChoices(schema, saved?.config ?? {}, stored));
  const [errors, setErrors] = useState({});
  const [tested, setTested] = useState();
  const subject = { connector: connectorName, kind, connectionId: saved?.id };

  const validate = async () => {
    const answer = await rpc("ValidateConfig", { ...subject, config });
    setErrors(Object.fromEntries(answer.errors.map(({ field, message }) => [field, message])));
    if (!answer.valid)
      throw new Error(answer.errors.map(({ field, message }) => `${field}: ${message}`).join("\n"));
  };
  const test = useAction(async () => {
    setTested();
    await validate();
    setTested({ config, text: await tryConnection({ ...subject, ownerGroup: group, config }) });
  });
  const save = async () => {
    await validate();
    const isInUse = ([path]) => {
      const when = schema.properties[path]?.["x-when"];
      return !when || config[when.field] === undefined || String(config[when.field]) === when.value;
    };
    const fields = { connector: connectorName, kind, name, config };
    const secretRefs = Object.fromEntries(Object.entries(saved?.secretRefs ?? {}).filter(isInUse));
    const { connection } = await (saved
      ? rpc("UpdateConnection", {
          connection: { ...fields, id: saved.id, version: saved.version, secretRefs },
        })
      : rpc("CreateConnection", fields, { headers: { "Nova-Owner-Group": group } }));
    onSaved(connection);
  };

  const usual = Object.keys(connector.settings.properties).filter((key) => !SELDOM_SET.test(key));
  return FormDialog(
    {
      title: saved
        ? `Edit ${saved.name}`
        : `New ${connector.title} ${kind === "source" ? "source" : "destination"}`,
      wide: true,
      onSubmit: save,
      done: "The connection is saved.",
      onClose,
      actions: Fragment(
        onBack && Button({ kind: "quiet", onClick: onBack }, "Back"),
        Button(
          { "aria-disabled": test.busy, onClick: () => test.busy || test.run() },
          test.busy ? "Testing…" : "Test",
        ),
      ),
    },
    div(
      { className: "fields" },
      TextField({
        label: "Name",
        required: true,
        maxLength: 200,
        placeholder: "Such as Shop",
        value: name,
        onChange: setName,
      }),
      !saved &&
        !given &&
        groups.length > 1 &&
        SelectField({ label: "Owner group", value: group, options: groups, onChange: setGroup }),
    ),
    SchemaForm({
      schema,
      value: config,
      onChange: setConfig,
      errors,
      stored,
      labels: LABELS,
      upFront: [...usual, ...WHAT_TO_READ],
    }),
    div({ role: "status" }, tested?.config === config && Notice({ tone: "good" }, tested.text)),
    Problem({ title: "The test failed", error: test.error }),
  );
});
