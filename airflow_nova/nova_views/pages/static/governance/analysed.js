// The columns of a source, as its analysis has them.
import { get, path } from "../kit/api.js";
import { ActionButton, Button } from "../kit/controls.js";
import { useLoad } from "../kit/hooks.js";
import { Empty, Loaded } from "../kit/layout.js";
import { component, Fragment, tags } from "../kit/react.js";
import { byName, rowsOf, useProject } from "./context.js";
import { analyse } from "./source_dialogs.js";

const { div, span } = tags;

const Columns = component(function Columns({ name, children: show }) {
  const project = useProject();
  const load = async () => {
    const { analysis, suggestions } = await get(project.api + path`/sources/${name}/columns`);
    return { columns: rowsOf(analysis.columns), suggestions: byName(suggestions) };
  };
  return Loaded({ from: useLoad(load, [project.commit], { keep: true }) }, show);
});

export const AnalyseButton = component(function AnalyseButton({ name }) {
  const project = useProject();
  return ActionButton({ kind: "primary", act: () => analyse(project, name) }, "Analyse it");
});

/** The child is a function of `{columns, suggestions}`. A source without an analysis is offered one. */
export const Analysed = component(function Analysed({ name, children }) {
  const project = useProject();
  if (name in project.analyses) return Columns({ key: name, name }, children);
  if (!project.canEdit)
    return Empty(
      { title: "Its columns are withheld" },
      "A policy binds you, and statistics could give values away.",
    );
  const action = div(
    { className: "row" },
    Button({ to: project.page(path`sources/${name}`) }, "See the source"),
    AnalyseButton({ name }),
  );
  return Empty(
    { title: `The columns of ${name} are not known yet`, action },
    "An analysis reads its first rows, and notes each column's type and counts.",
  );
});

export const ColumnType = ({ type, looksLike }) =>
  Fragment(type, looksLike && span({ className: "muted" }, `, looks like ${looksLike}`));
