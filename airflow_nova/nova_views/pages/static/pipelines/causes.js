// Why a run failed or is held up, in plain words.
import { component, tags } from "../kit/react.js";

const { div, p, strong } = tags;
const NO_RESULT =
  "It ended without a result: it was stopped, killed or timed out, or it crashed. Its log may say more.";
const HELD = { paused: "is paused", canceled: "was canceled" };

/** To Airflow a load that someone paused or canceled is a failed task. */
export const taskState = ({ state, load }) =>
  state === "failed" && ["paused", "canceled", "partial"].includes(load?.status) ? load.status : state;

/** The helpers of a load are tasks only to Airflow. */
export const isDeclared = (task) => task.kind !== null;

function causeOf(task) {
  const { taskId, attempts, result } = task;
  const state = taskState(task);
  const text = result?.error ?? NO_RESULT;
  if (state in HELD) {
    return {
      task,
      tone: "warn",
      title: `The load “${taskId}” ${HELD[state]}`,
      text: "The tables that had landed stay.",
    };
  }
  if (state === "up_for_retry") {
    return {
      task,
      tone: "warn",
      title: `Attempt ${attempts} of the task “${taskId}” failed, and another will follow`,
      text,
    };
  }
  if (task.state === "failed") return { task, tone: "bad", title: `The task “${taskId}” failed`, text };
  return [];
}

/** Each is `{task?, tone, title, text}`. Failures come first. */
export function causesOf({ run, tasks }) {
  const causes = tasks
    .filter(isDeclared)
    .flatMap(causeOf)
    .sort((one, other) => (other.tone === "bad") - (one.tone === "bad"));
  if (causes.length || run.state !== "failed") return causes;
  return [
    { tone: "bad", title: "The run was cut short", text: "Someone stopped it, or it passed its time limit." },
  ];
}

/** The children are what can be done about it. */
export const Cause = component(({ cause: { tone, title, text }, children }) =>
  div(
    { className: `notice cause ${tone}`, role: "alert" },
    div(strong(title), p({ className: "written", tabIndex: text.length > 400 ? 0 : undefined }, text)),
    div({ className: "row end" }, children),
  ),
);
