// Unsaved work: its steps back, and the guard against leaving it.
import { Button } from "../kit/controls.js";
import { Dialog } from "../kit/dialogs.js";
import { component, tags, useEffect, useState } from "../kit/react.js";
import { useBlocker } from "../kit/router.js";

const { div, p } = tags;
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

/** Pass to `go` where leaving is the outcome of saving. */
export const SAVED = { state: { isSaved: true } };

export const LeaveGuard = component(function LeaveGuard({ isChanged }) {
  const blocker = useBlocker(({ currentLocation: here, nextLocation: next, historyAction }) => {
    const isSaved = historyAction !== "POP" && next.state?.isSaved;
    return isChanged && !isSaved && here.pathname + here.search !== next.pathname + next.search;
  });
  useEffect(() => {
    if (!isChanged) return;
    const ask = (event) => event.preventDefault();
    addEventListener("beforeunload", ask);
    return () => removeEventListener("beforeunload", ask);
  }, [isChanged]);
  if (blocker.state !== "blocked") return null;
  return Dialog(
    { title: "Leave without saving?", onClose: () => blocker.reset() },
    p("Your changes on the canvas are not saved, and will be lost."),
    div(
      { className: "row end" },
      Button({ kind: "danger", onClick: () => blocker.proceed() }, "Leave"),
      Button({ kind: "primary", onClick: () => blocker.reset() }, "Keep editing"),
    ),
  );
});

export function freeName(wanted, taken) {
  for (let number = 1; ; number++) {
    const name = number > 1 ? `${wanted}_${number}` : wanted;
    if (!taken.includes(name)) return name;
  }
}
