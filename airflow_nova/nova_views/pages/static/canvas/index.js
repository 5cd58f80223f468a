// The pipelines that were drawn as graphs: their list, a new one, and one to edit.
import { useLibrary } from "../connections/library.js";
import { get, path, rpc } from "../kit/api.js";
import { Button, SelectField } from "../kit/controls.js";
import { ConfirmButton, DialogButton } from "../kit/dialogs.js";
import { When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Empty, Loaded, Page, Problem } from "../kit/layout.js";
import { SAVED } from "../kit/leave_guard.js";
import { Listing } from "../kit/listing.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags, useMemo, useState } from "../kit/react.js";
import { Link, Routes, useGo, useParameter, useParams } from "../kit/router.js";
import { LoadCanvas } from "./load_canvas.js";
import { Naming } from "./load_saving.js";
import { newRoute, routesOf } from "./routes.js";

const { div, p } = tags;
const TRAIL = [["Loads", "loads"]];

const List = component(function List() {
  const listing = useLoad(() => get("/canvas/loads"), []);

  const create = Button({ kind: "primary", to: "loads/new" }, "New load");
  const nameCell = ({ name, title, description }) =>
    div(Link({ to: path`loads/${name}` }, title), description && p({ className: "hint value" }, description));
  const table = ({ loads }) =>
    Listing({
      label: "Loads",
      rows: loads,
      textOf: (load) => [load.title, load.description, ...load.sources, ...load.sinks].join(" "),
      empty: Empty(
        { title: "No loads yet", action: create },
        "Connect a source, choose its tables and run. They land in the lake, ready to query.",
      ),
      columns: [
        { title: "Load", sort: (load) => load.title, cell: nameCell },
        { title: "From", cell: (load) => load.sources.join(", ") },
        { title: "To", cell: (load) => load.sinks.join(", ") },
        { title: "Group", sort: (load) => load.ownerGroup, cell: (load) => load.ownerGroup },
        { title: "Version", cell: (load) => load.version || Badge({}, "not drawn yet") },
        { title: "Changed", sort: (load) => load.changedAt, cell: (load) => When({ at: load.changedAt }) },
        {
          title: "Runs",
          hideTitle: true,
          number: true,
          cell: ({ name }) => Link({ to: path`pipelines/${name}` }, "Runs and schedule"),
        },
      ],
    });
  return Page(
    {
      title: "Loads",
      about: "Copy tables from databases, files and APIs into the lake or another database.",
      actions: create,
    },
    Loaded({ from: listing }, table),
  );
});

function firstDraft(connectionId = "") {
  const nodes = [
    { id: "source", kind: "source", connectionId, config: {} },
    { id: "lake", kind: "sink", connectionId: "", config: {} },
  ];
  return { nodes, routes: [newRoute("source", "lake")] };
}

const NewLoad = component(function NewLoad() {
  const { groups } = useMe();
  const [connectionId] = useParameter("connection");
  const [wantedGroup] = useParameter("group", groups[0]);
  const [group, setGroup] = useState(wantedGroup);
  const start = useMemo(() => firstDraft(connectionId), []);
  const library = useLibrary();
  return Page(
    {
      title: "New load",
      trail: TRAIL,
      actions:
        groups.length > 1 &&
        SelectField({ label: "Owner group", value: group, options: groups, onChange: setGroup }),
    },
    groups.length
      ? Loaded({ from: library }, (found) => LoadCanvas({ start, group, library: found }))
      : Empty(
          { title: "You are in no group" },
          "A load belongs to a group. Ask an administrator to add you to one.",
        ),
  );
});

const Saved = component(function Saved({ load, library, onSaved }) {
  const { nodes, edges } = load.graph;
  const start = useMemo(() => {
    const own = nodes.map(({ id, kind, connection, config }) => ({
      id,
      kind,
      connectionId: connection,
      config,
    }));
    return load.version ? { nodes: own, routes: routesOf(edges) } : firstDraft();
  }, []);
  return LoadCanvas({ load, start, group: load.ownerGroup, library, onSaved });
});

const OneLoad = component(function OneLoad() {
  const { name } = useParams();
  const go = useGo();
  const opened = useLoad(() => get(path`/canvas/loads/${name}`), [name]);
  const library = useLibrary();
  const load = opened.data;
  const rename = (onClose) =>
    Naming({
      title: "Rename this load",
      name: load.title,
      description: load.description,
      onSubmit: (names) => rpc("UpdatePipeline", { pipelineId: load.id, ...names }).then(opened.reload),
      onClose,
    });
  const deletion = {
    kind: "danger",
    question: "Delete this load?",
    consequence: "It stops running. The tables that it loaded stay.",
    act: () => rpc("DeletePipeline", { id: load.id }).then(() => go("loads", SAVED)),
    done: "The load is deleted.",
  };
  return Page(
    {
      title: load?.title ?? name,
      trail: TRAIL,
      about: load?.description,
      badges: load?.version > 0 && Badge({}, `version ${load.version}`),
      actions:
        load &&
        Fragment(
          Button({ to: path`pipelines/${name}` }, "Runs and schedule"),
          !load.readOnly &&
            Fragment(DialogButton({ dialog: rename }, "Rename"), ConfirmButton(deletion, "Delete")),
        ),
    },
    Problem({ error: library.error, retry: library.reload }),
    Loaded(
      { from: opened },
      () =>
        library.data &&
        Saved({ key: `${load.id} ${load.version}`, load, library: library.data, onSaved: opened.reload }),
    ),
  );
});

export default function Loads() {
  return Routes({ routes: { "": List(), new: NewLoad(), ":name": OneLoad() } });
}
