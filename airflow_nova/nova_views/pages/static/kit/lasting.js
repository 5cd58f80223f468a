// Airflow mounts a plugin anew at each change of its path, so state that must outlast that is kept here.
import { React } from "./react.js";

/** Returns `{get, set, useValue}`; the last is the hook that follows the value. */
export function lasting(value) {
  const watchers = new Set();
  const get = () => value;
  const set = (next) => {
    value = next;
    watchers.forEach((watcher) => watcher());
  };
  const subscribe = (watcher) => {
    watchers.add(watcher);
    return () => watchers.delete(watcher);
  };
  return { get, set, useValue: () => React.useSyncExternalStore(subscribe, get) };
}
