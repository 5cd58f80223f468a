// The one editor of graphs, for loads and for recipes: a board, what is wrong, and the chosen thing's panel.
import { Button } from "../kit/controls.js";
import { plural } from "../kit/format.js";
import { Badge, Card, Notice, Problem } from "../kit/layout.js";
import { LeaveGuard } from "../kit/leave_guard.js";
import { classes, component, tags, useState } from "../kit/react.js";
import { Board } from "./board.js";
import { usePlaces } from "./places.js";

const { button, div, fieldset, li, p, span, ul } = tags;
const NOTES_SHOWN = 100;
const MARKS = { bad: "Problem", warn: "Warning" };

/**
 * Nodes are `{id, role, title, caption, takes, gives}` and links `{id, from, to, text?}`.
 * `notes` are `{about?, tone, text}`: bad, warn, or info for a step that is still to do.
 * `checking` is the `useLoad` that finds them. `refusalOf(from, to)` says why two nodes cannot be linked.
 * `panel` is `{title, content, actions?}` for what is `selected`.
 */
export const Canvas = component(function Canvas(props) {
  const { memory, shape, notes, checking, panel, tools, actions, undo, isChanged, readOnly, ...board } =
    props;
  const places = usePlaces(memory, board.nodes, board.links, shape);
  const marked = (thing) => {
    const tone = Object.keys(MARKS).find((each) =>
      notes.some((note) => note.about === thing.id && note.tone === each),
    );
    return { ...thing, tone, mark: MARKS[tone] };
  };
  return div(
    { className: "stack canvas" },

    LeaveGuard({ isChanged }),
    readOnly && Notice({ tone: "info" }, `You can only look at this graph: ${readOnly}.`),
    div(
      { className: "row spread" },
      div(
        { className: "row" },
        !readOnly && tools,
        !readOnly && Button({ kind: "quiet", "aria-disabled": !undo, onClick: undo }, "Undo"),
        Button({ kind: "quiet", "aria-disabled": !places.tidy, onClick: places.tidy }, "Tidy up"),
      ),
      !readOnly &&
        div(
          { className: "row" },
          isChanged && span({ className: "muted" }, "Unsaved changes"),
          span({ role: "status" }, verdict(notes, checking)),
          actions,
        ),
    ),
    Board({ ...board, nodes: board.nodes.map(marked), links: board.links.map(marked), places, readOnly }),
    Problem({ title: "The graph could not be checked", error: checking.error, retry: checking.reload }),
    Notes({ notes, onSelect: board.onSelect }),
    panel
      ? Card(
          {
            key: board.selected,
            title: panel.title,
            actions:
              !readOnly &&
              div(
                { className: "row" },
                panel.actions,
                Button({ kind: "small danger", onClick: () => board.onRemove(board.selected) }, "Remove"),
              ),
          },
          fieldset({ className: "stack", disabled: Boolean(readOnly) }, panel.content),
        )
      : board.nodes.length > 0 && p({ className: "muted" }, "Choose a node or a link to see its settings."),
  );
});

function verdict(notes, checking) {
  const count = (tone) => notes.filter((note) => note.tone === tone).length;
  if (checking.loading) return Badge({ "aria-busy": true }, "Checking…");
  if (count("bad")) return Badge({ tone: "bad" }, plural(count("bad"), "problem"));
  if (checking.error) return Badge({ tone: "warn" }, "Not checked");
  if (count("info")) return Badge({ tone: "info" }, "Not finished");
  return count("warn")
    ? Badge({ tone: "warn" }, plural(count("warn"), "warning"))
    : Badge({ tone: "good" }, "Valid");
}

// It has room for one even while there is none, so that the panel does not jump under the pointer.
const Notes = component(function Notes({ notes, onSelect }) {
  const [isOpen, setOpen] = useState(false);
  const order = ["bad", "info", "warn"];
  const sorted = notes.toSorted((one, other) => order.indexOf(one.tone) - order.indexOf(other.tone));
  const more = { type: "button", "aria-expanded": isOpen, onClick: () => setOpen(!isOpen) };
  const line = ({ about, tone, text }, key) =>
    li(
      { key, className: `notice ${tone}` },
      span({ className: classes("words", !about && "sentence") }, text),
      about && button({ type: "button", onClick: () => onSelect(about) }, "Show"),
      key === 0 && notes.length > 1 && button(more, isOpen ? "Fewer" : `${notes.length - 1} more`),
    );
  return ul(
    { className: "notes", "aria-label": "Findings" },
    sorted.slice(0, isOpen ? NOTES_SHOWN : 1).map(line),
  );
});
