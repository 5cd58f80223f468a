// A recipe's draft, `{sources, nodes, targets}`, and the edits of it. Each edit returns the changed sections.
import { freeName } from "./draft.js";

const SOURCE = "source";
const FIRST_NAMES = { processing_rules: "processed", extracted_load: "extracted" };
const SAVES = { lake: "structured_load", relational: "relational_load", document: "document_load" };
const NEW_TARGETS = {
  lake: { to: { schema: "silver" } },
  relational: { to: { schema: "public" } },
  document: { to: { schema: "main" }, documents: true },
};

const linkId = (from, to) => `${from}/${to}`;
const inputsOf = (node) => node.inputs ?? [];
const mapped = (entries, change) =>
  Object.fromEntries(Object.entries(entries).map(([name, entry]) => change(name, entry)));
const without = (entries, name) =>
  Object.fromEntries(Object.entries(entries).filter(([key]) => key !== name));
const withInputs = ({ inputs: _, ...node }, inputs) => (inputs.length ? { ...node, inputs } : node);
const typeOf = (target) => (target.documents ? "document" : target.to?.connection ? "relational" : "lake");

export class RecipeGraph {
  /** `saved` is the drawing as committed, with the node library. */
  constructor({ sources, nodes, targets }, saved) {
    Object.assign(this, { sources, nodes, targets, saved });
    this.names = [...Object.keys(sources), ...Object.keys(nodes)];
  }

  isSource = (name) => Object.hasOwn(this.sources, name);
  kind = (name) =>
    this.saved.kinds.find((kind) => kind.name === (this.isSource(name) ? SOURCE : this.nodes[name].kind));
  output = (name) => (this.sources[name]?.extraction ? "items" : this.kind(name)?.output);
  targetOf = (name) => (this.kind(name)?.role === "save" ? this.nodes[name].params?.target : undefined);
  followers = (name) => Object.keys(this.nodes).filter((each) => inputsOf(this.nodes[each]).includes(name));

  caption(name) {
    if (this.isSource(name)) {
      const { lake, from, table } = this.sources[name];
      return (
        lake ?? ([from?.connection, from?.files ?? table].filter(Boolean).join(" · ") || "Not set up yet")
      );
    }
    const target = this.targets[this.targetOf(name)];
    return target
      ? [target.to?.connection, target.to?.schema, target.table].filter(Boolean).join(".")
      : undefined;
  }

  drawnNodes() {
    return this.names.map((name) => ({
      id: name,
      role: this.kind(name)?.title ?? this.nodes[name].kind,
      title: name,
      caption: this.caption(name),
      takes: !this.isSource(name),
      gives: this.kind(name)?.role !== "save",
    }));
  }

  drawnLinks() {
    return Object.entries(this.nodes).flatMap(([to, node]) =>
      inputsOf(node).map((from) => ({ id: linkId(from, to), from, to })),
    );
  }

  refusalOf(from, to) {
    const [gives, takes] = [this.output(from), this.kind(to)?.input];
    if (inputsOf(this.nodes[to]).includes(from)) return "These two are linked already.";
    if (gives !== takes) {
      const first = this.saved.kinds.find((kind) => kind.input === gives);
      return this.isSource(from)
        ? `A source can only lead to “${first.title}”.`
        : `${to} takes only sources.`;
    }
    const reached = new Set([to]);
    for (const name of reached) this.followers(name).forEach((each) => reached.add(each));
    return reached.has(from) ? `${to} leads to ${from}, so this link would make a cycle.` : undefined;
  }

  linked(from, to) {
    return {
      nodes: { ...this.nodes, [to]: withInputs(this.nodes[to], [...inputsOf(this.nodes[to]), from]) },
    };
  }

  /** A step goes in after `after`, or else before the only save, if it fits there. Returns its name too. */
  added(kind, after) {
    const name = freeName(FIRST_NAMES[kind.name] ?? (kind.role === "save" ? "save" : kind.name), this.names);
    if (kind.name === SOURCE) return [name, { sources: { ...this.sources, [name]: {} } }];
    const fits = (each) => this.names.includes(each) && this.output(each) === kind.input;
    const saves = Object.keys(this.nodes).filter((each) => this.targetOf(each));
    const last =
      saves.length === 1
        ? inputsOf(this.nodes[saves[0]])
        : this.names.filter((each) => !this.followers(each).length);
    const inputs = (fits(after) ? [after] : last).filter(fits);
    const node = withInputs({ kind: kind.name }, inputs);
    if (kind.role === "save") {
      const [target, targets] = this.freeTarget(kind.output);
      return [name, { nodes: { ...this.nodes, [name]: { ...node, params: { target } } }, targets }];
    }
    const spliced = (each) => [
      ...new Set(inputsOf(each).map((input) => (inputs.includes(input) ? name : input))),
    ];
    const others =
      kind.input === kind.output
        ? mapped(this.nodes, (key, each) => [key, withInputs(each, spliced(each))])
        : this.nodes;
    return [name, { nodes: { ...others, [name]: node } }];
  }

  /** One that no node saves to yet, or else a new one. */
  freeTarget(type) {
    const used = Object.keys(this.nodes).map(this.targetOf);
    const idle = Object.keys(this.targets).find(
      (name) => !used.includes(name) && typeOf(this.targets[name]) === type,
    );
    if (idle) return [idle, this.targets];
    const name = freeName("clean", Object.keys(this.targets));
    return [name, { ...this.targets, [name]: { ...NEW_TARGETS[type], table: name } }];
  }

  /** The node's kind follows the target, which a connection turns from the lake into a database. */
  withTarget(name, target) {
    const node = { ...this.nodes[name], kind: SAVES[typeOf(target)] };
    return {
      targets: { ...this.targets, [this.targetOf(name)]: target },
      nodes: { ...this.nodes, [name]: node },
    };
  }

  /** Takes a node's name or a link's id. The chain closes over a step that is taken out of it. */
  removed(id) {
    const isStep = Object.hasOwn(this.nodes, id) && this.kind(id)?.input === this.kind(id)?.output;
    const bridge = isStep ? inputsOf(this.nodes[id]) : [];
    const kept = (name, node) =>
      inputsOf(node).flatMap((from) => (from === id ? bridge : linkId(from, name) === id ? [] : from));
    const target = Object.hasOwn(this.nodes, id) && this.targetOf(id);
    return {
      sources: without(this.sources, id),
      nodes: mapped(without(this.nodes, id), (name, node) => [
        name,
        withInputs(node, [...new Set(kept(name, node))]),
      ]),
      // A committed target may have bindings, so it stays.
      targets: Object.hasOwn(this.saved.targets, target) ? this.targets : without(this.targets, target),
    };
  }

  renamed(old, name) {
    const swap = (each) => (each === old ? name : each);
    return {
      sources: mapped(this.sources, (key, source) => [swap(key), source]),
      nodes: mapped(this.nodes, (key, node) => [swap(key), withInputs(node, inputsOf(node).map(swap))]),
    };
  }

  /** The node that a finding is about, and the path within that node's form. */
  placeOf([section, name, ...rest]) {
    if (section === "targets")
      return [Object.keys(this.nodes).find((each) => this.targetOf(each) === name), rest];
    if (!["nodes", "sources", "mappings"].includes(section) || !this.names.includes(name)) return [];
    return [name, section === "sources" ? rest : rest[0] === "params" ? rest.slice(1) : undefined];
  }
}
