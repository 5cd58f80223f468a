// Writing a statement, running it, and keeping it as a saved query or a pipeline.
import { ActionButton, Button } from "../kit/controls.js";
import { DialogButton } from "../kit/dialogs.js";
import { useMe } from "../kit/me.js";
import { component, tags, useEffect, useMemo, useRef, useState } from "../kit/react.js";
import { Link, useParameter } from "../kit/router.js";
import { ScheduleDialog } from "../pipelines/schedule_dialog.js";
import { completer } from "./completion.js";
import { Editor, type } from "./editor.js";
import { Result } from "./result.js";
import { SaveQuery } from "./saved.js";
import { cancel, isRunning, run, useStatement } from "./statement.js";
import { TableTree } from "./table_tree.js";

const { div, span } = tags;

/** The text outlasts a reload. A link may bring one, which is shown and never run unasked. */
function useDraft() {
  const key = `nova.sql.${useMe().sub}`;
  const [linked, setLinked] = useParameter("text");
  const [text, setText] = useState(() => linked || sessionStorage.getItem(key) || "");
  useEffect(() => void (linked && setLinked("")), []);
  useEffect(() => sessionStorage.setItem(key, text), [text]);
  return [text, setText];
}

export const Workbench = component(function Workbench({ warehouse }) {
  const [text, setText] = useDraft();
  const area = useRef();
  const statement = useStatement();
  const { warehouse: defaultCatalog } = useMe();
  // A statement may have made or dropped a table.
  const changedAt = statement?.state === "SUCCEEDED" && statement.startedAt;
  const complete = useMemo(() => completer(defaultCatalog), [changedAt]);
  const onRun = () => {
    const selected = text.slice(area.current.selectionStart, area.current.selectionEnd);
    if (text.trim() && !isRunning(statement)) run(selected.trim() || text);
  };
  const disabled = !text.trim();
  return div(
    { className: "split" },
    TableTree({ changedAt, onChosen: (name) => type(area.current, name) }),
    div(
      { className: "stack" },
      Editor({ area, value: text, onChange: setText, onRun, complete }),
      div(
        { className: "row spread" },
        div(
          { className: "row" },
          isRunning(statement)
            ? ActionButton({ kind: "danger", act: cancel }, "Cancel")
            : Button({ kind: "primary", disabled, onClick: onRun }, "Run"),
          DialogButton({ disabled, dialog: (onClose) => SaveQuery({ sql: text, onClose }) }, "Save"),
          DialogButton({ disabled, dialog: (onClose) => ScheduleDialog({ sql: text, onClose }) }, "Schedule"),
          span({ className: "hint" }, "Ctrl+Enter runs the selection or all; Ctrl+Space completes."),
        ),
        warehouse && Link({ to: "sql/warehouses" }, `Warehouse: ${warehouse.displayName ?? warehouse.name}`),
      ),
      Result({ key: statement?.startedAt, statement }),
    ),
  );
});
