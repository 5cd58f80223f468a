// Rows of data that may have thousands of columns, of which a few dozen are drawn at a time.
import { SearchField } from "../kit/controls.js";
import { count, matches } from "../kit/format.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { DataTable } from "../kit/tables.js";

const { div, span } = tags;
const COLUMNS_SHOWN = 40;

/** As `DataTable`. The first `fixed` columns always show. */
export const WideTable = component(function WideTable({ columns, rows, fixed = 0, ...table }) {
  const [search, setSearch] = useState("");
  if (columns.length <= COLUMNS_SHOWN) return DataTable({ columns, rows, ...table });
  const places = [...columns.keys()]
    .filter((at) => at < fixed || matches(columns[at].name, search))
    .slice(0, COLUMNS_SHOWN);
  const part = (list) => places.map((at) => list[at]);
  return Fragment(
    div(
      { className: "row" },
      SearchField({ label: "Find a column", value: search, onChange: setSearch }),
      span({ className: "muted" }, `${places.length} of ${count(columns.length)} columns`),
    ),
    DataTable({ key: search, columns: part(columns), rows: rows.map(part), ...table }),
  );
});
