// The catalogs beside the editor. Choosing a table types its name.
import { catalogNames, inSql, schemaNames, searchTables, tableNames } from "../catalog/names.js";
import { SearchField } from "../kit/controls.js";
import { count } from "../kit/format.js";
import { useLoad, useSettled } from "../kit/hooks.js";
import { Loaded } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags, useEffect, useRef, useState } from "../kit/react.js";

const { aside, button, details, p, summary } = tags;
const MOST_SHOWN = 200;

export const TableTree = component(function TableTree({ changedAt, onChosen }) {
  const [search, setSearch] = useState("");
  const text = useSettled(search.trim(), 150);
  const { warehouse: defaultCatalog } = useMe();
  const leaf = (name, title) =>
    button(
      {
        key: inSql(name),
        type: "button",
        className: "clip",
        title: inSql(name),
        onClick: () => onChosen(inSql(name)),
      },
      title,
    );
  const level = (load, item, key) => Level({ key, load, item, changedAt });
  const schema = (catalog) => (schema) =>
    Branch(
      { key: schema, title: schema },
      level(
        () => tableNames(catalog, schema),
        (table) => leaf({ catalog, schema, table }, table),
      ),
    );
  const catalog = (name) =>
    Branch(
      { key: name, title: name, startsOpen: name === defaultCatalog },
      level(() => schemaNames(name), schema(name)),
    );
  const found = async () => (await searchTables(text)).tables;
  return aside(
    { className: "tree", "aria-label": "Tables" },
    SearchField({ label: "Find a table", value: search, onChange: setSearch }),
    text
      ? level(found, (name) => leaf(name, `${name.schema}.${name.table}`), text)
      : level(catalogNames, catalog),
  );
});

const Branch = component(function Branch({ title, startsOpen, children }) {
  const [open, setOpen] = useState(!!startsOpen);
  const onToggle = (event) => event.target === event.currentTarget && setOpen(event.target.open);
  return details({ open, onToggle }, summary({ className: "clip" }, title), open && children);
});

const Level = component(function Level({ load, item, changedAt }) {
  const names = useLoad(load, []);
  const readAt = useRef(changedAt);
  useEffect(() => void (changedAt && changedAt !== readAt.current && names.reload()), [changedAt]);
  return Loaded({ from: names }, (all) =>
    Fragment(
      all.slice(0, MOST_SHOWN).map((each) => item(each)),
      !all.length && p({ className: "hint" }, "Nothing here."),
      all.length > MOST_SHOWN &&
        p({ className: "hint" }, `${count(all.length - MOST_SHOWN)} more; search for them.`),
    ),
  );
});
