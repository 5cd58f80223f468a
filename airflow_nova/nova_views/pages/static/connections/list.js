// The connections that one may see, with what one may do to each.
import { rpc, withQuery } from "../kit/api.js";
import { ActionButton, Button } from "../kit/controls.js";
import { ConfirmButton, DialogButton, LoadedDialog } from "../kit/dialogs.js";
import { moment, When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Empty, Loaded } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { useMe } from "../kit/me.js";
import { component, tags } from "../kit/react.js";
import { toast } from "../kit/toasts.js";
import { ConnectorForm } from "./connector_form.js";
import { BreakGlass, Rotation } from "./secrets.js";
import { connectorOf, tryConnection } from "./trial.js";

const { div, p, span, strong } = tags;
const PLACES = ["host", "account", "project", "bucket", "baseUrl", "bootstrapServers", "path", "uri"];

function placeOf({ config, isLake, secretKeys }) {
  if (secretKeys.includes("dsn")) return "In its secret URL";
  if (isLake) return "Nova's lake";
  const place = PLACES.map((key) => config[key]).find(Boolean);
  return place
    ? place + (config.port ? `:${config.port}` : "") + (config.database ? `/${config.database}` : "")
    : "–";
}

const ownerOf = ({ scope, ownerGroup, usableBy }) =>
  ({ group: ownerGroup, personal: "Only you", managed: `Managed, for ${usableBy?.join(", ")}` })[scope];

const Editing = component(function Editing({ connection, connector, onSaved, onClose }) {
  const read = useLoad(() => rpc("GetConnection", { id: connection.id }), []);
  return LoadedDialog({ from: read, title: `Edit ${connection.title}`, onClose }, ({ connection: saved }) =>
    ConnectorForm({ connector, saved, group: connection.ownerGroup ?? "", onSaved, onClose }),
  );
});

const Actions = component(function Actions({ connection, connector, reload }) {
  const { is_admin: isAdmin } = useMe();
  const { id, title, scope, member, secretKeys, ownerGroup, connectors, isLake } = connection;
  const isOwn = connection.managedBy !== "other";
  const named = (verb) => ({ kind: "small", "aria-label": `${verb} ${title}` });
  const dialog = (verb, make) => DialogButton({ ...named(verb), dialog: make }, verb);
  const test = async () =>
    toast(await tryConnection({ connectionId: id, connector: connector.name, kind: connector.kind }));
  const deletion = {
    ...named("Delete"),
    kind: "small danger",
    question: `Delete ${title}?`,
    consequence: "Its secret is erased. A connection that a pipeline uses cannot be deleted.",
    act: () => rpc("DeleteConnection", { id }).then(reload),
    done: "The connection is deleted.",
  };
  const load = withQuery("loads/new", { connection: id, group: ownerGroup });
  return div(
    { className: "row end tight unbroken" },
    member && scope === "group" && connectors.source && Button({ ...named("Load from"), to: load }, "Load"),
    member && connector && !isLake && ActionButton({ ...named("Test"), act: test }, "Test"),
    member &&
      isOwn &&
      connector &&
      dialog("Edit", (onClose) => Editing({ connection, connector, onSaved: reload, onClose })),
    member &&
      isOwn &&
      secretKeys.length > 0 &&
      dialog("Rotate", (onClose) => Rotation({ connection, onDone: reload, onClose })),
    isAdmin &&
      scope === "group" &&
      secretKeys.length > 0 &&
      dialog("Break glass", (onClose) => BreakGlass({ connection, onDone: reload, onClose })),
    isOwn ? ConfirmButton(deletion, "Delete") : Badge({}, "managed outside Nova"),
  );
});

function nameCell({ title, name, sync, breakGlass }) {
  return div(
    { className: "connection-name" },
    strong({ className: "value" }, title),
    name !== title && p({ className: "hint mono clip" }, name),
    sync?.ready === false && p({ className: "hint wrong" }, sync.message),
    breakGlass &&
      p(
        { className: "hint wrong" },
        `${breakGlass.by} read the secret on ${moment(breakGlass.at)}: “${breakGlass.reason}”. Rotate it.`,
      ),
  );
}

export const ConnectionList = component(function ConnectionList({ listing, library, create }) {
  const typeOf = (connection) => connectorOf(connection, library)?.title ?? connection.type;
  const typeCell = (connection) => {
    const { source, sink } = connection.connectors;
    const role =
      source && !sink ? (connection.isCdc ? "CDC source" : "source") : sink && !source && "destination";
    return span(typeOf(connection), " ", role && Badge({}, role));
  };
  const textOf = (each) => [each.title, each.name, typeOf(each), placeOf(each), ownerOf(each)].join(" ");
  const table = ({ connections }) =>
    Listing({
      label: "Connections",
      rows: connections,
      textOf,
      keyOf: ({ id }) => id,
      empty: Empty(
        { title: "No connections yet", action: create },
        "Connect a database, a bucket or an API, and then load its tables.",
      ),
      columns: [
        { title: "Name", sort: ({ title }) => title, cell: nameCell },
        { title: "Type", sort: typeOf, cell: typeCell },
        { title: "Address", cell: (each) => span({ className: "value mono" }, placeOf(each)) },
        { title: "Used by", sort: ownerOf, cell: ownerOf },
        { title: "Rotated", cell: ({ lastRotated }) => When({ at: lastRotated }) },
        {
          title: "Actions",
          hideTitle: true,
          cell: (connection) =>
            Actions({ connection, connector: connectorOf(connection, library), reload: listing.reload }),
        },
      ],
    });
  return Loaded({ from: listing }, table);
});
