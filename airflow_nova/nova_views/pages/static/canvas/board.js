// The drawing itself: nodes that move, and links that are drawn by pointer or by keyboard.
import { Arrows } from "../kit/graph.js";
import { classes, component, tags, useEffect, useRef, useState } from "../kit/react.js";

const { button, div, p, span, strong } = tags;
const STEP = 18;
const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CLICK_PIXELS = 4;
const HELP =
  "Drag a node, or move it with the arrow keys. Drag or press its dot to link it. Delete removes it.";

/** Pointer handlers that call `onMove(dx, dy)` and `onDrop(event)`, unless the press was only a click. */
function useDrag() {
  const drag = useRef();
  return ({ onStart, onMove, onDrop, onClick }) => ({
    onPointerDown(event) {
      if (event.button) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      drag.current = { x: event.clientX, y: event.clientY, start: onStart?.(), isHeld: true };
    },
    onPointerMove(event) {
      if (!drag.current?.isHeld) return;
      const [dx, dy] = [event.clientX - drag.current.x, event.clientY - drag.current.y];
      drag.current.hasMoved ||= Math.hypot(dx, dy) > CLICK_PIXELS;
      if (drag.current.hasMoved) onMove(dx, dy, drag.current.start);
    },
    onLostPointerCapture(event) {
      if (!drag.current) return;
      drag.current.isHeld = false;
      if (drag.current.hasMoved) onDrop?.(event);
    },
    // A click that came from the keyboard has no count.
    onClick: (event) => (event.detail && drag.current?.hasMoved) || onClick(),
  });
}

export const Board = component(function Board(props) {
  const { label, nodes, links, places, selected, onSelect, onLink, onRemove, refusalOf, readOnly } = props;
  const { box, placeOf, move } = places;
  const board = useRef();
  const dragging = useDrag();
  // `{from, at?}`: a link that is being drawn, and where the pointer holds its end.
  const [linking, setLinking] = useState();
  const [refusal, setRefusal] = useState();
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const isTarget = (node) =>
    linking && node.takes && node.id !== linking.from && !refusalOf(linking.from, node.id);
  const exit = (id) => ({ x: placeOf(id).x + box.width, y: placeOf(id).y + box.height / 2 });
  const entry = (id) => ({ x: placeOf(id).x, y: placeOf(id).y + box.height / 2 });

  useEffect(() => {
    if (linking && !linking.at) board.current.querySelector(".target > button")?.focus();
  }, [linking?.from]);
  useEffect(() => {
    setRefusal();
    setLinking();
    board.current
      .querySelector("[aria-pressed=true]")
      ?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [selected]);

  const finish = (from, node) => {
    setLinking();
    if (!node || node.id === from) return;
    const reason = node.takes
      ? refusalOf(from, node.id)
      : `${node.title} is a source, so nothing leads to it.`;
    setRefusal(reason);
    if (!reason) onLink(from, node.id);
  };
  const removing = (id) => (event) => {
    if (readOnly || !["Delete", "Backspace"].includes(event.key)) return;
    board.current.focus();
    onRemove(id);
  };

  const port = ({ id, title }) =>
    button({
      type: "button",
      className: "port",
      "aria-label": `Link from ${title}`,
      title: "Link",
      ...dragging({
        onMove: (dx, dy) => setLinking({ from: id, at: { x: exit(id).x + dx, y: exit(id).y + dy } }),
        onDrop: ({ clientX, clientY }) =>
          finish(
            id,
            byId.get(document.elementFromPoint(clientX, clientY)?.closest("[data-node]")?.dataset.node),
          ),
        onClick: () => setLinking(linking ? undefined : { from: id }),
      }),
    });

  const drawNode = (node) => {
    const { id, role, title, caption, tone, mark } = node;
    const { x, y } = placeOf(id);
    const onKeyDown = (event) => {
      removing(id)(event);
      if (!(event.key in ARROW_KEYS)) return;
      event.preventDefault();
      const [dx, dy] = ARROW_KEYS[event.key];
      move(id, x + dx * STEP, y + dy * STEP);
    };
    const pointer = dragging({
      onStart: () => ({ x, y }),
      onMove: (dx, dy, start) => move(id, start.x + dx, start.y + dy),
      onClick: () => (linking ? finish(linking.from, node) : onSelect(id)),
    });
    const className = classes(
      "node",
      tone,
      linking && (isTarget(node) ? "target" : id !== linking.from && "dimmed"),
    );
    return div(
      { key: id, className, "data-node": id, style: { left: x, top: y, ...box } },
      button(
        { type: "button", "aria-pressed": id === selected, title, onKeyDown, ...pointer },
        span({ className: "role" }, span(role), mark && span({ className: "mark" }, mark)),
        strong({ className: "clip" }, title),
        span({ className: "clip hint" }, caption),
      ),
      node.gives && !readOnly && port(node),
    );
  };

  const drawLink = ({ id, from, to, text, tone }) =>
    button(
      {
        key: id,
        type: "button",
        className: classes("link", tone, !text && "bare"),
        style: { left: (exit(from).x + entry(to).x) / 2, top: (exit(from).y + entry(to).y) / 2 },
        "aria-label": `${byId.get(from).title} to ${byId.get(to).title}${text ? `: ${text}` : ""}`,
        "aria-pressed": id === selected,
        onClick: () => onSelect(id),
        onKeyDown: removing(id),
      },
      text,
    );

  const arrows = links.map(({ id, from, to, tone }) => ({
    from: exit(from),
    to: entry(to),
    className: tone ?? (id === selected ? "info" : undefined),
  }));
  if (linking?.at && byId.has(linking.from))
    arrows.push({ from: exit(linking.from), to: linking.at, className: "info" });
  const extent = (end) => Math.max(0, ...nodes.map(({ id }) => end(placeOf(id))));
  const size = { width: extent(({ x }) => x + box.width + 24), height: extent(({ y }) => y + box.height) };
  const invitation = nodes.some(isTarget)
    ? "Choose the node to link to. Escape cancels."
    : "No node can take this link; add one.";
  return div(
    div(
      {
        ref: board,
        className: "graph board",
        tabIndex: 0,
        role: "group",
        "aria-label": label,
        onKeyDown: (event) => event.key === "Escape" && setLinking(),
      },
      !nodes.length && p({ className: "muted" }, "Nothing is drawn yet. Add a node to begin."),
      div({ style: size }, Arrows({ arrows }), nodes.map(drawNode), links.map(drawLink)),
    ),
    p(
      { className: refusal && !linking ? "hint wrong" : "hint", role: "status" },
      linking ? invitation : (refusal ?? (!readOnly && HELP)),
    ),
  );
});
