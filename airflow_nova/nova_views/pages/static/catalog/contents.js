// A catalog's schemas and grants, and a schema's tables.
import { get, patch, path, put, remove } from "../kit/api.js";
import { SearchField, SelectField, TextField } from "../kit/controls.js";
import { ConfirmButton, DialogButton, FormDialog } from "../kit/dialogs.js";
import { matches } from "../kit/format.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Badge, Card, Empty, Loaded, Page } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { component, tags, useState } from "../kit/react.js";
import { Link, useParams } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { pageOf, schemaNames, tableNames } from "./names.js";
import { LAYERS, NoTables } from "./overview.js";

const { p } = tags;
const VERBS = [
  ["browse", "browse: see names and documentation"],
  ["select", "select: also read rows"],
  ["write", "write: also change rows"],
  ["create", "create: also add tables"],
  ["manage", "manage: everything"],
];

export const trailTo = (...names) => [
  ["Catalog", "catalog"],
  ...names.map((name, index) => [name, pageOf(...names.slice(0, index + 1))]),
];

const Names = component(function Names({ title, within, load }) {
  const names = useLoad(load, within);
  const [search, setSearch] = useState("");
  const columns = [{ title: "Name", cell: (name) => Link({ to: pageOf(...within, name) }, name) }];
  const empty = search
    ? Empty({ title: "Nothing has these words in its name" }, "Try fewer or shorter words.")
    : NoTables({ title: `There are no ${title.toLowerCase()} here yet` });
  return Card(
    {
      title,
      actions: SearchField({ label: `Filter ${title.toLowerCase()}`, value: search, onChange: setSearch }),
    },
    Loaded({ from: names }, (all) =>
      Table({ label: title, columns, rows: all.filter((name) => matches(name, search)), empty }),
    ),
  );
});

export const SchemaPage = component(function SchemaPage() {
  const { catalog, schema } = useParams();
  return Page(
    { title: schema, trail: trailTo(catalog) },
    Names({ title: "Tables", within: [catalog, schema], load: () => tableNames(catalog, schema) }),
  );
});

export const CatalogPage = component(function CatalogPage() {
  const { catalog: name } = useParams();
  const me = useMe();
  const all = useLoad(() => get("/catalog/grants"), []);
  const catalog = all.data?.catalogs.find((each) => each.name === name);
  const isOwn = catalog && !catalog.managedBy && (me.is_admin || me.groups.includes(catalog.owner));
  const settings = (onClose) => Settings({ catalog, onClose, onSaved: all.reload });
  return Page(
    {
      title: name,
      trail: trailTo(),
      badges: catalog?.layer && Badge(catalog.layer),
      about:
        catalog &&
        `Owned by the group ${catalog.owner}${catalog.managedBy ? ", and managed outside Nova" : ""}.`,
      actions: isOwn && DialogButton({ dialog: settings }, "Settings"),
    },
    Names({ title: "Schemas", within: [name], load: () => schemaNames(name) }),
    isOwn && Grants({ catalog, onChanged: all.reload }),
  );
});

const Settings = component(function Settings({ catalog, onClose, onSaved }) {
  const [{ owner, layer }, bind] = useFields(catalog);
  const onSubmit = () =>
    patch(path`/catalog/catalogs/${catalog.name}`, { owner, layer: layer || null }).then(onSaved);
  return FormDialog(
    { title: `Settings of ${catalog.name}`, onClose, onSubmit },
    TextField({ label: "Owner group", required: true, ...bind("owner") }),
    SelectField({ label: "Layer", blank: "None", options: LAYERS, ...bind("layer") }),
  );
});

const Grants = component(function Grants({ catalog, onChanged }) {
  const address = (group) => path`/catalog/catalogs/${catalog.name}/grants/${group}`;
  const revoke = ({ group }) =>
    ConfirmButton(
      {
        kind: "small",
        question: `Revoke the grant of ${group}?`,
        consequence: "Its members and pipelines lose access from their next statement on.",
        act: () => remove(address(group)).then(onChanged),
      },
      "Revoke",
    );
  const columns = [
    { title: "Group", cell: (grant) => grant.group },
    { title: "May", cell: (grant) => Badge(grant.verb) },
    { title: "Actions", hideTitle: true, number: true, cell: revoke },
  ];
  const grant = ({ group, verb }) => put(address(group), { verb }).then(onChanged);
  return Card(
    {
      title: "Access",
      actions: DialogButton({ dialog: (onClose) => NewGrant({ onClose, grant }) }, "Grant access"),
    },
    Table({
      label: "Grants",
      columns,
      rows: catalog.grants,
      keyOf: (row) => row.group,
      empty: p({ className: "muted" }, "Only the owner group and administrators can use this catalog."),
    }),
  );
});

const NewGrant = component(function NewGrant({ onClose, grant }) {
  const [values, bind] = useFields({ verb: "select" });
  return FormDialog(
    { title: "Grant access", submit: "Grant", onClose, onSubmit: () => grant(values) },
    TextField({ label: "Group", required: true, ...bind("group") }),
    SelectField({ label: "May", options: VERBS, ...bind("verb") }),
  );
});
