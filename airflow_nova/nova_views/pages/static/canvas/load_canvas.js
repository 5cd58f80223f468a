// A load on the canvas.
import { get, path, rpc } from "../kit/api.js";
import { useLoad, useSettled } from "../kit/hooks.js";
import { Problem } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Canvas } from "./canvas.js";
import { freeName, useDraft } from "./draft.js";
import { LoadGraph } from "./load_graph.js";
import { AddEnd, EndPanel } from "./load_panels.js";
import { LoadActions } from "./load_saving.js";
import { findingsOf, newRoute, routeId } from "./routes.js";
import { TablePicker } from "./table_picker.js";

const { p } = tags;
const SHAPE = { width: 230, spread: 200 };
const PAUSE_IN_TYPING_MS = 400;

function useFindings(wire, group, isOn) {
  const settled = useSettled(wire, PAUSE_IN_TYPING_MS);
  const validate = async (signal) => {
    if (!isOn || !settled.edges.length) return null;
    const headers = { "Nova-Owner-Group": group };
    return findingsOf(await rpc("ValidatePipeline", { graph: settled }, { signal, headers }), settled);
  };
  const checking = useLoad(validate, [settled, group], { keep: true });
  return { ...checking, loading: checking.loading || JSON.stringify(settled) !== JSON.stringify(wire) };
}

/** `load` is the saved pipeline, if there is one, and `start` the draft to begin with. */
export const LoadCanvas = component(function LoadCanvas({ load, start, group, library, onSaved }) {
  const { draft, edit, undo, isChanged } = useDraft(start);
  const [selected, select] = useState(load ? start.routes.map(routeId)[0] : start.nodes[0].id);
  // A connection that was just made is used before the list has it.
  const used = [...new Set(draft.nodes.map((node) => node.connectionId))].sort();
  const usable = useLoad(() => get(path`/canvas/groups/${group}/connections`), [group, used], { keep: true });
  const graph = new LoadGraph(draft, usable.data?.connections ?? [], library, useMe().warehouse);
  const readOnly = load?.readOnly;
  const checked = useFindings(
    usable.loading ? { nodes: [], edges: [] } : graph.checkable(),
    group,
    !readOnly,
  );
  const checking = { ...checked, loading: checked.loading || usable.loading };
  const findings = checked.data;
  const notes = readOnly ? [] : graph.notes(findings);
  const { nodes, routes } = draft;

  const add = (kind) => (connectionId) => {
    const id = freeName(
      kind === "source" ? "source" : connectionId ? "destination" : "lake",
      nodes.map((node) => node.id),
    );
    const others = nodes.filter((node) => node.kind !== kind);
    const links =
      others.length === 1
        ? [kind === "source" ? newRoute(id, others[0].id) : newRoute(others[0].id, id)]
        : [];
    edit({ nodes: [...nodes, { id, kind, connectionId, config: {} }], routes: [...routes, ...links] });
    select(id);
  };
  const link = (from, to) => {
    edit({ routes: [...routes, newRoute(from, to)] });
    select(routeId({ from, to }));
  };
  const remove = (id) =>
    edit({
      nodes: nodes.filter((node) => node.id !== id),
      routes: routes.filter((route) => ![routeId(route), route.from, route.to].includes(id)),
    });
  const withNode = (node) => nodes.map((each) => (each.id === node.id ? node : each));

  const nodePanel = (node) => {
    const first = routes.find((route) => route.from === node.id);
    // Another source may be read in another way, so its routes' write modes start anew.
    const onConnect = (connectionId) =>
      edit({
        nodes: withNode({ ...node, connectionId, config: {} }),
        routes: routes.map((route) => (route.from === node.id ? { ...route, write: null } : route)),
      });
    return {
      title:
        node.kind === "sink"
          ? `Destination: ${graph.title(node)}`
          : node.connectionId
            ? `Source: ${graph.title(node)}`
            : graph.title(node),
      content: EndPanel({
        graph,
        group,
        node,
        errors: findings?.nodes.get(node.id),
        onChange: (changed) => edit({ nodes: withNode(changed) }, node.id),
        onConnect,
        onNext: first && (() => select(routeId(first))),
      }),
    };
  };
  const routePanel = (route) => {
    const source = graph.node(route.from);
    const onSplit = (kept, tables) => {
      const sink = {
        ...graph.node(route.to),
        id: freeName(
          route.to,
          nodes.map((node) => node.id),
        ),
      };
      const second = { ...newRoute(route.from, sink.id), every: null, tables };
      edit({
        nodes: [...nodes, sink],
        routes: [...routes.map((each) => (each === route ? kept : each)), second],
      });
    };
    const picker = () =>
      TablePicker({
        source,
        route,
        isCdc: graph.isCdc(route),
        write: graph.write(route),
        onSplit,
        findings: findings?.routes.get(selected)?.tables ?? new Map(),
        onChange: (changed, subject) =>
          edit({ routes: routes.map((each) => (each === route ? changed : each)) }, subject),
      });
    const listed = () => p([route.every && "Every table", ...route.tables.keys()].filter(Boolean).join(", "));
    return {
      title: `Tables from ${graph.title(source)} to ${graph.title(graph.node(route.to))}`,
      content: readOnly
        ? listed()
        : source.connectionId
          ? picker()
          : p("Choose the source's connection first."),
    };
  };

  if (!usable.data) return Problem({ error: usable.error, retry: usable.reload });
  return Canvas({
    label: "The load's graph",
    memory: load && `loads.${load.id}`,
    shape: SHAPE,
    nodes: graph.drawnNodes(),
    links: graph.drawnLinks(findings),
    selected,
    onSelect: select,
    onLink: link,
    onRemove: remove,
    refusalOf: (from, to) =>
      graph.route(routeId({ from, to })) ? "These two are linked already." : undefined,
    notes,
    checking,
    panel: graph.node(selected)
      ? nodePanel(graph.node(selected))
      : graph.route(selected) && routePanel(graph.route(selected)),
    tools: Fragment(...["source", "sink"].map((kind) => AddEnd({ graph, group, kind, onAdd: add(kind) }))),
    actions: LoadActions({ load, graph, group, isChanged, onSaved }),
    undo,
    isChanged,
    readOnly,
  });
});
