// One column of numbers against another column, in the order of the rows.
import { SelectField } from "../kit/controls.js";
import { useFields } from "../kit/hooks.js";
import { Empty } from "../kit/layout.js";
import { component, Fragment, tags } from "../kit/react.js";
import { cellText, isNumeric } from "../kit/tables.js";

const { circle, div, g, line, path, rect, svg, text, title } = tags;
const [WIDTH, HEIGHT] = [1000, 340];
const PLOT = { left: 64, right: WIDTH - 16, top: 12, bottom: HEIGHT - 32 };
const MOST_LABELS = 10;
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const Chart = component(function Chart({ columns, rows }) {
  const all = columns.map(({ name }, index) => [String(index), name]);
  const numeric = all.filter((_, index) => isNumeric(columns[index].type));
  const [{ kind, x, y }, bind] = useFields({
    kind: /^(date|timestamp)/.test(columns[0].type) ? "line" : "bar",
    x: "0",
    y: numeric.at(-1)?.[0],
  });
  if (!numeric.length || !rows.length) {
    return Empty(
      { title: "There is nothing to draw" },
      "A chart needs rows with a column of numbers, such as count(*).",
    );
  }
  const points = rows.map((row) => ({
    label: cellText(row[x] ?? "NULL"),
    exact: row[y],
    value: Number(row[y] ?? NaN),
  }));
  return Fragment(
    div(
      { className: "row inline" },
      SelectField({
        label: "Kind",
        options: [
          ["bar", "Bars"],
          ["line", "Line"],
        ],
        ...bind("kind"),
      }),
      SelectField({ label: "Across", options: all, ...bind("x") }),
      SelectField({ label: "Up", options: numeric, ...bind("y") }),
    ),
    drawing(points, kind, `${columns[y].name} by ${columns[x].name}`),
  );
});

/** Round numbers that span zero and all the values. */
function ticksFor(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / 4;
  const step = [1, 2, 5, 10]
    .map((each) => each * 10 ** Math.floor(Math.log10(rough)))
    .find((each) => each >= rough);
  const first = Math.floor(low / step);
  return Array.from(
    { length: Math.max(2, Math.ceil(high / step) - first + 1) },
    (_, index) => (first + index) * step,
  );
}

function drawing(points, kind, label) {
  const band = (PLOT.right - PLOT.left) / points.length;
  const placed = points.map((point, key) => ({ ...point, key, x: PLOT.left + (key + 0.5) * band }));
  const drawn = placed.filter(({ value }) => Number.isFinite(value));
  const ticks = ticksFor(drawn.map(({ value }) => value));
  const y = (value) =>
    PLOT.bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (PLOT.bottom - PLOT.top);
  const width = Math.min(80, band * 0.8);
  const mark = ({ key, x, label, value, exact }) => {
    const tip = title(`${label}: ${exact}`);
    if (kind === "line") return circle({ key, cx: x, cy: y(value), r: Math.min(4, band) }, tip);
    return rect(
      { key, x: x - width / 2, width, y: Math.min(y(0), y(value)), height: Math.abs(y(value) - y(0)) },
      tip,
    );
  };
  // A missing value breaks the line.
  const steps = drawn.map(
    (point, index) => `${drawn[index - 1]?.key === point.key - 1 ? "L" : "M"}${point.x} ${y(point.value)}`,
  );
  const every = Math.ceil(points.length / MOST_LABELS);
  const room = Math.floor((band * every) / 7.5);
  const shortened = (label) => (label.length > room ? `${label.slice(0, room - 1)}…` : label);
  return svg(
    { className: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    ticks.map((tick) =>
      g(
        { key: tick },
        line({ x1: PLOT.left, x2: PLOT.right, y1: y(tick), y2: y(tick) }),
        text({ x: PLOT.left - 8, y: y(tick) + 4, textAnchor: "end" }, SHORT.format(tick)),
      ),
    ),
    kind === "line" && path({ d: steps.join("") }),
    drawn.map(mark),
    placed
      .filter(({ key }) => key % every === 0)
      .map(({ key, x, label }) => text({ key, x, y: HEIGHT - 10, textAnchor: "middle" }, shortened(label))),
  );
}
