// Adding an end to a load, and its settings.
import { NewConnection } from "../connections/new_connection.js";
import { Tiles } from "../connections/tiles.js";
import { SchemaForm } from "../forms/schema_form.js";
import { Button, SelectField } from "../kit/controls.js";
import { DialogButton } from "../kit/dialogs.js";
import { component, Fragment, tags } from "../kit/react.js";
import { isLake } from "./load_graph.js";

const { div, p } = tags;
const LAKE_LABELS = { namespace: "Schema", nova_catalog: "Catalog" };
const SELDOM_SET =
  /^(snapshot_mode|server_id|mode|truncate_times|encoding|delimiter|sheet|header_row|footer_rows|null_values|requests_per_second|timeout_seconds|retries|max_.*|at_max_pages|headers)$/;

const fitting = (graph, kind) => graph.connections.filter((each) => each.connectors[kind] && !each.isLake);

/** The library, behind the group's own connections. `onAdd` is given a connection's id, or "" for the lake. */
export const AddEnd = component(function AddEnd({ graph, group, kind, onAdd }) {
  const title = kind === "source" ? "Add a source" : "Add a destination";
  const dialog = (onClose) => {
    const tile = (connection) => ({
      key: connection.id,
      title: connection.title,
      text: graph.connector({ kind, connectionId: connection.id })?.title,
    });
    const lake = {
      key: "",
      title: "Lake",
      text: "Iceberg tables that you can query here. It needs no connection.",
    };
    const tiles = [...(kind === "sink" ? [lake] : []), ...fitting(graph, kind).map(tile)];
    const onChoose = (id) => {
      onAdd(id);
      onClose();
    };
    const ready = (search) => Tiles({ title: "Ready to use", tiles, search, onChoose });
    return NewConnection({ title, group, kind, ready, onClose, onCreated: ({ id }) => onAdd(id) });
  };
  return DialogButton({ dialog }, title);
});

export const EndPanel = component(function EndPanel({
  graph,
  group,
  node,
  errors,
  onChange,
  onConnect,
  onNext,
}) {
  const { kind } = node;
  const connector = graph.connector(node);
  const connection = graph.connection(node);
  const choices = graph.connections.filter(
    (each) => each === connection || fitting(graph, kind).includes(each),
  );
  const isWaiting = kind === "source" && !connection;
  const dialog = (onClose) => NewConnection({ group, kind, onClose, onCreated: ({ id }) => onConnect(id) });
  const settings = Object.keys(connector?.node.properties ?? {});
  return Fragment(
    isWaiting &&
      !choices.length &&
      p(`The group ${group} has no source yet. Connect a database, a bucket or an API.`),
    div(
      { className: "row bottom" },
      (choices.length > 0 || kind === "sink") &&
        SelectField({
          label: "Connection",
          value: connection?.id,
          blank: kind === "sink" ? "None: Nova's lake" : isWaiting ? "Choose…" : undefined,
          options: choices.map(({ id, title }) => [id, title]),
          onChange: onConnect,
        }),
      DialogButton({ kind: isWaiting ? "primary" : undefined, dialog }, "New connection"),
      connection && kind === "source" && onNext && Button({ onClick: onNext }, "Choose tables"),
    ),
    settings.length > 0 &&
      SchemaForm({
        key: node.connectionId,
        schema: connector.node,
        value: node.config,
        errors: { ...errors, "": undefined },
        labels: isLake(node) ? LAKE_LABELS : {},
        upFront: settings.filter((key) => !SELDOM_SET.test(key)),
        onChange: (config) => onChange({ ...node, config }),
      }),
  );
});
