// Markdown, which the server parses into a tree of harmless tags. Any HTML in it stays text.
import { pageRequest } from "../kit/api.js";
import { useLoad } from "../kit/hooks.js";
import { component, h, tags } from "../kit/react.js";

const { div, p } = tags;

function draw(node) {
  if (typeof node === "string") return node;
  const { tag, attributes, children } = node;
  const own = tag === "a" ? { ...attributes, target: "_blank", rel: "noreferrer" } : attributes;
  return h(tag, own, ...children.map(draw));
}

export const Markdown = component(function Markdown({ text }) {
  const { data, loading } = useLoad((signal) => pageRequest("markdown", { text }, { signal }), [text]);
  return div(
    { className: "markdown", "aria-busy": loading },
    ...(data?.map(draw) ?? [p({ className: "written" }, text)]),
  );
});
