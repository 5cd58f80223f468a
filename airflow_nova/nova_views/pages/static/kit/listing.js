import { notSubmitting, SearchField } from "./controls.js";
import { matches } from "./format.js";
import { Empty } from "./layout.js";
import { component, Fragment, tags, useMemo, useState } from "./react.js";
import { Table } from "./tables.js";

const { div } = tags;

/** A table with a search above it. `textOf(row)` is what that looks in; by default the row's `name`. */
export const Listing = component(function Listing({
  label,
  rows,
  textOf,
  empty,
  filters,
  actions,
  ...table
}) {
  const [search, setSearch] = useState("");
  const found = useMemo(
    () => rows.filter((row) => matches(textOf?.(row) ?? row.name, search)),
    [rows, search],
  );
  if (!rows.length && empty) return empty;
  return Fragment(
    div(
      { className: "row" },
      SearchField({
        label: `Search ${label.toLowerCase()}`,
        value: search,
        onChange: setSearch,
        onKeyDown: notSubmitting,
      }),
      filters,
      div({ className: "row end rest" }, actions),
    ),
    Table({
      key: search,
      label,
      rows: found,
      keyOf: (row) => row.name,
      empty: Empty(
        { title: "Nothing matches" },
        filters ? "Try other words, or another filter." : "Try other words.",
      ),
      ...table,
    }),
  );
});
