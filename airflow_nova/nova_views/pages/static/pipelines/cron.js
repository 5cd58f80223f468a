// The common schedules, as a form holds them and as a cron. The server alone says when a cron fires.
export const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

const DEFAULTS = { minutes: "15", minute: "0", time: "03:00", weekday: "1", day: "1" };
const PATTERNS = {
  minutes: /^\*\/(?<minutes>5|10|15|20|30) \* \* \* \*$/,
  hourly: /^(?<minute>\d+) \* \* \* \*$/,
  daily: /^(?<minute>\d+) (?<hour>\d+) \* \* \*$/,
  weekly: /^(?<minute>\d+) (?<hour>\d+) \* \* (?<weekday>[0-6])$/,
  monthly: /^(?<minute>\d+) (?<hour>\d+) (?<day>\d+) \* \*$/,
};

export function readCron(cron) {
  const repeat = Object.keys(PATTERNS).find((each) => PATTERNS[each].test(cron)) ?? "cron";
  const { hour, ...found } = PATTERNS[repeat]?.exec(cron).groups ?? {};
  const time = hour && { time: `${hour.padStart(2, "0")}:${found.minute.padStart(2, "0")}` };
  return { ...DEFAULTS, ...found, ...time, repeat, cron };
}

export function writeCron({ repeat, minutes, minute, time, weekday, day, cron }) {
  const at = time.split(":").map(Number).reverse().join(" ");
  const crons = {
    minutes: `*/${minutes} * * * *`,
    hourly: `${minute} * * * *`,
    daily: `${at} * * *`,
    weekly: `${at} * * ${weekday}`,
    monthly: `${at} ${day} * *`,
  };
  return crons[repeat] ?? cron;
}

/** `schedule` is as the API lists it: "0 3 * * * (Europe/Berlin)". */
export function describeSchedule(schedule) {
  const [, cron, zone] = /^(.*) \((.*)\)$/.exec(schedule);
  if (cron === "* * * * *") return "Every minute";
  const { repeat, minutes, minute, time, weekday, day } = readCron(cron);
  const words = {
    minutes: `Every ${minutes} minutes`,
    hourly: `Hourly at minute ${minute} (${zone})`,
    daily: `Daily at ${time} (${zone})`,
    weekly: `${WEEKDAYS[weekday]}s at ${time} (${zone})`,
    monthly: `Monthly on day ${day} at ${time} (${zone})`,
  };
  return words[repeat] ?? schedule;
}
