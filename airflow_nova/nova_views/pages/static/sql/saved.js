// The statements that a person has kept.
import { get, path, post, remove, withQuery } from "../kit/api.js";
import { Button, TextField } from "../kit/controls.js";
import { ConfirmButton, FormDialog } from "../kit/dialogs.js";
import { When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Empty, Loaded } from "../kit/layout.js";
import { component, tags, useState } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { Table, Value } from "../kit/tables.js";

const { code } = tags;

export const inEditor = (text) => withQuery("sql", { text });
export const OpenEditor = component(() => Button({ kind: "primary", to: "sql" }, "Open the editor"));

export const SaveQuery = component(function SaveQuery({ sql, onClose }) {
  const [title, setTitle] = useState("");
  return FormDialog(
    {
      title: "Save the query",
      onClose,
      onSubmit: () => post("/saved-queries", { title, sql }),
      done: "The query is saved.",
    },
    TextField({ label: "Title", required: true, maxLength: 200, value: title, onChange: setTitle }),
  );
});

export const SavedQueries = component(function SavedQueries() {
  const saved = useLoad(() => get("/saved-queries"), []);
  const discard = ({ id, title }) =>
    ConfirmButton(
      {
        kind: "small danger",
        question: `Delete ${title}?`,
        consequence: "The saved text goes; no table changes.",
        act: () => remove(path`/saved-queries/${id}`).then(saved.reload),
      },
      "Delete",
    );
  const columns = [
    {
      title: "Title",
      cell: ({ title, sql }) => Link({ to: inEditor(sql) }, title),
      sort: ({ title }) => title,
    },
    { title: "Statement", cell: ({ sql }) => code(Value(sql)) },
    { title: "Saved", cell: (query) => When({ at: query.updated_at }), sort: (query) => query.updated_at },
    { title: "Actions", hideTitle: true, number: true, cell: discard },
  ];
  const empty = Empty(
    { title: "You have saved no query", action: OpenEditor() },
    "Press Save in the editor to keep a statement here.",
  );
  return Loaded({ from: saved }, (rows) =>
    Table({ label: "Saved queries", columns, rows, keyOf: ({ id }) => id, empty }),
  );
});
