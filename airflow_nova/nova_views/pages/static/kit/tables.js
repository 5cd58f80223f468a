// Tables draw one page of rows, so a long list costs no more than a short one.
import { Pager } from "./pager.js";
import { classes, component, tags, useMemo, useState } from "./react.js";

const { button, div, span, table, tbody, td, th, thead, tr } = tags;
const COLLATOR = new Intl.Collator("en", { numeric: true });

function compare(one, other) {
  if (one == null || other == null) return (one == null) - (other == null);
  if (typeof one === "number" && typeof other === "number") return one - other;
  return COLLATOR.compare(one, other);
}

/**
 * Each column is `{title, cell(row), sort?(row), number?, hideTitle?}`; one that is false is left out.
 * `keyOf(row)` is needed where cells hold state. `empty` shows in place of a table without rows.
 */
export const Table = component(function Table({ label, columns: all, rows, keyOf, empty, pageSize = 50 }) {
  const columns = all.filter(Boolean);
  const [order, setOrder] = useState();
  const [wantedPage, setPage] = useState(0);
  const sorted = useMemo(() => {
    const value = columns[order?.column]?.sort;
    return value ? rows.toSorted((one, other) => order.sign * compare(value(one), value(other))) : rows;
  }, [rows, order]);
  if (!rows.length && empty) return empty;
  const page = Math.max(0, Math.min(wantedPage, Math.ceil(rows.length / pageSize) - 1));
  const first = page * pageSize;
  const shown = sorted.slice(first, first + pageSize);

  const heading = ({ title, sort, number, hideTitle }, column) => {
    const sign = order?.column === column ? order.sign : 0;
    const reorder = () => setOrder({ column, sign: -sign || 1 });
    return th(
      {
        key: column,
        className: classes(number && "number"),
        "aria-sort": { 1: "ascending", "-1": "descending" }[sign],
      },
      sort
        ? button({ type: "button", onClick: reorder }, title)
        : span({ className: classes(hideTitle && "unseen") }, title),
    );
  };
  const line = (row, index) =>
    tr(
      { key: keyOf ? keyOf(row) : first + index },
      columns.map(({ cell, number }, key) => td({ key, className: classes(number && "number") }, cell(row))),
    );
  return div(
    { className: "table" },
    div(
      { className: "scroll", tabIndex: 0, role: "group", "aria-label": label },
      table({ "aria-label": label }, thead(tr(columns.map(heading))), tbody(shown.map(line))),
    ),
    Pager({
      offset: first,
      size: pageSize,
      shown: shown.length,
      total: rows.length,
      onChange: (offset) => setPage(offset / pageSize),
    }),
  );
});

export const isNumeric = (type = "") =>
  /^(tinyint|smallint|integer|bigint|real|double|decimal)\b/i.test(type);
export const cellText = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
const SHOWN_CHARACTERS = 300;

export function Value(value) {
  if (value == null) return span({ className: "null" }, "NULL");
  const text = cellText(value);
  return span(
    { className: "value", title: text.length > 40 ? text.slice(0, 10 * SHOWN_CHARACTERS) : undefined },
    text.slice(0, SHOWN_CHARACTERS),
  );
}

/** Rows of data, as lists. A column is a name or `{name, type}`. */
export const DataTable = component(function DataTable({ columns, ...props }) {
  const described = columns.map((column, index) => {
    const number = isNumeric(column.type);
    const sort = (row) => (row[index] == null ? null : number ? Number(row[index]) : cellText(row[index]));
    return { title: column.name ?? column, number, sort, cell: (row) => Value(row[index]) };
  });
  return Table({ columns: described, ...props });
});
