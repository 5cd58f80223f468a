import { useRef, useState } from "../kit/react.js";

/**
 * The rows of a list or map, each `{id, ...}`. Unfinished rows are no part of the value, so they are kept here.
 * `rowsOf(value)` and `valueOf(rows)` convert between the two.
 */
export function useRows({ value, onChange }, rowsOf, valueOf) {
  const lastId = useRef(0);
  const numbered = (rows) => rows.map((row) => ({ id: ++lastId.current, ...row }));
  const [state, setState] = useState({});
  const text = JSON.stringify(value ?? null);
  if (state.text !== text) setState({ text, rows: numbered(rowsOf(value)) });
  const rows = state.rows ?? [];
  const set = (next) => {
    const changed = valueOf(next);
    setState({ text: JSON.stringify(changed ?? null), rows: next });
    onChange(changed);
  };
  return {
    rows,
    add: (row) => set([...rows, ...numbered([row])]),
    change: (row, parts) => set(rows.map((each) => (each === row ? { ...row, ...parts } : each))),
    remove: (row) => set(rows.filter((each) => each !== row)),
  };
}
