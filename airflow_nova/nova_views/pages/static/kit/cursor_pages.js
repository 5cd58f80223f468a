// For logs, which the server gives newest first, a page at a time.
import { get } from "./api.js";
import { Button } from "./controls.js";
import { useLoad, useSettled } from "./hooks.js";
import { Loaded } from "./layout.js";
import { component, Fragment, tags, useState } from "./react.js";

/**
 * The child is a function of one answer of `address`, which takes `cursor` and gives `nextCursor`,
 * and of a function that asks again. `every` is as in `useLoad`.
 */
export const CursorPages = component(function CursorPages({ address, filters, every, children: show }) {
  const query = useSettled(filters);
  const key = JSON.stringify(query);
  const [trail, setTrail] = useState({});
  const cursors = trail.key === key ? trail.cursors : [];
  const page = useLoad(
    (signal) => get(address, { ...query, limit: 50, cursor: cursors.at(-1) }, { signal }),
    [query, cursors],
    { keep: true, every },
  );
  const turn = (title, cursors, disabled) =>
    Button({ kind: "small", disabled, onClick: () => setTrail({ key, cursors }) }, title);
  return Loaded({ from: page }, (answer) =>
    Fragment(
      show(answer, page.reload),
      (cursors.length > 0 || answer.nextCursor) &&
        tags.div(
          { className: "row end" },
          turn("Newer", cursors.slice(0, -1), !cursors.length),
          turn("Older", [...cursors, answer.nextCursor], !answer.nextCursor || page.loading),
        ),
    ),
  );
});
