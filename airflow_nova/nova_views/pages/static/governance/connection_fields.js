// Choosing one of the group's connections, and the settings that only its connector has.
import { useLibrary } from "../connections/library.js";
import { NewConnection } from "../connections/new_connection.js";
import { only } from "../forms/schema.js";
import { SchemaForm } from "../forms/schema_form.js";
import { get, path } from "../kit/api.js";
import { SelectField, TextField } from "../kit/controls.js";
import { DialogButton } from "../kit/dialogs.js";
import { useLoad } from "../kit/hooks.js";
import { component, tags } from "../kit/react.js";
import { useProject } from "./context.js";

const { div } = tags;
const SCHEMA_KEYS = ["schema", "database"];
// The last two are for following changes, which a recipe does not do.
const NOT_IN_CONFIG = [...SCHEMA_KEYS, "snapshot_mode", "server_id"];

/** Those that the project's group may use: `{all, named(name), reload}`. */
export function useConnections() {
  const { ownerGroup } = useProject();
  const { data, reload } = useLoad(() => get(path`/canvas/groups/${ownerGroup}/connections`), [ownerGroup]);
  const all = data?.connections ?? [];
  return { all, named: (name) => all.find((each) => each.name === name), reload };
}

/** `fits(connection)` chooses those to offer, and `kind` those that a new one may be. */
export const ConnectionField = component(function ConnectionField({ connections, fits, kind, ...field }) {
  const { ownerGroup: group } = useProject();
  const options = connections.all.filter(fits).map(({ name, title, type }) => [name, `${title} (${type})`]);
  const dialog = (onClose) => NewConnection({ group, kind, onCreated: connections.reload, onClose });
  return div(
    { className: "repeated" },
    SelectField({ options, ...field }),
    DialogButton({ kind: "small", dialog }, "New connection"),
  );
});

const useConnector = (connection) =>
  useLibrary().data?.connectors.find(
    ({ name, kind }) => kind === "source" && name === connection?.connectors.source,
  );

/** Shows only for a connector that has schemas. */
export const SchemaField = component(function SchemaField({ connection, ...field }) {
  const settings = useConnector(connection)?.node.properties ?? {};
  return (
    SCHEMA_KEYS.some((key) => key in settings) &&
    TextField({ label: "Schema", hint: "Empty for the usual one.", ...field })
  );
});

export const ConnectorSettings = component(function ConnectorSettings({ connection, value = {}, onChange }) {
  const connector = useConnector(connection);
  const keys = Object.keys(connector?.node.properties ?? {}).filter((key) => !NOT_IN_CONFIG.includes(key));
  const upFront = [
    "resources",
    "urls",
    "organisations",
    "item",
    "fields",
    "source",
    "arguments",
    "query",
    "keywords",
    "since",
  ];
  return keys.length > 0 && SchemaForm({ schema: only(connector.node, keys), upFront, value, onChange });
});
