// A library's entries, to choose one from.
import { matches } from "../kit/format.js";
import { Badge } from "../kit/layout.js";
import { component, tags, useId } from "../kit/react.js";

const { button, div, h3, section, span, strong } = tags;

/** Each tile is `{key, title, text, badge?}`. Nothing shows if none matches `search`. */
export const Tiles = component(function Tiles({ title, tiles, search, onChoose }) {
  const id = useId();
  const shown = tiles.filter((tile) => matches(`${tile.title} ${tile.text ?? ""}`, search));
  const draw = ({ key, title: name, text, badge }, index) =>
    button(
      {
        key,
        type: "button",
        "aria-label": name,
        "aria-describedby": `${id}-${index}`,
        onClick: () => onChoose(key),
      },
      span({ className: "row spread" }, strong({ className: "clip" }, name), badge && Badge({}, badge)),
      span({ id: `${id}-${index}`, className: "hint" }, text),
    );
  return (
    shown.length > 0 && section({ className: "tiles", "aria-label": title }, h3(title), div(shown.map(draw)))
  );
});
