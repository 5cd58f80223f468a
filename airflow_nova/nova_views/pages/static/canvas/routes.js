// A load as the canvas holds it: nodes, and one route for each pair of linked nodes.
// A route is {from, to, write, every, tables}. `every` is the read mode of all tables that `tables` does not
// name, or null if only the named ones are loaded. `write` is null where it follows from the read modes.

export const LAKE_SETTING = "nova_catalog";

export const routeId = ({ from, to }) => `${from}/${to}`;

export function newRoute(from, to) {
  return { from, to, write: null, every: "full", tables: new Map() };
}

/** Full reads replace, incremental ones upsert and changes merge, as in a bundle. */
export function usualWrite(route, isCdc, possible) {
  const reads = [route.every, ...[...route.tables.values()].map((table) => table.read)];
  const best = isCdc ? "merge" : reads.includes("incremental") ? "upsert" : "replace";
  return !possible || possible.includes(best) ? best : "append";
}

export function routesOf(edges) {
  const routes = new Map();
  for (const edge of edges) {
    const ends = { from: edge.fromNode, to: edge.toNode };
    const id = routeId(ends);
    if (!routes.has(id)) routes.set(id, { ...ends, write: edge.writeMode, every: null, tables: new Map() });
    const route = routes.get(id);
    const read = edge.readMode ?? "full";
    if (edge.resource) route.tables.set(edge.resource, { read, name: edge.destinationResource });
    else route.every = read;
    for (const { resource, field, lookbackSeconds } of edge.cursors) {
      if (!edge.resource && route.tables.has(resource)) continue;
      route.tables.set(resource, {
        ...route.tables.get(resource),
        read,
        cursor: field,
        lookback: lookbackSeconds,
      });
    }
  }
  return [...routes.values()];
}

/** The ingestion API's edges for one route. */
export function edgesOf(route, isCdc, write) {
  const edge = (resource, { read, name, cursor, lookback }) => ({
    fromNode: route.from,
    toNode: route.to,
    resource,
    destinationResource: name,
    readMode: isCdc ? undefined : read,
    writeMode: write,
    cursors:
      !isCdc && read === "incremental" && cursor
        ? [{ resource, field: cursor, lookbackSeconds: lookback }]
        : [],
  });
  const named = [...route.tables].map(([resource, table]) => edge(resource, table));
  return route.every ? [edge("", { read: route.every }), ...named] : named;
}

/** How the route loads a table of the source, or undefined if it does not. */
export function choiceOf(route, resource) {
  return (
    route.tables.get(resource.name) ??
    (route.every && resource.isSelectable ? { read: route.every } : undefined)
  );
}

/** `changes` maps a table's name to its settings, or to undefined to leave it out. */
export function withTables(route, resources, changes) {
  const isPartial = resources.some(
    ({ name, isSelectable }) => isSelectable && changes.has(name) && !changes.get(name),
  );
  const start = isPartial ? named(route, resources) : route;
  const tables = new Map([...new Map([...start.tables, ...changes])].filter(([, table]) => table));
  return { ...start, tables };
}

/** The same tables, each by its name. */
export function named(route, resources) {
  const chosen = resources
    .map((resource) => [resource.name, choiceOf(route, resource)])
    .filter(([, table]) => table);
  return { ...route, every: null, tables: new Map([...route.tables, ...chosen]) };
}

/** Sorts the answer of ValidatePipeline by the node, route and table that each part is about. */
export function findingsOf(validation, graph) {
  const findings = { general: [], nodes: new Map(), routes: new Map() };
  const ofNodes = new Set();
  for (const { field, message } of validation.errors) {
    const [, index, setting] = field.match(/^nodes\[(\d+)\]\.(?:config\.)?(.*)/) ?? [];
    if (index === undefined) {
      findings.general.push(message);
      continue;
    }
    ofNodes.add(`${field}: ${message}`);
    const { id } = graph.nodes[index];
    findings.nodes.set(id, { ...findings.nodes.get(id), [setting]: message });
  }
  for (const edge of validation.edges) {
    const id = routeId({ from: edge.fromNode, to: edge.toNode });
    if (!findings.routes.has(id)) findings.routes.set(id, { errors: new Set(), tables: new Map(), count: 0 });
    const route = findings.routes.get(id);
    for (const { field, message } of edge.errors.filter(({ message }) => !ofNodes.has(message))) {
      const end = { from_node: edge.fromNode, to_node: edge.toNode }[field];
      if (end) findings.nodes.set(end, { ...findings.nodes.get(end), "": message });
      else route.errors.add(message);
    }
    route.count += edge.resources.length;
    for (const { resource, requirements } of edge.resources) {
      const finding = tableFinding(edge, resource, requirements);
      if (finding) route.tables.set(resource, finding);
    }
  }
  return findings;
}

function tableFinding(edge, resource, requirements) {
  const blocking = requirements.find((need) => need.blocking);
  if (blocking) return { message: blocking.message, isError: true };
  const keyless = requirements.find((need) => !need.satisfied && need.kind.endsWith("PRIMARY_KEY"));
  // The server allows this, but one table's cursor should not make another table's rows repeat.
  if (keyless?.candidateStatus.endsWith("ENUMERATED") && edge.effectiveReadMode === "READ_MODE_FULL") {
    const message = `${resource}: it has no primary key, so an upsert would add all its rows again in every run`;
    return { message, isError: true, wouldRepeat: true };
  }
  return keyless && { message: keyless.message };
}
