// When a pipeline runs, with the next times as the server works them out.
import { post } from "../kit/api.js";
import { SelectField, TextField } from "../kit/controls.js";
import { useLoad, useSettled } from "../kit/hooks.js";
import { component, tags } from "../kit/react.js";
import { readCron, WEEKDAYS, writeCron } from "./cron.js";

const { div, li, ol, p } = tags;
const REPEATS = Object.entries({
  never: "Only by hand",
  minutes: "Every few minutes",
  hourly: "Every hour",
  daily: "Every day",
  weekly: "Every week",
  monthly: "Every month",
  cron: "By a cron",
});

/** The fields' value for a schedule. Without one it is `otherwise`, daily or never, in the browser's zone. */
export function timingOf(schedule, otherwise) {
  const timing = readCron(schedule?.cron ?? "0 3 * * *");
  const timezone = schedule?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  return { ...timing, timezone, repeat: schedule && schedule.enabled !== false ? timing.repeat : otherwise };
}

export const scheduleOf = (timing) =>
  timing.repeat === "never" ? undefined : { cron: writeCron(timing), timezone: timing.timezone };

export const TimingFields = component(function TimingFields({ value: timing, onChange }) {
  const bind = (key) => ({ value: timing[key], onChange: (value) => onChange({ ...timing, [key]: value }) });
  const repeats = (...ways) => ways.includes(timing.repeat);
  const setRepeat = (repeat) => onChange({ ...timing, repeat, cron: writeCron(timing) });
  const zones = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone"), timing.timezone])];
  const whole = (min, max) => ({ type: "number", min, max, required: true });
  return div(
    { className: "stack" },
    div(
      { className: "timing" },
      SelectField({ label: "Repeat", options: REPEATS, value: timing.repeat, onChange: setRepeat }),
      repeats("minutes") &&
        SelectField({ label: "Minutes apart", options: [5, 10, 15, 20, 30], ...bind("minutes") }),
      repeats("hourly") && TextField({ label: "At minute", ...whole(0, 59), ...bind("minute") }),
      repeats("weekly") && SelectField({ label: "On", options: [...WEEKDAYS.entries()], ...bind("weekday") }),
      repeats("monthly") && TextField({ label: "On day", ...whole(1, 31), ...bind("day") }),
      repeats("daily", "weekly", "monthly") &&
        TextField({ label: "At", type: "time", required: true, ...bind("time") }),
      repeats("cron") &&
        TextField({
          label: "Cron",
          hint: "minute hour day month weekday",
          code: true,
          required: true,
          ...bind("cron"),
        }),
      !repeats("never") && SelectField({ label: "Time zone", options: zones, ...bind("timezone") }),
    ),
    !repeats("never") && NextRuns({ schedule: scheduleOf(timing) }),
  );
});

const NextRuns = component(function NextRuns({ schedule: typed }) {
  const schedule = useSettled(typed, 400);
  const preview = useLoad((signal) => post("/pipelines/preview-schedule", schedule, { signal }), [schedule]);
  const runs = preview.data?.runs;
  return div(
    { className: "next-runs", "aria-live": "polite" },
    p({ className: "hint" }, `Next runs, in ${schedule.timezone}`),
    preview.error && p({ className: "wrong sentence" }, preview.error.message),
    runs?.length === 0 && p("None within a year."),
    runs &&
      ol(
        { "aria-label": "Next runs" },
        runs.map((at) => li({ key: at }, wallClock(at))),
      ),
  );
});

// The server's own reading of the zone, which may know newer rules than the browser.
const wallClock = (at) =>
  new Date(`${at.slice(0, 19)}Z`).toLocaleString("en-GB", {
    weekday: "short",
    day: "numeric",
    month: "short",
    year: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    timeZone: "UTC",
  });
