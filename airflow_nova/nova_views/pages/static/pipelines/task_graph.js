// Tasks in the order in which they wait for each other. Pressing one chooses it.
import { Button } from "../kit/controls.js";
import { Graph } from "../kit/graph.js";
import { toneOf } from "../kit/layout.js";
import { classes, component, tags } from "../kit/react.js";
import { Table } from "../kit/tables.js";
import { RunState, stateWord, timeTaken } from "./states.js";

const { button, span, strong } = tags;
// More than this cannot be read as a picture.
const MOST_DRAWN = 150;
const KINDS = { sql: "SQL", ingest: "load", quality: "checks", optimize: "upkeep" };

export const kindWord = (kind) => KINDS[kind] ?? kind;

/** Tasks are `{name, kind, upstream}`, and in a run also have a `state` and times. */
export const TaskGraph = component(function TaskGraph({ tasks, chosen, onChoose }) {
  const hasStates = tasks.some((task) => task.state !== undefined);
  const choosing = ({ name }) => ({ "aria-pressed": name === chosen, onClick: () => onChoose(name) });
  if (tasks.length > MOST_DRAWN) {
    const columns = [
      {
        title: "Task",
        sort: (task) => task.name,
        cell: (task) => Button({ kind: "quiet small", ...choosing(task) }, task.name),
      },
      { title: "Kind", cell: (task) => kindWord(task.kind) },
      hasStates && {
        title: "State",
        sort: (task) => task.state,
        cell: (task) => RunState({ state: task.state }),
      },
      { title: "Waits for", cell: (task) => span({ className: "value" }, task.upstream.join(", ")) },
    ];
    return Table({ label: "Tasks", columns, rows: tasks, pageSize: 15 });
  }
  const node = (task) => ({
    id: task.name,
    className: classes("task", hasStates && toneOf(stateWord(task.state))),
    width: 210,
    content: button(
      { type: "button", title: task.name, ...choosing(task) },
      strong({ className: "clip" }, task.name),
      span(
        { className: "row spread" },
        span(
          { className: "hint clip" },
          [kindWord(task.kind), task.attempts && timeTaken(task)].filter(Boolean).join(" · "),
        ),
        hasStates && RunState({ state: task.state }),
      ),
    ),
  });
  // By name, so that the picture stands still while the tasks start in any order.
  const ordered = tasks.toSorted((one, other) => one.name.localeCompare(other.name));
  const edges = ordered.flatMap((task) => task.upstream.map((from) => ({ from, to: task.name })));
  return Graph({ label: "Tasks", nodes: ordered.map(node), edges });
});
