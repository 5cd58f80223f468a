// What a table is made from and what is made from it, by table or by column.
import { get } from "../kit/api.js";
import { CheckField, SelectField } from "../kit/controls.js";
import { When } from "../kit/format.js";
import { Graph } from "../kit/graph.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Empty, Loaded } from "../kit/layout.js";
import { classes, component, Fragment, tags, useState } from "../kit/react.js";
import { Link, useParameter, useTypedParameter } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { pageOf } from "./names.js";

const { button, div, p, span, strong } = tags;
// The heights of a node's parts in style.css.
const HEAD = 56;
const COLUMN = 24;
const DEPTHS = [1, 2, 3, 4, 5].map((steps) => [
  String(steps),
  steps === 1 ? "1 step each way" : `${steps} steps each way`,
]);
const keyOf = (node, column) => JSON.stringify([node, column]);

export const Lineage = component(function Lineage({ name }) {
  const [depth, setDepth] = useParameter("depth", "2");
  const [byColumn, setByColumn] = useTypedParameter("columns");
  const graph = useLoad(
    () => get("/lineage", { ...name, depth, columns: !!byColumn }),
    [name, depth, byColumn],
    { keep: true },
  );
  return Fragment(
    div(
      { className: "row" },
      SelectField({ label: "Depth", hideLabel: true, options: DEPTHS, value: depth, onChange: setDepth }),
      CheckField({ label: "Show columns", value: byColumn, onChange: (on) => setByColumn(on && "yes") }),
      byColumn && span({ className: "muted" }, "Choose a column to follow it."),
    ),
    Loaded({ from: graph }, ({ nodes, edges }) =>
      edges.length
        ? Fragment(Drawing({ nodes, edges }), Writers({ nodes, edges }))
        : Empty(
            { title: "No lineage is known yet" },
            "It is recorded when a pipeline on this server reads or writes the table.",
          ),
    ),
  );
});

/** The keys of the columns that feed the chosen one, or that it feeds. */
function traced(links, chosen) {
  const reach = (near, far) => {
    const next = Map.groupBy(links, (link) => link[near]);
    const found = new Set([chosen]);
    for (const key of found) next.get(key)?.forEach((link) => found.add(link[far]));
    return [...found];
  };
  return new Set([...reach("start", "end"), ...reach("end", "start")]);
}

const Drawing = component(function Drawing({ nodes, edges }) {
  const [chosen, setChosen] = useState();
  const ends = Map.groupBy(
    edges.flatMap(({ from, to, columns }) =>
      (columns ?? []).flatMap((pair) => [
        [from, pair.from],
        [to, pair.to],
      ]),
    ),
    ([node]) => node,
  );
  // By name, so that the arrows of a plain copy do not cross.
  const columns = new Map(
    nodes.map(({ id }) => [id, [...new Set(ends.get(id)?.map(([, column]) => column))].sort()]),
  );
  const level = (node, column) => HEAD + (columns.get(node).indexOf(column) + 0.5) * COLUMN;
  const links = edges.flatMap(({ from, to, columns: pairs }) =>
    pairs?.length
      ? pairs.map((pair) => ({
          from,
          to,
          fromY: level(from, pair.from),
          toY: level(to, pair.to),
          start: keyOf(from, pair.from),
          end: keyOf(to, pair.to),
        }))
      : { from, to, fromY: HEAD / 2, toY: HEAD / 2 },
  );
  const lit = chosen ? traced(links, chosen) : new Set();
  const columnButton = (node) => (column) => {
    const key = keyOf(node.id, column);
    const onClick = () => setChosen(key === chosen ? undefined : key);
    const className = classes("clip mono", lit.has(key) && "lit");
    return button(
      { key, type: "button", className, title: column, "aria-pressed": key === chosen, onClick },
      column,
    );
  };
  const drawn = nodes.map((node, index) => {
    const names = columns.get(node.id);
    return {
      id: node.id,
      // The table that was asked about comes first.
      className: classes("dataset", index === 0 && "info"),
      height: HEAD + names.length * COLUMN + (names.length && 6),
      content: Fragment(heading(node, index > 0), names.map(columnButton(node))),
    };
  });
  const arrows = links.map((link) => ({
    ...link,
    className: classes(lit.has(link.start) && lit.has(link.end) && "info lit"),
  }));
  return Graph({ label: "Lineage", nodes: drawn, edges: arrows });
});

function heading({ visible, label, namespace, name }, mayLink) {
  if (!visible) return div({ className: "muted" }, label);
  // Outside the lake, a namespace is a connection's or a file's address.
  const [, catalog, schema] = namespace.match(/^([a-z][a-z0-9]*)\.([^:]+)$/) ?? [];
  const text = { className: "clip", title: name };
  return div(
    catalog && mayLink
      ? Link({ ...text, to: `${pageOf(catalog, schema, name)}/lineage` }, name)
      : strong(text, name),
    span({ className: "hint clip", title: namespace }, namespace),
  );
}

const Writers = component(function Writers({ nodes, edges }) {
  const names = new Map(nodes.map((node) => [node.id, node.visible ? node.name : node.label]));
  const columns = [
    { title: "From", cell: (edge) => names.get(edge.from) },
    { title: "To", cell: (edge) => names.get(edge.to) },
    {
      title: "Written by",
      cell: (edge) =>
        p(
          edge.jobName || "–",
          " ",
          edge.columnsComplete === false && Badge({ tone: "warn" }, "some columns not traced"),
        ),
    },
    { title: "When", cell: (edge) => When({ at: edge.runId && edge.eventTime }) },
  ];
  return Table({ label: "Edges of the lineage", columns, rows: edges, pageSize: 20 });
});
