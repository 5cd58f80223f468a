// Numbers and times as people read them. A missing value is a dash.
import { component, tags } from "./react.js";

const orDash =
  (format) =>
  (value, ...rest) =>
    value == null || value === "" ? "–" : format(value, ...rest);
const AGO = new Intl.RelativeTimeFormat("en");
const SECONDS = { year: 31_536_000, month: 2_592_000, day: 86_400, hour: 3600, minute: 60 };

export const count = orDash((value) => Number(value).toLocaleString("en"));
export const plural = (value, one, many = `${one}s`) => `${count(value)} ${Number(value) === 1 ? one : many}`;

export const bytes = orDash((value) => {
  const step = Math.min(4, Math.floor(Math.log10(Math.max(1, value)) / 3));
  return `${(value / 1000 ** step).toFixed(step && 1)} ${["B", "kB", "MB", "GB", "TB"][step]}`;
});

export const duration = orDash((milliseconds) => {
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
});

/** Takes ISO text or milliseconds since 1970. The zone is the browser's, unless one is given. */
export const moment = orDash((value, timeZone) =>
  new Date(value).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long", timeZone }),
);

function ago(value) {
  const seconds = (new Date(value) - Date.now()) / 1000;
  const unit = Object.keys(SECONDS).find((each) => Math.abs(seconds) >= SECONDS[each]);
  if (unit) return AGO.format(Math.trunc(seconds / SECONDS[unit]), unit);
  return seconds > 5 ? "within a minute" : "just now";
}

export const When = component(({ at }) => (at ? tags.time({ title: moment(at) }, ago(at)) : "–"));

/** Whether `text` has every word of `search`, in any case. */
export const matches = (text, search) =>
  search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.toLowerCase().includes(word));
