// Diffs of a recipe, and the dialog of a step that shows its diff and asks first.
import { Button, Form } from "../kit/controls.js";
import { Dialog } from "../kit/dialogs.js";
import { count, plural } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Loaded, Notice } from "../kit/layout.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Table } from "../kit/tables.js";
import { toast } from "../kit/toasts.js";
import { sizeOf } from "./context.js";
import { Group } from "./fields.js";

const { details, div, input, label, p, span, strong, summary } = tags;
const CHARACTERS_SHOWN = 400;

export const shortId = (id) => id.slice(0, 8);

function spelt(value, indent = "") {
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value))
    return value
      .map((item) => (typeof item === "object" ? `(${spelt(item).replaceAll("\n", "; ")})` : item))
      .join(", ");
  const line = ([key, part]) => {
    if (key === "analysis") return `${indent}analysis: ${analysisText(part)}`;
    const isNested = typeof part === "object" && !Array.isArray(part) && sizeOf(part) > 0;
    return `${indent}${key}:${isNested ? "\n" : " "}${spelt(part, `${indent}  `)}`;
  };
  return Object.entries(value).map(line).join("\n") || "(the defaults)";
}

const analysisText = ({ rows, columns }) => `${plural(rows, "row")}, ${plural(sizeOf(columns), "column")}`;

function Side(value, tone, path = "") {
  if (value == null) return span({ className: "muted" }, "–");
  const text = /^sources\/[^/]+\/analysis$/.test(path) ? analysisText(value) : spelt(value);
  const rest = text.length - CHARACTERS_SHOWN;
  return div(
    { className: `side-value mono ${tone}` },
    text.slice(0, CHARACTERS_SHOWN),
    rest > 0 && details(summary(plural(rest, "more character")), text.slice(CHARACTERS_SHOWN)),
  );
}

/** Of a long list, only the items that the other side lacks, as they may be far from its start. */
function sides({ before, after }) {
  if (![before, after].every((side) => Array.isArray(side) && side.length > 20)) return [before, after];
  const only = (one, other) => [...new Set(one).difference(new Set(other))];
  const parts = [only(before, after), only(after, before)];
  return parts.some((part) => part.length) ? parts.map((part) => ["…", ...part]) : [before, after];
}

function kindOf({ path, before, after }) {
  const isEntry = path.split("/").length === 2 || [before, after].some((side) => side?.element);
  if (isEntry && before == null) return Badge({ tone: "good" }, "Added");
  return isEntry && after == null ? Badge({ tone: "bad" }, "Removed") : Badge({ tone: "info" }, "Changed");
}

const COLUMNS = [
  { title: "Change", cell: kindOf },
  { title: "Of", cell: ({ path }) => span({ className: "written" }, path.replaceAll("/", " / ")) },
  { title: "Before", cell: (change) => Side(sides(change)[0], "bad", change.path) },
  { title: "After", cell: (change) => Side(sides(change)[1], "good", change.path) },
];

export const Changes = component(
  ({ changes, total, empty = p({ className: "muted" }, "The recipe is the same.") }) =>
    Fragment(
      Table({ label: "Changes", columns: COLUMNS, rows: changes, empty, pageSize: 20 }),
      total > changes.length &&
        p(
          { className: "muted" },
          `These are the first ${count(changes.length)} of ${plural(total, "change")}.`,
        ),
    ),
);

// One without sides arises from changes that are valid only apart, and no choice settles it.
const hasSides = (conflict) =>
  conflict.source !== null || conflict.into !== null || !conflict.problem.includes("together");

const Conflicts = component(function Conflicts({ conflicts, names, onResolved, actions }) {
  const [choices, setChoices] = useState({});
  const option = (conflict, side) =>
    label(
      { className: "option" },
      input({
        type: "radio",
        name: conflict.path,
        required: true,
        onChange: () => setChoices({ ...choices, [conflict.path]: side }),
      }),
      span(
        strong(`Keep what ${names[side]} has`),
        Side(conflict[side] ?? "(nothing, or the default)", "plain"),
      ),
    );
  const choice = (conflict) =>
    Group(
      { key: conflict.path, title: conflict.path.replaceAll("/", " / ") },
      p({ className: "hint sentence" }, `${conflict.problem}.`),
      hasSides(conflict) &&
        div({ className: "columns" }, option(conflict, "into"), option(conflict, "source")),
    );
  if (!conflicts.every(hasSides)) {
    return Fragment(
      Notice({ tone: "bad" }, "These cannot be merged as they are. Nothing has changed."),
      conflicts.map(choice),
      div({ className: "row end" }, actions),
    );
  }
  return Form(
    { onSubmit: () => onResolved(choices), submit: "Continue", actions },
    Notice(
      { tone: "warn" },
      `Both branches changed ${plural(conflicts.length, "thing")}. Choose what to keep, and you then see the result before it is merged.`,
    ),
    conflicts.map(choice),
  );
});

/** `ask({confirm, resolve})` calls the server. `names` has a merge's `source` and `into`. */
export const AskingDialog = component(function AskingDialog({
  title,
  about,
  submit,
  kind,
  names,
  ask,
  done,
  onDone,
  onClose,
}) {
  const [resolve, setResolve] = useState({});
  const [renewed, setRenewed] = useState();
  const first = useLoad(() => ask({ resolve }), [resolve]);
  const cancel = Button({ onClick: onClose }, "Cancel");
  const goAhead = async ({ confirm }) => {
    const answer = await ask({ resolve, confirm });
    if (answer.state !== "done") return setRenewed(answer);
    onClose();
    if (done) toast(done);
    await onDone();
  };
  const onResolved = (choices) => {
    setRenewed();
    setResolve({ ...resolve, ...choices });
  };
  const content = (answer) => {
    if (answer.state === "done") return Notice(answer.message);
    if (answer.state === "conflicts")
      return Conflicts({ conflicts: answer.conflicts, names, onResolved, actions: cancel });
    return Form(
      { onSubmit: () => goAhead(answer), submit, kind, actions: cancel },
      p(about),
      Changes({ changes: answer.changes, total: answer.total }),
    );
  };
  return Dialog(
    { title, wide: true, onClose },
    renewed &&
      Notice(
        { tone: "warn" },
        "Someone changed the project just now, so nothing was done. This is how it stands.",
      ),
    Loaded({ from: first }, (answer) => content(renewed ?? answer)),
  );
});
