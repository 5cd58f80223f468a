// Asks before unsaved work is left, by a link or by closing the tab.
import { Button } from "./controls.js";
import { Dialog } from "./dialogs.js";
import { component, tags, useEffect } from "./react.js";
import { useBlocker } from "./router.js";

const { div, p } = tags;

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
    p("Your changes are not saved, and will be lost."),
    div(
      { className: "row end" },
      Button({ kind: "danger", onClick: () => blocker.proceed() }, "Leave"),
      Button({ kind: "primary", onClick: () => blocker.reset() }, "Keep editing"),
    ),
  );
});
