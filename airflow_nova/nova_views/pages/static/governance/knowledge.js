// The explorer of each knowledge base: search by meaning, and the list of its documents.
import { get, path, post } from "../kit/api.js";
import { Button, SearchField, SelectField } from "../kit/controls.js";
import { Dialog, DialogButton } from "../kit/dialogs.js";
import { count } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Card, Code, Empty, Loaded, Switch } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { useParameter } from "../kit/router.js";
import { BuildDialog } from "./build_dialog.js";
import { useProject } from "./context.js";
import { EditButton, OnlyOnMain, Section, Text } from "./entries.js";
import { NoRun } from "./runs.js";

const { div, form, p } = tags;
const DOCUMENTS_SHOWN = 200;

const passageCard = ({ path: file, title, number, text, score }, key) =>
  Card(
    {
      key,
      title: title || file || "A passage",
      actions: Badge({ title: "1 is the same meaning, and 0 none in common" }, `Match ${score.toFixed(2)}`),
    },
    p({ className: "written" }, text),
    p({ className: "hint" }, [file, number && `passage ${number}`].filter(Boolean).join(", ")),
  );

const Passages = component(function Passages({ source, question }) {
  const { root } = useProject();
  const found = useLoad(
    () => post(root + path`/sources/${source}/search`, { question, limit: 10 }),
    [question],
  );
  if (found.error?.status === 409) {
    return NoRun(
      { title: "The documents need indexing" },
      "Each run of the project indexes the new and changed ones.",
    );
  }
  return Loaded({ from: found }, ({ passages }) =>
    passages.length
      ? passages.map(passageCard)
      : Empty({ title: "There is no passage that you may see" }, "Add documents, and run the project."),
  );
});

const Search = component(function Search({ source }) {
  const [question, setQuestion] = useParameter("question");
  const [text, setText] = useState(question);
  const ask = (event) => {
    event.preventDefault();
    setQuestion(text.trim());
  };
  return Fragment(
    form(
      { className: "question", role: "search", onSubmit: ask },
      SearchField({ label: "Ask in your own words", maxLength: 2000, value: text, onChange: setText }),
      Button({ type: "submit", kind: "primary" }, "Search"),
    ),
    question
      ? Passages({ source, question })
      : Empty(
          { title: `Ask ${source} a question` },
          "You get the passages that are nearest in meaning, even if they use other words.",
        ),
  );
});

const Documents = component(function Documents({ source }) {
  const { api } = useProject();
  const sample = useLoad(
    () => get(api + path`/sources/${source}/sample`, { limit: DOCUMENTS_SHOWN }),
    [source],
  );
  const read = ({ name, text }) =>
    DialogButton(
      {
        kind: "small",
        "aria-label": `Read ${name}`,
        dialog: (onClose) => Dialog({ title: name, wide: true, onClose }, Code({ label: "Its text" }, text)),
      },
      "Read",
    );
  const columns = [
    { title: "Document", sort: (row) => row.name, cell: (row) => Text(row.name) },
    { title: "Title", cell: (row) => Text(row.title) },
    { title: "Characters", number: true, cell: (row) => count(row.text?.length) },
    { title: "Actions", hideTitle: true, number: true, cell: read },
  ];
  return Loaded({ from: sample }, ({ rows, hasMore }) =>
    Listing({
      label: "Documents",
      columns,
      rows: rows.map(([name, title, text]) => ({ name, title, text })),
      textOf: (row) => `${row.name} ${row.title}`,
      filters: hasMore && p({ className: "muted" }, `The first ${DOCUMENTS_SHOWN}. A search looks in all.`),
      empty: Empty(
        { title: "No documents" },
        "Put text, Markdown, HTML or PDF files where the source reads.",
      ),
    }),
  );
});

export const Knowledge = component(function Knowledge() {
  const { sources } = useProject();
  const bases = Object.keys(sources).filter((name) => sources[name].knowledge);
  const [wanted, setSource] = useParameter("source");
  const [view, setView] = useParameter("view", "search");
  const source = bases.includes(wanted) ? wanted : bases[0];
  const build = EditButton(
    { kind: "primary", dialog: (onClose) => BuildDialog({ master: "knowledge_base", onClose }) },
    "Build a knowledge base",
  );
  return Section(
    {
      title: "Knowledge",
      about: "Search a collection of documents by meaning.",
      actions:
        source &&
        div(
          { className: "inline" },
          SelectField({ label: "Knowledge base", options: bases, value: source, onChange: setSource }),
        ),
    },
    source
      ? Fragment(
          { key: source },
          Switch({
            label: "View",
            options: { search: "Search", documents: "Documents" },
            value: view,
            onChange: setView,
          }),
          view === "search"
            ? OnlyOnMain({ what: "Knowledge bases are searched", page: "knowledge" }, Search({ source }))
            : Documents({ source }),
        )
      : Empty(
          { title: "No knowledge base yet", action: build },
          "Build one from the documents in a bucket or folder, and it gets an explorer here.",
        ),
  );
});
