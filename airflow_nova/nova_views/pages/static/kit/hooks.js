// Reading from the server, and acting on it.
import { useCallback, useEffect, useState } from "./react.js";

/**
 * Calls `load(signal)` whenever `inputs` change, and returns `{data, error, loading, reload}`.
 * `every` is the milliseconds between calls, or a function of the last answer that gives them or nothing.
 * With `keep`, the answer for the earlier inputs stays until the new one is there.
 */
export function useLoad(load, inputs, { every, keep } = {}) {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let timer, data;
    const ask = async () => {
      try {
        if (data === undefined || !document.hidden) data = await load(signal);
        if (!signal.aborted) setState({ key, round, data });
      } catch (error) {
        if (!signal.aborted)
          setState((last) => ({ key, round, error, data: last.key === key ? last.data : undefined }));
      }
      const wait = typeof every === "function" ? data !== undefined && every(data) : every;
      if (wait && !signal.aborted) timer = setTimeout(ask, wait);
    };
    ask();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [key, round]);
  const reload = useCallback(() => setRound((last) => last + 1), []);
  const isCurrent = state.key === key;
  return {
    data: isCurrent || keep ? state.data : undefined,
    error: isCurrent ? state.error : undefined,
    loading: !isCurrent || state.round !== round,
    reload,
  };
}

/** Wraps what a button or form does: `run` resolves to whether it went well. */
export function useAction(act) {
  const [state, setState] = useState({ busy: false });
  const run = async (...values) => {
    setState({ busy: true });
    try {
      await act(...values);
      setState({ busy: false });
      return true;
    } catch (error) {
      setState({ busy: false, error });
      return false;
    }
  };
  return { ...state, run };
}

/** `value`, once it has stood still for a moment. */
export function useSettled(value, milliseconds = 250) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [JSON.stringify(value)]);
  return settled;
}

/** A form's values, and `bind(name)`, which gives a field its `value` and `onChange`. */
export function useFields(initial) {
  const [values, setValues] = useState(initial);
  const change = (changes) => setValues((last) => ({ ...last, ...changes }));
  const bind = (name) => ({ value: values[name], onChange: (value) => change({ [name]: value }) });
  return [values, bind, change];
}
