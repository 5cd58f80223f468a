// A graph to look at. Nodes are ordinary elements, so they can hold links and buttons.
import { curve, layOut } from "./graph_layout.js";
import { classes, component, tags, useId } from "./react.js";

const { defs, div, marker, path, svg } = tags;

/** Draws arrows, each `{from: {x, y}, to: {x, y}, className?}`, behind its parent's other children. */
export const Arrows = component(function Arrows({ arrows }) {
  const id = useId();
  return svg(
    { className: "arrows", "aria-hidden": true },
    defs(
      marker(
        {
          id,
          markerWidth: 8,
          markerHeight: 8,
          refX: 8,
          refY: 4,
          orient: "auto",
          markerUnits: "userSpaceOnUse",
        },
        path({ d: "M0 0L8 4L0 8z" }),
      ),
    ),
    arrows.map(({ from, to, className }, key) =>
      path({ key, className, d: curve(from, to), markerEnd: `url(#${id})` }),
    ),
  );
});

/**
 * Nodes are `{id, content, className?, width?, height?}`, and edges `{from, to, className?}`.
 * An edge meets a node at its middle, or `fromY` and `toY` below its top.
 */
export const Graph = component(function Graph({ label, nodes, edges }) {
  const boxes = layOut(
    nodes.map((node) => ({ width: 200, height: 60, ...node })),
    edges,
  );
  const arrows = edges.flatMap(({ from, to, fromY, toY, className }) => {
    const [start, end] = [boxes.get(from), boxes.get(to)];
    if (!start || !end || start === end) return [];
    return {
      from: { x: start.x + start.width, y: start.y + (fromY ?? start.height / 2) },
      to: { x: end.x, y: end.y + (toY ?? end.height / 2) },
      className,
    };
  });
  const extent = (end) => Math.max(0, ...[...boxes.values()].map(end));
  const size = { width: extent((box) => box.x + box.width), height: extent((box) => box.y + box.height) };
  const placed = ({ id, content, className }) => {
    const { x: left, y: top, width, height } = boxes.get(id);
    return div(
      { key: id, className: classes("node", className), style: { left, top, width, height } },
      content,
    );
  };
  return div(
    { className: "graph", tabIndex: 0, role: "group", "aria-label": label },
    div({ style: size }, Arrows({ arrows }), nodes.map(placed)),
  );
});
