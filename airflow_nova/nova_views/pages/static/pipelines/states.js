// Airflow's words for states, as these pages say them.
import { duration } from "../kit/format.js";
import { State } from "../kit/layout.js";
import { component } from "../kit/react.js";

const WORDS = {
  "": "waiting",
  success: "succeeded",
  requested: "queued",
  upstream_failed: "blocked",
  "not-loaded": "not loaded",
};

export const stateWord = (state) => WORDS[state] ?? state.replaceAll("_", " ");
export const RunState = component(({ state }) => State({ state: stateWord(state) }));
export const isActive = (run) => run?.state === "queued" || run?.state === "running";

/** Of a run or a task, so far if it is still running. */
export function timeTaken({ state, startedAt, durationSeconds }) {
  if (state === "running" && startedAt) return duration(Math.max(0, Date.now() - new Date(startedAt)));
  return duration(durationSeconds == null ? null : durationSeconds * 1000);
}

export function startedBy({ type, note }) {
  const [, verb, person] = /^(Started|Backfilled) from Nova by (.+)/.exec(note) ?? [];
  if (person) return verb === "Started" ? person : `${person}, in a backfill`;
  return { scheduled: "its schedule", asset_triggered: "its trigger" }[type] ?? "Airflow";
}

export function pipelineState({ state, version, loadError }) {
  if (!version) return "draft";
  return loadError ? "invalid" : state;
}
