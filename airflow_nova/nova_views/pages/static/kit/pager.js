import { Button } from "./controls.js";
import { count } from "./format.js";
import { component, tags } from "./react.js";

const { div, span } = tags;

/** Shows only if there is another page. `total` may be unknown, and `onChange` is given an offset. */
export const Pager = component(function Pager({
  offset,
  size,
  shown,
  total,
  hasMore = offset + shown < total,
  onChange,
}) {
  if (!offset && !hasMore) return null;
  return div(
    { className: "row end" },
    span(
      { className: "muted" },
      `${count(offset + 1)}–${count(offset + shown)}`,
      total && ` of ${count(total)}`,
    ),
    Button({ kind: "small", disabled: !offset, onClick: () => onChange(offset - size) }, "Previous"),
    Button({ kind: "small", disabled: !hasMore, onClick: () => onChange(offset + size) }, "Next"),
  );
});
