// Where nodes stand: laid out, unless someone moved them. This browser remembers the moves.
import { layOut } from "../kit/graph_layout.js";
import { useEffect, useState } from "../kit/react.js";

const HEIGHT = 72;

/** `spread` is added to the layout's usual gap between layers. */
export function usePlaces(memory, nodes, links, { width, spread }) {
  const key = `nova.canvas.${memory}`;
  const [moved, setMoved] = useState(() => new Map(memory ? JSON.parse(localStorage.getItem(key)) : []));
  useEffect(() => {
    if (memory && moved.size) localStorage.setItem(key, JSON.stringify([...moved]));
    else localStorage.removeItem(key);
  }, [moved]);
  // A node that waits for its first input stands after the sources, and not among them.
  const start = nodes.find((node) => !node.takes);
  const waiting = nodes.filter((node) => start && node.takes && !links.some(({ to }) => to === node.id));
  const laidOut = layOut(
    nodes.map(({ id }) => ({ id, width: width + spread, height: HEIGHT })),
    [...links, ...waiting.map(({ id }) => ({ from: start.id, to: id }))],
  );
  return {
    box: { width, height: HEIGHT },
    placeOf: (id) => moved.get(id) ?? laidOut.get(id),
    move: (id, x, y) => setMoved((last) => new Map(last).set(id, { x: Math.max(0, x), y: Math.max(0, y) })),
    tidy: moved.size ? () => setMoved(new Map()) : undefined,
  };
}
