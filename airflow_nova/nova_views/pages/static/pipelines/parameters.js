import { tags } from "../kit/react.js";

const { div } = tags;

/** As one of `Facts`. */
export function Parameters(params) {
  const lines = Object.entries(params).map(([key, value]) =>
    div({ key, className: "value", title: value }, `${key} = ${value}`),
  );
  return lines.length > 0 && lines;
}
