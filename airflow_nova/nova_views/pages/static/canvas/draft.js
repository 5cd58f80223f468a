// Unsaved work, and its steps back.
import { useState } from "../kit/react.js";

const STEPS_KEPT = 100;

/** `edit(changes, subject)`. Edits of one subject that follow each other, as in typing, are one step. */
export function useDraft(saved) {
  const [state, setState] = useState({ value: saved, earlier: [] });
  const edit = (changes, subject) =>
    setState((last) => ({
      value: { ...last.value, ...changes },
      subject,
      earlier:
        subject && subject === last.subject ? last.earlier : [...last.earlier.slice(-STEPS_KEPT), last.value],
    }));
  const undo = () => setState(({ earlier }) => ({ value: earlier.at(-1), earlier: earlier.slice(0, -1) }));
  return {
    draft: state.value,
    edit,
    undo: state.earlier.length ? undo : undefined,
    isChanged: state.value !== saved,
  };
}

export function freeName(wanted, taken) {
  for (let number = 1; ; number++) {
    const name = number > 1 ? `${wanted}_${number}` : wanted;
    if (!taken.includes(name)) return name;
  }
}
