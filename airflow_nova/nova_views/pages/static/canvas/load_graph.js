// A load's draft, `{nodes, routes}`, seen with the connections and connectors that its nodes stand for.
import { plural } from "../kit/format.js";
import { edgesOf, LAKE_SETTING, routeId, usualWrite } from "./routes.js";

export const isLake = (node) => node.kind === "sink" && !node.connectionId;

export class LoadGraph {
  constructor({ nodes, routes }, connections, library, catalog) {
    Object.assign(this, { nodes, routes, connections, library, catalog });
  }

  node = (id) => this.nodes.find((node) => node.id === id);
  route = (id) => this.routes.find((route) => routeId(route) === id);
  connection = (node) => this.connections.find(({ id }) => id === node.connectionId);
  isCdc = (route) => Boolean(this.connection(this.node(route.from))?.isCdc);

  connector(node) {
    const name = isLake(node) ? "iceberg" : this.connection(node)?.connectors[node.kind];
    return this.library.connectors.find((each) => each.name === name && each.kind === node.kind);
  }

  title(node) {
    if (isLake(node)) return "Lake";
    return (
      this.connection(node)?.title ??
      (node.connectionId ? "Unknown connection" : (node.config.files ?? "New source"))
    );
  }

  caption(node) {
    const { config } = node;
    if (isLake(node))
      return [config[LAKE_SETTING] ?? this.catalog, config.namespace].filter(Boolean).join(".");
    const place = config.schema ?? config.database ?? config.prefix ?? config.files;
    const parts = [this.connector(node)?.title, this.connection(node)?.isCdc && "CDC", place];
    return parts.filter(Boolean).join(" · ") || "No connection yet";
  }

  write(route) {
    const isCdc = this.isCdc(route);
    const ofSink = this.connector(this.node(route.to))?.writeModes;
    const modes = isCdc ? ["merge", "append"] : ["replace", "upsert", "append"];
    return {
      usual: usualWrite(route, isCdc, ofSink),
      possible: modes.filter((mode) => !ofSink || ofSink.includes(mode)),
    };
  }

  /** As the ingestion API takes it. */
  wire(nodes = this.nodes, routes = this.routes) {
    return {
      nodes: nodes.map((node) =>
        isLake(node) ? { ...node, config: { [LAKE_SETTING]: this.catalog, ...node.config } } : node,
      ),
      edges: routes.flatMap((route) =>
        edgesOf(route, this.isCdc(route), route.write ?? this.write(route).usual),
      ),
    };
  }

  /** Without the sources that have no connection yet, of which the server could only say that. */
  checkable() {
    const isReady = (node) => node.connectionId || isLake(node);
    return this.wire(
      this.nodes.filter(isReady),
      this.routes.filter((route) => isReady(this.node(route.from))),
    );
  }

  drawnNodes() {
    return this.nodes.map((node) => ({
      id: node.id,
      role: node.kind === "source" ? "Source" : "Destination",
      title: this.title(node),
      caption: this.caption(node),
      takes: node.kind === "sink",
      gives: node.kind === "source",
    }));
  }

  drawnLinks(findings) {
    return this.routes.map((route) => {
      const id = routeId(route);
      const known = route.every ? findings?.routes.get(id)?.count : route.tables.size;
      const tables = route.every && !known ? "Every table" : plural(known, "table");
      return {
        id,
        from: route.from,
        to: route.to,
        text: `${tables} · ${route.write ?? this.write(route).usual}`,
      };
    });
  }

  /** What the canvas can tell by itself, and then what validation found. */
  notes(findings) {
    const notes = [];
    const note = (about, tone, text) => notes.push({ about, tone, text });
    for (const [kind, word] of [
      ["source", "source"],
      ["sink", "destination"],
    ]) {
      if (!this.nodes.some((node) => node.kind === kind)) note(undefined, "info", `Add a ${word}.`);
    }
    for (const node of this.nodes) {
      const title = this.title(node);
      if (node.kind === "source" && !node.connectionId)
        note(node.id, "info", "Choose the source's connection, or make a new one.");
      if (!this.routes.some(({ from, to }) => [from, to].includes(node.id))) {
        note(node.id, "info", `${title} is not linked. Link a source's dot to a destination, or remove it.`);
      }
      for (const [setting, message] of Object.entries(findings?.nodes.get(node.id) ?? {})) {
        note(
          node.id,
          "bad",
          [title, setting !== "connection_id" && setting, message].filter(Boolean).join(": "),
        );
      }
    }
    for (const route of this.routes) {
      const id = routeId(route);
      if (!route.every && !route.tables.size) note(id, "info", "Choose at least one table.");
      const { errors = [], tables = new Map() } = findings?.routes.get(id) ?? {};
      for (const message of errors) note(id, "bad", message);
      for (const { message, isError } of tables.values()) note(id, isError ? "bad" : "warn", message);
    }
    for (const message of findings?.general ?? []) note(undefined, "bad", message);
    return notes;
  }
}
