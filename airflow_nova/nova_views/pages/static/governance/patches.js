// From a form's values to the least change, so that what others did to other fields stays.
const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isBlank = (value) => value == null || value === false || value.length === 0;

/** Less the keys that a form left empty, which then have their defaults. */
export const filled = (values) =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => !isBlank(value)));

/** The JSON merge patch that leads from one to the other. */
export function mergePatch(before, after) {
  if (!isMap(before) || !isMap(after)) return after;
  const [old, now] = [before, after].map((each) => new Map(Object.entries(each)));
  const changed = [...new Set([...old.keys(), ...now.keys()])].filter(
    (key) => JSON.stringify(old.get(key)) !== JSON.stringify(now.get(key)),
  );
  return Object.fromEntries(changed.map((key) => [key, mergePatch(old.get(key), now.get(key)) ?? null]));
}

export const removal = (names) => Object.fromEntries(names.map((name) => [name, null]));
