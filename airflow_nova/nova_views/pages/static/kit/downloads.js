// Files that the browser saves.
import { cellText, isNumeric } from "./tables.js";

export function download(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A spreadsheet runs a cell that starts so, quoted or not, and after spaces too.
const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/;
const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;

function csvField(value, type) {
  if (value == null) return "";
  const text = cellText(value);
  if ((typeof value === "number" || isNumeric(type)) && NUMBER.test(text)) return text;
  // Where the list separator is a semicolon or a tab, a spreadsheet starts a cell after each, quotes or not.
  const inert = text.replace(/([;\t\r\n])(?=[ "]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${FORMULA.test(inert) ? "'" : ""}${inert.replaceAll('"', '""')}"`;
}

/** Columns and rows as `DataTable` takes them. The byte order mark tells Excel that it is UTF-8. */
export function downloadCsv(name, columns, rows) {
  const header = columns.map((column) => csvField(column.name ?? column));
  const lines = rows.map((row) => row.map((value, index) => csvField(value, columns[index].type)));
  download(name, `\ufeff${[header, ...lines].map((line) => `${line.join(",")}\r\n`).join("")}`, "text/csv");
}
