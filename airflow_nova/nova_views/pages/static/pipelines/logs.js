// A task's log, read on while the task writes it.
import { get } from "../kit/api.js";
import { SearchField, SelectField } from "../kit/controls.js";
import { count, matches } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Card, Code, Loaded } from "../kit/layout.js";
import { classes, component, Fragment, tags, useEffect, useMemo, useRef, useState } from "../kit/react.js";
import { taskApi } from "./addresses.js";

const { p, span } = tags;
const LINES_KEPT = 3000;
const TONES = { warning: "warn", error: "bad", critical: "bad" };
const NEVER_STARTED = {
  upstream_failed: "It did not start, as a task that it waits for failed.",
  skipped: "It was skipped.",
  failed: "It failed before it could start.",
};

export const Logs = component(function Logs({ name, runId, tasks, chosen, onChoose }) {
  const { taskId, attempts, state } = chosen;
  const [search, setSearch] = useState("");
  const [earlier, setEarlier] = useState({});
  const attempt = earlier.taskId === taskId && earlier.attempts === attempts ? earlier.attempt : attempts;
  const address = `${taskApi(name, runId, taskId)}/logs`;
  const actions = Fragment(
    tasks.length > 1 &&
      SelectField({
        label: "Task",
        hideLabel: true,
        options: tasks.map((task) => task.taskId),
        value: taskId,
        onChange: onChoose,
      }),
    attempts > 1 &&
      SelectField({
        label: "Attempt",
        hideLabel: true,
        options: Array.from({ length: attempts }, (_, index) => [index + 1, `Attempt ${index + 1}`]),
        value: attempt,
        onChange: (value) => setEarlier({ taskId, attempts, attempt: Number(value) }),
      }),
    attempts > 0 && SearchField({ label: "Search the log", value: search, onChange: setSearch }),
  );
  return Card(
    { title: "Log", actions },
    attempts
      ? Log({ key: `${address} ${attempt}`, address, attempt, search })
      : p(
          { className: "muted" },
          NEVER_STARTED[state] ?? "The task has not started. Its log will appear here.",
        ),
  );
});

const Log = component(function Log({ address, attempt, search }) {
  const soFar = useRef({ lines: [], total: 0 });
  const readOn = async (signal) => {
    const { lines, total, nextToken } = soFar.current;
    const page = await get(address, { try: attempt, token: nextToken }, { signal });
    const added = page.lines.map((line, index) => ({ ...line, key: total + index }));
    const kept = added.length ? [...lines, ...added].slice(-LINES_KEPT) : lines;
    soFar.current = { ...page, lines: kept, total: total + added.length };
    return soFar.current;
  };
  const log = useLoad(readOn, [], {
    every: ({ nextToken, truncated }) => nextToken && (truncated ? 100 : 1500),
  });
  return Loaded({ from: log }, ({ lines, total, nextToken }) =>
    Fragment(
      total > lines.length &&
        p(
          { className: "hint" },
          `The last ${count(lines.length)} of ${count(total)} lines. Airflow's page of the run has all.`,
        ),
      Lines({ lines, search }),
      nextToken && p({ className: "hint" }, "Following the log…"),
    ),
  );
});

const Lines = component(function Lines({ lines, search }) {
  const box = useRef();
  const isAtEnd = useRef(true);
  const shown = useMemo(() => lines.filter((each) => matches(each.text, search)).map(line), [lines, search]);
  useEffect(() => {
    if (isAtEnd.current) box.current.scrollTop = box.current.scrollHeight;
  }, [shown]);
  const onScroll = ({ target }) => {
    isAtEnd.current = target.scrollHeight - target.scrollTop - target.clientHeight < 20;
  };
  return Code(
    { label: "Log", ref: box, onScroll },
    shown.length ? shown : search ? "No line matches." : "It has written nothing.",
  );
});

const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

const line = ({ key, timestamp, level, text }) =>
  span(
    { key, className: classes("line", TONES[level]) },
    timestamp && span({ className: "muted" }, `${CLOCK.format(new Date(timestamp))}  `),
    `${text}\n`,
  );
