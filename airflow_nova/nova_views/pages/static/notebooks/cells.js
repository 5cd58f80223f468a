// A notebook's cells. Its HTML and SVG are sandboxed, bitmaps and Markdown are shown, and all else is text.
import { Button, CheckField } from "../kit/controls.js";
import { download } from "../kit/downloads.js";
import { Badge } from "../kit/layout.js";
import { classes, component, tags, useState } from "../kit/react.js";
import { Sandboxed } from "../kit/sandboxed.js";
import { Markdown } from "./markdown.js";

const { div, img, p, pre } = tags;
const BITMAPS = ["image/png", "image/jpeg", "image/gif"];
const COLOURS = /\x1b\[[0-9;]*[A-Za-z]/g;
const LONGEST_TEXT = 100_000;
const FRAME_STYLE = `<style>body{font:13px system-ui,sans-serif}table{border:0;border-collapse:collapse}
  td,th{padding:4px 10px;border:0;border-bottom:1px solid #ddd;text-align:right}svg{max-width:100%}</style>`;

const joined = (text) =>
  Array.isArray(text) ? text.join("") : typeof text === "string" ? text : JSON.stringify(text, null, 1);

function text(content, className, key) {
  const whole = joined(content ?? "").replace(COLOURS, "");
  const rest = whole.length > LONGEST_TEXT ? "\n… Download the notebook to read the rest." : "";
  return pre({ key, className }, whole.slice(0, LONGEST_TEXT) + rest);
}

// A sandboxed frame cannot be measured, so its height is reckoned from its rows or its picture.
function frameHeight(markup) {
  const rows = markup.match(/<tr\b/gi)?.length;
  if (rows) return Math.min(480, 40 + 27 * rows);
  const [, height, points] = /<svg[^>]{0,500}\sheight="([\d.]+)(?:px|(pt))?"/.exec(markup) ?? [];
  if (height) return Math.min(800, 24 + height * (points ? 4 / 3 : 1));
  return /<(svg|img)\b/i.test(markup) ? 400 : 120;
}

function output({ output_type: type, name, text: printed, traceback, ename, evalue, data = {} }, key, title) {
  if (type === "stream") return text(printed, classes("output", name === "stderr" && "muted"), key);
  if (type === "error") return text(traceback?.join("\n") || `${ename}: ${evalue}`, "output wrong", key);
  const markup = data["text/html"] ?? data["image/svg+xml"];
  const bitmap = BITMAPS.find((each) => data[each]);
  if (bitmap) return img({ key, alt: title, src: `data:${bitmap};base64,${joined(data[bitmap])}` });
  if (markup)
    return Sandboxed({ key, title, html: FRAME_STYLE + joined(markup), height: frameHeight(joined(markup)) });
  if (data["text/markdown"]) return Markdown({ key, text: joined(data["text/markdown"]) });
  return text(data["text/plain"] ?? Object.values(data)[0], "output", key);
}

function cell({ cell_type: type, source, metadata, outputs }, index, showsCode) {
  const marks = Array.isArray(metadata?.tags) ? metadata.tags.filter((tag) => typeof tag === "string") : [];
  // Papermill's banners around a failed cell are raw HTML, and say no more than that cell's own output.
  if (marks.includes("papermill-error-cell-tag")) return null;
  if (type === "markdown") return Markdown({ key: index, text: joined(source) });
  if (type !== "code") return text(source, "output", index);
  const shown = (outputs ?? []).map((each, key) =>
    output(each, key, `Output ${key + 1} of cell ${index + 1}`),
  );
  if (!shown.length && !(showsCode && joined(source))) return null;
  return div(
    { key: index, className: "cell" },
    showsCode &&
      marks.length > 0 &&
      div(
        { className: "row" },
        marks.map((tag, key) => Badge({ key }, tag)),
      ),
    showsCode && text(source, "source"),
    shown,
  );
}

/** `file` is the name that it is downloaded under. */
export const Cells = component(function Cells({ notebook, file }) {
  const [showsCode, setShowsCode] = useState(true);
  const { cells } = notebook;
  const save = () => download(file, JSON.stringify(notebook, null, 1), "application/x-ipynb+json");
  return div(
    { className: "stack cells" },

    div(
      { className: "row end" },
      cells.some((each) => each.outputs?.length) &&
        CheckField({ label: "Show the code", value: showsCode, onChange: setShowsCode }),
      Button({ kind: "small", onClick: save }, "Download"),
    ),
    cells.length
      ? cells.map((each, index) => cell(each, index, showsCode))
      : p({ className: "muted" }, "It has no cells."),
  );
});
