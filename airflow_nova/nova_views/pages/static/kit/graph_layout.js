// Places a directed graph in layers from left to right.
const GAP = { x: 72, y: 20 };

/** Each node's layer is one past the deepest that feeds it. What is left of a cycle goes last. */
function layersOf(nodes, feeders, fed) {
  const waiting = new Map(nodes.map(({ id }) => [id, feeders.get(id).length]));
  const layers = [];
  let layer = nodes.filter(({ id }) => !waiting.get(id)).map(({ id }) => id);
  while (waiting.size) {
    if (!layer.length) layer = [waiting.keys().next().value];
    layers.push(layer);
    layer.forEach((id) => waiting.delete(id));
    const reached = layer.flatMap((id) => fed.get(id)).filter((id) => waiting.has(id));
    reached.forEach((id) => waiting.set(id, waiting.get(id) - 1));
    layer = [...new Set(reached)].filter((id) => !waiting.get(id));
  }
  return layers;
}

/** Nodes are `{id, width, height}` and edges `{from, to}`. Returns a Map from id to `{x, y, width, height}`. */
export function layOut(nodes, edges) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const [feeders, fed] = [0, 1].map(() => new Map(nodes.map(({ id }) => [id, []])));
  for (const { from, to } of edges) {
    if (from === to || !byId.has(from) || !byId.has(to)) continue;
    feeders.get(to).push(from);
    fed.get(from).push(to);
  }
  const boxes = new Map();
  let x = 0;
  for (const layer of layersOf(nodes, feeders, fed)) {
    // A node wants to be level with what feeds it, which keeps edges short and apart.
    const wanted = (id) => {
      const placed = feeders.get(id).flatMap((feeder) => boxes.get(feeder) ?? []);
      const middle = placed.reduce((sum, box) => sum + box.y + box.height / 2, 0) / placed.length;
      return placed.length ? middle - byId.get(id).height / 2 : 0;
    };
    let free = 0;
    for (const [id, top] of layer.map((id) => [id, wanted(id)]).sort((one, other) => one[1] - other[1])) {
      const { width, height } = byId.get(id);
      boxes.set(id, { x, y: Math.max(free, top), width, height });
      free = Math.max(free, top) + height + GAP.y;
    }
    x += Math.max(...layer.map((id) => byId.get(id).width)) + GAP.x;
  }
  return boxes;
}

/** The SVG path of an edge that leaves one point and enters another, both to the right. */
export function curve(from, to) {
  const bend = Math.max(36, Math.abs(to.x - from.x) / 2);
  return `M${from.x} ${from.y}C${from.x + bend} ${from.y} ${to.x - bend} ${to.y} ${to.x} ${to.y}`;
}
